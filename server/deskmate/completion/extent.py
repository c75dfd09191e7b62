"""Where a suggestion may end: with its line, or at the start of a body with that body."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from deskmate.completion.brackets import CLOSERS, depth_of
from deskmate.completion.cursor import Cursor, indent_width

_LONGEST_LINE, _MOST_LINES = 300, 25
_LOOP = re.compile(r"(.{1,40}?)\1{4,}")
_LONG_LOOP = 30  # characters: `0, 0, 0, 0, 0` is code
_WORD = re.compile(r"\w")


@dataclass(frozen=True)
class Extent:
    ends: tuple[int, ...]
    """Offsets of line ends in the model's text, from the shortest suggestion to the longest."""
    is_final: bool
    """More text would add none."""


def extent(cursor: Cursor, text: str, is_whole: bool) -> Extent:
    """`text` is what the model has written from the cursor on."""
    *lines, partial = (cursor.head + text + ("\n" if is_whole else "")).split("\n")
    written = (lines[0] if lines else partial)[cursor.column :]
    if _runs_away(written):
        return Extent((), True)
    if not lines:
        return Extent((), False)
    if written.strip() and _repeats(lines[0], cursor.previous_line, cursor.next_line):
        return Extent((), True)
    first = (len(written),) if written.strip() else ()
    header = cursor.previous_line if first else cursor.head
    if not _starts_body(cursor, header, lines[0] if first else None):
        return Extent(first, True)
    ends, is_over = list(first), is_whole
    for count in _whole_statements(cursor, indent_width(header), lines, partial, is_whole):
        if count is None:
            is_over = True
        elif count > 1:
            ends.append(len("\n".join(lines[:count])) - cursor.column)
    return Extent(tuple(dict.fromkeys(ends)), is_over)


def _starts_body(cursor: Cursor, header: str, first: str | None) -> bool:
    """At a header's end, or on the line below it, with no body there yet."""
    if (
        cursor.rest.strip()
        or not header.strip()
        or indent_width(cursor.next_line) > indent_width(header)
    ):
        return False
    if first is None:
        return header.rstrip()[-1] in ":{(["
    return not cursor.head.strip() and indent_width(first) > indent_width(header)


def _whole_statements(
    cursor: Cursor, outer: int, lines: list[str], partial: str, is_whole: bool
) -> Iterator[int | None]:
    """Each count of lines after which the body could end. Then None, if it has ended."""
    start = 1 if cursor.head.strip() else 0
    body: list[str] = []
    count = 0

    def is_closed() -> bool:
        return bool(body) and depth_of("\n".join(body), cursor.buffer.comment) == 0

    for index, line in enumerate([*lines, partial][start:], start):
        if not line.strip():
            continue
        is_partial, indent = index == len(lines), indent_width(line)
        if is_closed() and indent <= indent_width(body[0]):
            yield count
        if indent <= outer and (not body or is_closed()):
            if body and indent == outer and _lacks_closer(cursor, line):
                if is_partial:
                    return
                yield index + 1
            yield None
            return
        if is_partial:
            return
        if len(body) >= _MOST_LINES or _runs_away(line) or _loops([*body, line], cursor):
            yield None
            return
        body.append(line)
        count = index + 1
    if is_whole and is_closed():
        yield count


def _lacks_closer(cursor: Cursor, line: str) -> bool:
    """The line closes the body, and the editor has not put such a one there."""
    closer = line[: indent_width(line) + 1]
    is_plain = not line.strip(CLOSERS + " \t;,")
    return is_plain and closer[-1] in CLOSERS and not cursor.next_line.startswith(closer)


def _repeats(line: str, *neighbours: str) -> bool:
    if _WORD.search(line):
        return any(line.strip() == other.strip() for other in neighbours)
    return any(line.rstrip() == other.rstrip() for other in neighbours)


def _loops(body: list[str], cursor: Cursor) -> bool:
    is_cycle = any(body[-size:] == body[-2 * size : -size] for size in (1, 2, 3, 4))
    return is_cycle or body[-1] == cursor.next_line


@lru_cache(maxsize=256)
def _runs_away(line: str) -> bool:
    loops = (each[0] for each in _LOOP.finditer(line[:_LONGEST_LINE]) if _WORD.search(each[1]))
    return len(line) > _LONGEST_LINE or any(len(each) >= _LONG_LOOP for each in loops)
