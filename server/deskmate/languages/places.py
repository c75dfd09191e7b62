"""Places in text as Deskmate counts them, and as the protocol does."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from deskmate.edits.text import lines_of


class Place(NamedTuple):
    path: str
    """From the workspace's root. That of a dependency elsewhere is absolute."""
    line: int
    """From 1."""
    column: int
    """In characters, from 0."""


class TextEdit(NamedTuple):
    start: Place
    end: Place
    text: str


@dataclass(frozen=True)
class Fault:
    """An error that a server reports."""

    start: Place
    end: Place
    code: str
    message: str
    line_text: str
    reported: Any
    """As the server sent it, to ask it for a fix."""

    @property
    def flagged(self) -> str:
        """The text that it points at, as far as that is on its first line."""
        end = self.end.column if self.end.line == self.start.line else None
        return self.line_text[self.start.column : end]


def position_of(place: Place, lines: Sequence[str]) -> dict[str, int]:
    before = _line(lines, place.line)[: place.column]
    return {"line": place.line - 1, "character": len(before.encode("utf-16-le")) // 2}


def place_of(path: str, position: Any, lines: Sequence[str]) -> Place:
    number = position["line"] + 1
    before = _line(lines, number).encode("utf-16-le")[: 2 * position["character"]]
    return Place(path, number, len(before.decode("utf-16-le", "ignore")))


def spellings(path: str, lines: Sequence[str], name: str) -> Iterator[Place]:
    """Wherever the name stands as a whole word."""
    word = re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")
    for number, line in enumerate(lines, 1):
        if name in line:
            yield from (Place(path, number, match.start()) for match in word.finditer(line))


def edited(lines: Sequence[str], edits: Iterable[TextEdit]) -> list[str]:
    """The edits are of one file, and do not overlap. Those at one place keep their order."""
    rows = [*lines, ""]
    for start, end, text in sorted(edits, key=lambda edit: edit[:2])[::-1]:
        before, after = _line(rows, start.line)[: start.column], _line(rows, end.line)[end.column :]
        rows[start.line - 1 : end.line] = lines_of(f"{before}{text}{after}\n")
    return rows if rows[-1] else rows[:-1]


def _line(lines: Sequence[str], number: int) -> str:
    return lines[number - 1] if number <= len(lines) else ""
