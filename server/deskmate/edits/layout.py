"""Fits new lines into the place of old ones."""

import difflib
import os
import re
from collections.abc import Sequence

from deskmate.edits.indenting import indent_of, reindented


def margin_of(lines: Sequence[str]) -> str:
    return os.path.commonprefix([indent_of(line) for line in lines if line.strip()])


def dedented(lines: Sequence[str]) -> list[str]:
    margin = margin_of(lines)
    return [line.removeprefix(margin) for line in lines]


def fitted(
    new: Sequence[str], old: Sequence[str], file: Sequence[str], name: str = ""
) -> list[str]:
    """`new` in the place of `old`: at its depth, with its kind of indent and its blank ends."""
    filled = [index for index, line in enumerate(new) if line.strip()]
    lines = reindented(new[filled[0] : filled[-1] + 1], old, file, name) if filled else []
    if lines and not margin_of(lines) and (margin := margin_of(old)):
        count = 1 if _lacks_only_first_indent(lines, margin) else len(lines)
        lines[:count] = [margin + line if line.strip() else line for line in lines[:count]]
    kept = [index for index, line in enumerate(old) if line.strip()] or [0]
    return _with_trailing_space([*old[: kept[0]], *lines, *old[kept[-1] + 1 :]], old)


def _lacks_only_first_indent(lines: Sequence[str], margin: str) -> bool:
    """As the text of a selection does that starts after the indent."""
    rest = [line for line in lines[1:] if line.strip()]
    if not rest or not margin_of(rest).startswith(margin):
        return False
    opens_a_block = re.search(r"[:{(\[]\s*(#.*|//.*)?$|\b(do|then)$", lines[0]) is not None
    return (indent_of(rest[0]) != margin) == opens_a_block


def _with_trailing_space(new: list[str], old: Sequence[str]) -> list[str]:
    """Models drop trailing spaces in passing, which is no part of what was asked."""
    bare_old, bare_new = ([line.rstrip() for line in lines] for lines in (old, new))
    if bare_old == bare_new:
        return new
    for block in difflib.SequenceMatcher(None, bare_old, bare_new).get_matching_blocks():
        new[block.b : block.b + block.size] = old[block.a : block.a + block.size]
    return new
