"""A proposal: read from a model's reply, checked, and cut into hunks.

Everything here is a value. Nothing here reads or writes a file, or talks to an editor.
"""
