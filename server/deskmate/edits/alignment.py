"""Compares two versions of a file's lines."""

import difflib
import itertools
import operator
from collections.abc import Iterable, Sequence

from deskmate.edits.text import Lines

_CONTEXT = 20


def differences(old: Sequence[str], new: Sequence[str]) -> list[Lines]:
    head, tail = shared_ends(old, new)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    # Ignoring very common lines keeps this quick on a long file, at the cost of coarser hunks.
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=len(new) > 1000)
    return [
        Lines(head + start, head + end, tuple(new[new_start:new_end]))
        for kind, start, end, new_start, new_end in matcher.get_opcodes()
        if kind != "equal"
    ]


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
