"""Makes new lines follow the file's indentation."""

import difflib
import math
import os
import re
from collections.abc import Sequence


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def margin_of(lines: Sequence[str]) -> str:
    return os.path.commonprefix([indent_of(line) for line in lines if line.strip()])


def dedented(lines: Sequence[str]) -> list[str]:
    margin = margin_of(lines)
    return [line.removeprefix(margin) for line in lines]


def indent_unit(file: Sequence[str]) -> str:
    """A tab, or some spaces. Empty if the file has no indentation to go by."""
    # The lines inside a block comment stand one space in, whatever the unit.
    indents = [
        indent_of(line) for line in file if line.strip() and not line.lstrip().startswith("*")
    ]
    spaces = [len(indent) for indent in indents if indent.startswith(" ")]
    if sum(indent.startswith("\t") for indent in indents) > len(spaces):
        return "\t"
    return " " * min(spaces, default=0)


def fitted(new: Sequence[str], old: Sequence[str], file: Sequence[str]) -> list[str]:
    """`new` in the place of `old`: at its depth, with its kind of indent and its blank ends."""
    filled = [index for index, line in enumerate(new) if line.strip()]
    lines = _with_unit(new[filled[0] : filled[-1] + 1], indent_unit(file), old) if filled else []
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


def _with_unit(lines: Sequence[str], unit: str, old: Sequence[str]) -> list[str]:
    own = indent_unit(lines)
    if not unit or not own or (own == "\t") == (unit == "\t"):
        return list(lines)
    if (indent_unit(old) or unit)[0] == own[0]:  # this part of the file differs from the rest
        return list(lines)
    step = own if own == "\t" else " " * (math.gcd(len(own), 4) if len(own) > 4 else len(own))
    return [indent_of(line).replace(step, unit) + line.lstrip(" \t") for line in lines]


def _with_trailing_space(new: list[str], old: Sequence[str]) -> list[str]:
    """Models drop trailing spaces in passing, which is no part of what was asked."""
    bare_old, bare_new = ([line.rstrip() for line in lines] for lines in (old, new))
    if bare_old == bare_new:
        return new
    for block in difflib.SequenceMatcher(None, bare_old, bare_new).get_matching_blocks():
        new[block.b : block.b + block.size] = old[block.a : block.a + block.size]
    return new
