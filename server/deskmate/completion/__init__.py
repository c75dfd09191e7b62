"""Inline completion and the next edit.

Both are only ever suggestions in a reply. Nothing here passes through the assistant.
"""
