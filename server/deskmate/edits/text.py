"""Changes whole lines of a text, and leaves every other byte as it is."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

_BREAK = re.compile(r"\r\n|\r|\n")
BOM = "\ufeff"


@dataclass(frozen=True)
class Lines:
    """New lines for the old ones from `start` up to `end`, counted from 0 and without endings."""

    start: int
    end: int
    new: tuple[str, ...]

    def moved(self, by: int) -> "Lines":
        return Lines(self.start + by, self.end + by, self.new)


@dataclass(frozen=True)
class Splice:
    """New characters for the old ones between two offsets."""

    start: int
    end: int
    text: str


def lines_of(text: str) -> list[str]:
    lines = text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return lines if lines[-1] else lines[:-1]


def splices(text: str, hunks: Sequence[Lines]) -> list[Splice]:
    """New lines end as most of the file's do, and a missing final newline stays missing."""
    breaks = list(_BREAK.finditer(text))
    ending = Counter(match[0] for match in breaks).most_common(1)[0][0] if breaks else "\n"
    starts = [int(text.startswith(BOM)), *(match.end() for match in breaks)]
    is_open = starts[-1] < len(text)
    result = []
    for hunk in _joined(hunks):
        if is_open and hunk.end == len(starts) and (hunk.start == hunk.end or not hunk.new):
            # Lines come or go at the very end, and take the line break before them along.
            kept = (
                len(text)
                if hunk.new
                else breaks[hunk.start - 1].start()
                if hunk.start
                else starts[0]
            )
            result.append(Splice(kept, len(text), "".join(ending + line for line in hunk.new)))
            continue
        start, new = starts[hunk.start], ending.join(hunk.new)
        if hunk.start == hunk.end or not hunk.new:
            result.append(Splice(start, starts[hunk.end], new + ending if hunk.new else ""))
        else:
            end = breaks[hunk.end - 1].start() if hunk.end <= len(breaks) else len(text)
            result.append(_narrowed(text, Splice(start, end, new)))
    return result


def spliced(text: str, changes: Sequence[Splice]) -> str:
    pieces, kept_from = [], 0
    for change in changes:
        pieces += [text[kept_from : change.start], change.text]
        kept_from = change.end
    return "".join([*pieces, text[kept_from:]])


def _joined(hunks: Sequence[Lines]) -> list[Lines]:
    """Editors disagree on the order of edits that touch, so none do."""
    joined: list[Lines] = []
    for hunk in sorted(hunks, key=lambda hunk: (hunk.start, hunk.end)):
        if joined and joined[-1].end == hunk.start:
            last = joined.pop()
            hunk = Lines(last.start, hunk.end, last.new + hunk.new)
        joined.append(hunk)
    return joined


def _narrowed(text: str, change: Splice) -> Splice:
    """Within one line, only the characters that differ, so that marks and cursors stay put."""
    old, new = text[change.start : change.end], change.text
    if _BREAK.search(old + new):
        return change
    head = len(os.path.commonprefix([old, new]))
    tail = len(os.path.commonprefix([old[head:][::-1], new[head:][::-1]]))
    return Splice(change.start + head, change.end - tail, new[head : len(new) - tail])
