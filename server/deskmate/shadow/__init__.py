"""The working copy as real files in Deskmate's cache, for programs that need files.

It holds copies of what Deskmate may read, and nothing hidden. No file in it is a link to one of the
project's own, so what is written there never reaches the workspace.
"""
