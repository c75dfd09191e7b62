"""Tells a rewrite of a definition from a reply that puts something else in its place."""

from collections import Counter

from deskmate.edits.checks import RejectedError
from deskmate.edits.proposal import FileChange
from deskmate.edits.target import Target
from deskmate.edits.text import lines_of
from deskmate_tools.syntax import definitions, language_of, parse


def check_definition_kept(target: Target, change: FileChange, *, may_go: bool) -> None:
    """Even one that `may_go` does not give way to a second copy of another."""
    found, language = target.definition, language_of(target.source.name)
    if not (found and language and target.first <= found.head and found.end_line > found.head):
        return
    if any(f"{found.name}(" in line for lines in change.targets for line in lines.new[:3]):
        return  # as nearly always, so a long file need not be parsed
    was, now = (
        Counter(each.title for each in definitions(parse(language, lines), nested=True))
        for lines in (target.source.lines, lines_of(change.result))
    )
    is_doubled = any(count > was[title] > 0 for title, count in now.items())
    if now[found.title] < was[found.title] and (is_doubled or not may_go):
        raise RejectedError(f"it no longer defines {found.name}. Write all of {found.name}")
