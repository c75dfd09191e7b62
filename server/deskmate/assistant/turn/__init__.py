"""The values of a turn: its request, its events, and what is folded from them.

Importing the request or the result loads no LangChain, so that a menu can be listed at once.
"""
