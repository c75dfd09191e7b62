"""Texts with a cursor in them, written `¦`."""

from deskmate.completion.cursor import Buffer, Cursor
from deskmate.edits.text import lines_of


def cursor_in(marked, path, folder=None):
    before, _, after = marked.partition("¦")
    buffer = Buffer(path.as_uri(), path, folder, before + after, lines_of(before + after))
    return Cursor(buffer, before.count("\n"), len(before.rpartition("\n")[2]))
