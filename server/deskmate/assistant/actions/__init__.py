"""Actions: a prompt file each, which is both a slash command and a code action.

Reading them loads no LangChain, so that a menu can be listed at once.
"""
