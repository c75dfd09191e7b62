"""Maps between LSP positions and offsets into a text."""

import bisect
import re

from lsprotocol import types

_BREAK = re.compile(r"\r\n|\r|\n")
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Positions:
    """Lines end only where LSP says they do: not at a form feed or U+2028, as pygls's would."""

    def __init__(self, text: str, encoding: str) -> None:
        self._text = text
        self._codec, self._unit = _CODECS[encoding]
        breaks = list(_BREAK.finditer(text))
        self._starts = [0, *(match.end() for match in breaks)]
        self._ends = [*(match.start() for match in breaks), len(text)]

    def offset(self, position: types.Position) -> int:
        """A position past the end of its line, or of the text, means that end."""
        if position.line >= len(self._starts):
            return len(self._text)
        start, end = self._starts[position.line], self._ends[position.line]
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
