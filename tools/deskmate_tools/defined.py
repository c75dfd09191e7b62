"""The functions and classes of files, each with its lines."""

import contextlib
import re
from dataclasses import dataclass, field

from deskmate_tools.errors import ToolError
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.spans import Span
from deskmate_tools.syntax import Definition, definitions, language_of, parse


@dataclass(frozen=True)
class Defined:
    path: str
    title: str
    definition: Definition = field(compare=False)
    lines: list[str] = field(compare=False)

    @property
    def name(self) -> str:
        return re.split(r"[.:]", self.title)[-1]

    @property
    def span(self) -> Span:
        last = min(self.definition.end_line, len(self.lines))
        return Span.of(self.path, self.lines, self.definition.line, last)

    @property
    def head(self) -> Span:
        return Span.of(self.path, self.lines, self.definition.head, self.definition.head)


class Outlines:
    """Reads each file once, so make one for each request."""

    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self._files: dict[str, list[Defined]] = {}

    def in_file(self, path: str) -> list[Defined]:
        """None of a file that is gone, or may not be read."""
        if path not in self._files:
            self._files[path] = []
            with contextlib.suppress(ToolError):
                lines, language = self._searcher.workspace.lines(path), language_of(path)
                found = definitions(parse(language, lines)) if language else []
                self._files[path] = [Defined(path, each.title, each, lines) for each in found]
        return self._files[path]

    def around(self, path: str, line: int) -> list[Defined]:
        """The outermost first."""
        return [d for d in self.in_file(path) if d.definition.line <= line <= d.definition.end_line]

    def headed_at(self, path: str, line: int) -> Defined | None:
        """Of overloads the last, which has the code."""
        there = [each.title for each in self.in_file(path) if each.definition.head == line]
        return next((d for d in reversed(self.in_file(path)) if d.title in there[-1:]), None)

    def called(self, name: str) -> list[Defined]:
        """`name` may be dotted. The likeliest comes first: source, no method, and long."""
        *_, owner, last = re.split(r"\.|::", "." + name.strip().removesuffix("()"))
        paths = dict.fromkeys(path for path, _ in self._searcher.defining(last))
        found = [each for path in paths for each in self.in_file(path) if each.name == last]
        found = [each for each in found if not each.path.endswith((".pyi", ".d.ts"))]
        owned = [each for each in found if owner in re.split(r"\W", f"{each.path} {each.title}")]
        return sorted(
            owned or found,
            key=lambda d: (kind_of(d.path) != Kind.SOURCE, d.name != d.title, -len(d.span.text)),
        )
