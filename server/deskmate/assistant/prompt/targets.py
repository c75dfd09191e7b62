"""Finds the lines that a command is about."""

import re

from deskmate.assistant.prompt.focus import files_named, open_file, open_focus
from deskmate.assistant.turn.request import Focus
from deskmate.edits.proposal import Source
from deskmate.edits.python import is_python
from deskmate.edits.target import Target
from deskmate.errors import UsageError
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.syntax import definitions, enclosing, language_of, parse

_PLACE = re.compile(
    r'@?(?P<quote>")?(?P<name>(?(quote)[^"]+|[^\s:]+))(?(quote)")'
    r"(:(?P<first>\d+)(-(?P<last>\d+))?)?(\s+|$)"
)


class NoTargetError(UsageError):
    """Nothing is selected, open or named."""


def find_target(
    focus: Focus | None, searcher: Searcher | None, argument: str, *, whole_file: bool = False
) -> tuple[Target, str]:
    """The target, and what is left of the command's argument.

    It is the selection; else a file or definition that the argument starts with; else the
    definition at the cursor, or with `whole_file` the document.
    """
    if searcher and not (focus and focus.lines) and (match := _PLACE.match(argument)):
        # Beside a cursor, a first word that is not marked is the start of an instruction.
        is_marked = (
            focus is None
            or argument.startswith("@")
            or match["first"]
            or (not argument[match.end() :] and "." in match["name"])
        )
        if is_marked and (target := _named(searcher, match)):
            return target, argument[match.end() :]
    if focus is None:
        raise NoTargetError("Select some text, or name a file or definition: /explain app.py:10-20")
    source = open_focus(focus, searcher.workspace if searcher else None)
    count = len(source.lines)
    if focus.lines:
        first, last = focus.lines
        if first > max(count, 1):
            raise UsageError(f"{source.name} has only {count} lines.")
        target = _selection(
            source, first, min(last, count), focus.columns if last <= count else None
        )
    else:
        line = focus.cursor or next((found.line for found in focus.diagnostics), None)
        definition = enclosing(source.name, source.lines, line, line) if line else None
        on_header = definition and definition.line <= (line or 0) <= definition.head
        if definition and (on_header or not whole_file):
            target = Target.of(source, definition)
        elif line and line <= count and not whole_file:
            target = Target(source, *_paragraph(source.lines, line))
        else:
            target = Target(source, 1, count)
    inside = tuple(d for d in focus.diagnostics if target.first <= d.line <= target.last)
    return Target(source, target.first, target.last, target.before, target.after, inside), argument


def narrowed_to_class(target: Target, instruction: str) -> Target:
    """In a whole file, an instruction that spells one new `Class.member` is about that class."""
    source, language = target.source, language_of(target.source.name)
    if not language or (target.first, target.last) != (1, len(source.lines)):
        return target
    spelt = set(re.findall(r"\b([A-Z]\w*)\.(\w+)\(", instruction))
    found = {d.title: d for d in definitions(parse(language, source.lines))} if spelt else {}
    owners = [found[owner] for owner, name in spelt if owner in found and name not in source.text]
    return Target.of(source, owners[0]) if len(owners) == len(spelt) == 1 else target


def definitions_named(searcher: Searcher, name: str) -> list[Target]:
    """`name` may be dotted, as in `Class.method`."""
    found = {}
    for path, chunk in searcher.defining(name.rpartition(".")[2]):
        if f".{chunk.title}".endswith(f".{name}"):
            source = open_file(searcher.workspace, path)
            if definition := enclosing(path, source.lines, chunk.head, chunk.head):
                # Of Python's overloads, only the last has the code.
                place = 0 if is_python(path) else chunk.head
                found[path, chunk.title, place] = Target.of(source, definition)
    return list(found.values())


def _named(searcher: Searcher, match: re.Match[str]) -> Target | None:
    paths = files_named(searcher.workspace, match["name"])
    if len(paths) > 1 and (match[0].startswith("@") or "." in match["name"]):
        raise UsageError(
            f"{match['name']} names no single file. Name one of: {', '.join(paths[:6])}"
        )
    if len(paths) == 1:
        source = open_file(searcher.workspace, path := paths[0])
        first, count = int(match["first"] or 1), len(source.lines)
        last = int(match["last"] or match["first"] or count)
        if not 1 <= first <= min(last, count) and match["first"]:
            raise UsageError(f"{path} has lines 1 to {count}.")
        return Target(source, first, min(last, count))
    found = definitions_named(searcher, match["name"].removesuffix("()"))
    if len(found) > 1:
        places = ", ".join(f"{t.source.name}:{t.first}-{t.last}" for t in found[:5])
        raise UsageError(f"{match['name']} is defined more than once. Name one of: {places}")
    return found[0] if found else None


def _selection(
    source: Source, first: int, last: int, columns: tuple[int, int | None] | None
) -> Target:
    if not columns or not source.lines:
        return Target(source, first, last)
    start, end = columns
    before = source.lines[first - 1][:start]
    after = "" if end is None else source.lines[last - 1][end:]
    # With only white space left out, it is the lines that are meant.
    is_partial = before.strip() or after.strip()
    return Target(source, first, last, before, after) if is_partial else Target(source, first, last)


def _paragraph(lines: list[str], line: int) -> tuple[int, int]:
    first = last = line
    while first > max(1, line - 20) and lines[first - 2].strip():
        first -= 1
    while last < min(len(lines), line + 20) and lines[last].strip():
        last += 1
    return first, last
