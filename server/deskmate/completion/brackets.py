"""Follows brackets and quotes through code that is half written, which no parser would take."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

CLOSERS = ")]}"


class Mark(NamedTuple):
    offset: int
    text: str
    depth: int
    """After it. A string counts as one level, and a closer with no opener goes below 0."""


@cache
def _pattern(comment: str) -> re.Pattern[str]:
    return re.compile(rf"\\.|\"\"\"|'''|[\"'`()\[\]{{}},\n]|{re.escape(comment)}")


def marks(text: str, comment: str) -> Iterator[Mark]:
    """Its brackets, quotes and commas, but for those in strings and comments."""
    depth, quote, is_comment = 0, "", False
    for match in _pattern(comment).finditer(text):
        mark, at = match[0], match.start()
        if mark == "\n":
            is_comment = False
            if quote not in ("'", '"'):
                continue
            depth, quote = depth - 1, ""
        elif is_comment or mark[0] == "\\" or (quote and mark != quote):
            continue
        elif quote:
            depth, quote = depth - 1, ""
        elif mark == comment:
            is_comment = True
            continue
        elif mark == "'" and _is_apostrophe(text[max(at - 3, 0) : at]):
            continue
        elif mark[0] in "\"'`":
            depth, quote = depth + 1, mark
        elif mark != ",":
            depth += -1 if mark in CLOSERS else 1
        yield Mark(at, mark, depth)


def depth_of(text: str, comment: str) -> int:
    return next((mark.depth for mark in reversed([*marks(text, comment)])), 0)


def _is_apostrophe(before: str) -> bool:
    """As in `don't` and Rust's `&'a`, but not in `f'…'`."""
    return bool(re.search(r"[\w&<]$", before)) and not re.search(r"\b[rbfu]{1,2}$", before)
