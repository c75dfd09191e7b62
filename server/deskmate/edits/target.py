"""The lines that an action or an edit is about."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from deskmate.edits.layout import dedented
from deskmate.edits.proposal import Source
from deskmate.edits.reply import fenced
from deskmate_tools.spans import Span
from deskmate_tools.syntax import Definition, enclosing, language_of


@dataclass(frozen=True)
class Diagnostic:
    line: int
    message: str


@dataclass(frozen=True)
class Target:
    source: Source
    first: int
    last: int
    before: str = ""
    after: str = ""
    """What stands on the first and last lines outside a selection."""
    diagnostics: tuple[Diagnostic, ...] = ()

    @classmethod
    def of(cls, source: Source, definition: Definition) -> "Target":
        return cls(source, definition.line, min(definition.end_line, len(source.lines)))

    @property
    def lines(self) -> list[str]:
        return self.source.lines[self.first - 1 : self.last]

    @property
    def selected(self) -> list[str]:
        text = "\n".join(self.lines)
        return text[len(self.before) : len(text) - len(self.after)].split("\n")

    @property
    def language(self) -> str:
        return language_of(self.source.name) or PurePosixPath(self.source.name).suffix[1:]

    @property
    def spans(self) -> tuple[Span, ...]:
        span = Span.of(self.source.name, self.source.lines, self.first, self.last)
        return (span,) if self.source.in_workspace and self.lines else ()

    @cached_property
    def definition(self) -> Definition | None:
        filled = [n for n, line in enumerate(self.lines, self.first) if line.strip()] or [0]
        return enclosing(self.source.name, self.source.lines, filled[0], filled[-1])

    @property
    def whole_class(self) -> Definition | None:
        found = self.definition
        is_whole = found and self.first <= found.head and found.end_line <= self.last
        return found if found and is_whole and not found.is_function else None

    def overlaps(self, other: "Target") -> bool:
        is_apart = self.last < other.first or other.last < self.first
        return self.source.name == other.source.name and not is_apart

    def fenced(self, lines: list[str] | None = None) -> str:
        text = "\n".join(dedented(self.selected if lines is None else lines)).strip("\n")
        return fenced(text, self.language)

    def variables(self, instruction: str) -> dict[str, str]:
        """What a prompt file can know of it, beside its text."""
        return {
            "file": self.source.name,
            "language": self.language,
            "diagnostics": self.problems(),
            "instruction": instruction,
        }

    def problems(self) -> str:
        lines = self.source.lines
        return "\n".join(
            f"Problem in `{lines[found.line - 1].strip()[:120]}`: {found.message[:400]}"
            for found in self.diagnostics[:5]
        )
