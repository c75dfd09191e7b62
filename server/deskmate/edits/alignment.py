"""Compares two versions of a file's lines."""

import difflib
import itertools
import operator
import re
from collections.abc import Iterable, Iterator, Sequence

from rapidfuzz.distance import Levenshtein

from deskmate.edits.text import Lines, Splice

_CONTEXT = 20
_LONG = 500  # lines; difflib finds the more readable hunks, and is quadratic


def differences(old: Sequence[str], new: Sequence[str]) -> list[Lines]:
    head, tail = shared_ends(old, new)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    hunks: list[Lines] = []
    for kind, start, end, new_start, new_end in _operations(old, new):
        if kind == "equal":
            continue
        hunk = Lines(head + start, head + end, tuple(new[new_start:new_end]))
        if hunks and hunks[-1].end == hunk.start:
            hunk = Lines(hunks[-1].start, hunk.end, hunks.pop().new + hunk.new)
        hunks.append(hunk)
    return hunks


def _operations(old: Sequence[str], new: Sequence[str]) -> Iterable[tuple[str, int, int, int, int]]:
    if max(len(old), len(new)) <= _LONG:
        return difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    numbers = {line: number for number, line in enumerate({*old, *new})}
    numbered = [[numbers[line] for line in lines] for lines in (old, new)]
    return Levenshtein.opcodes(numbered[0], numbered[1]).as_list()


def exact_splices(text: str, result: str) -> list[Splice]:
    """Line endings count as differences too."""
    old, new = (re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", each) for each in (text, result))
    starts = [0, *itertools.accumulate(map(len, old))]
    return [Splice(starts[h.start], starts[h.end], "".join(h.new)) for h in differences(old, new)]


def shifts(
    old: Sequence[str], new: Sequence[str], stretches: Iterable[Lines]
) -> Iterator[int | None]:
    """`shift` for each, with one comparison of the two texts for all."""
    head, tail = shared_ends(old, new)
    for each in stretches:
        if each.end <= head and each.start < head:
            yield 0
        elif each.start > len(old) - tail:
            yield len(new) - len(old)
        else:
            yield shift(old, new, each.start, each.end)


def shift(old: Sequence[str], new: Sequence[str], start: int, end: int) -> int | None:
    """How far the lines from `start` up to `end` have moved, or None if they have changed."""
    if start == end:  # a place between lines goes with either neighbour
        if start == 0:
            return 0
        above = shift(old, new, start - 1, start)
        return above if above is not None or end == len(old) else shift(old, new, end, end + 1)
    head, tail = shared_ends(old, new)
    if end <= head:
        return 0
    if start >= len(old) - tail:
        return len(new) - len(old)
    block = list(old[start:end])
    before, after = occurrences(old, block), occurrences(new, block)
    if not after:
        return None
    if len(before) == len(after) == 1:
        return after[0] - start
    # The same lines stand elsewhere too, so only their neighbours can tell which these are.
    for reach in range(1, _CONTEXT + 1):
        for first, last in ((max(start - reach, 0), end), (start, end + reach)):
            context = list(old[first:last])
            places = occurrences(new, context)
            if len(places) == len(occurrences(old, context)) == 1:
                return places[0] - first
    return None


def shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    most = min(len(old), len(new))
    head = _first_difference(old, new, most)
    return head, min(_first_difference(reversed(old), reversed(new), most), most - head)


def _first_difference(old: Iterable[str], new: Iterable[str], most: int) -> int:
    """With no loop in Python, since it runs over a whole file for each keystroke."""
    return next(itertools.compress(itertools.count(), map(operator.ne, old, new)), most)


def occurrences(lines: Sequence[str], block: list[str]) -> list[int]:
    starts = (i for i, line in enumerate(lines) if line == block[0])
    return [i for i in starts if list(lines[i : i + len(block)]) == block]
