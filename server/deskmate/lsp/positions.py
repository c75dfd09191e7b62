"""Maps between LSP positions and offsets into a text."""

import bisect
import io
import itertools

from lsprotocol import types

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def selected_lines(start: types.Position, end: types.Position) -> tuple[int, int]:
    """From 1. A selection that ends at a line's start does not include that line."""
    last = end.line + 1 if end.character else end.line
    return start.line + 1, max(last, start.line + 1)


class Positions:
    """Lines end only where LSP says they do: not at a form feed or U+2028, as pygls's would."""

    def __init__(self, text: str, encoding: str) -> None:
        self._text = text
        self._codec, self._unit = _CODECS[encoding]
        self._lines = io.StringIO(text, newline="").readlines()
        if not text or text.endswith(("\r", "\n")):
            self._lines.append("")
        self._starts = [0, *itertools.accumulate(map(len, self._lines[:-1]))]

    def offset(self, position: types.Position) -> int:
        """A position past the end of its line, or of the text, means that end."""
        if position.line >= len(self._starts):
            return len(self._text)
        start = self._starts[position.line]
        end = start + len(self._lines[position.line].rstrip("\r\n"))
        candidates = range(start, min(end, start + position.character) + 1)
        after = bisect.bisect_right(
            candidates, position.character, key=lambda offset: self._width(start, offset)
        )
        return candidates[after - 1]

    def position(self, offset: int) -> types.Position:
        line = bisect.bisect_right(self._starts, offset) - 1
        return types.Position(line, self._width(self._starts[line], offset))

    def _width(self, start: int, end: int) -> int:
        return len(self._text[start:end].encode(self._codec, "surrogatepass")) // self._unit
