"""Tries each kind of change in turn."""

from deskmate.completion.cursor import Cursor
from deskmate.completion.next_edit import arguments, renames, replacements
from deskmate.completion.next_edit.history import History
from deskmate.completion.next_edit.places import Edit


def next_edit(history: History, cursor: Cursor) -> Edit | None:
    """Only the latest change is carried on: after any other, the user has moved on."""
    if not (changes := list(history.changes)):
        return None
    if renames.renamed(changes[-1]):
        offers = renames.offers
    elif arguments.added(changes[-1], cursor.buffer.comment):
        offers = arguments.offers
    else:
        offers = replacements.offers
    return next(offers(cursor, changes), None)
