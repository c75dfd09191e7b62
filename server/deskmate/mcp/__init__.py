"""Tools on the MCP servers that the user's settings name.

Nothing here knows a workspace, and only tools that declare themselves read-only get out.
"""
