"""Lines of a file, counted as editors count them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

CountTokens = Callable[[str], int]

_BREAK = re.compile(r"\r\n|\r|\n")
_LONGEST_SHOWN = 400


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves form feeds and U+2028 inside their lines."""
    lines = _BREAK.split(text)
    return lines if lines[-1] else lines[:-1]


def encodable(text: str) -> str:
    """JSON and command lines can both carry half a surrogate pair, which nothing can encode."""
    return text.encode(errors="replace").decode()


def shorten(line: str) -> str:
    extra = len(line) - _LONGEST_SHOWN
    return line if extra <= 0 else f"{line[:_LONGEST_SHOWN]} [{extra} more characters]"


@dataclass(frozen=True)
class Span:
    """Lines as they were when they were read. Both ends count from 1 and are included."""

    path: str
    line: int
    end_line: int
    text: str

    @classmethod
    def of(cls, path: str, lines: Sequence[str], line: int, end_line: int) -> Self:
        return cls(path, line, end_line, "\n".join(lines[line - 1 : end_line]))

    def numbered(self) -> list[tuple[int, str]]:
        return list(enumerate(self.text.split("\n"), self.line))


@dataclass(frozen=True)
class Observation:
    text: str
    spans: tuple[Span, ...] = ()
    """What the text shows of the workspace's files."""
    cut: str | None = None
    """What was left out for lack of room."""


@dataclass(frozen=True)
class Budget:
    tokens: int
    count: CountTokens

    def at_most(self, tokens: int) -> "Budget":
        return Budget(min(self.tokens, tokens), self.count)

    def start_of(self, text: str) -> str:
        """As much of the text as fits, in whole lines where it has several."""
        text = text[: self.tokens * 20]
        while (size := self.count(text)) > self.tokens:
            text = text[: len(text) * self.tokens // size]
            text = text.rpartition("\n")[0] or text
        return text

    def shortened(self, line: str) -> str:
        """Prose often has a paragraph to a line, so only one that cannot fit loses its end."""
        is_whole = len(line) <= _LONGEST_SHOWN or self.start_of(line) == line
        return line if is_whole else shorten(line)

    def fitting(self, lines: Sequence[str]) -> int:
        """How many of the first lines fit. At least one, so that a reader always gets ahead."""
        spent = 0
        for index, line in enumerate(lines):
            spent += self.count(line) + 1
            if spent > self.tokens:
                return max(index, 1)
        return len(lines)
