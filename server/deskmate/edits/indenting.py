"""Gives a model's lines the file's kind and width of indent."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

_TABS_HAVE_MEANING = re.compile(r"(gnu)?makefile.*|.*\.(mk|mak|make|am|tsv|tab|patch|diff)", re.I)
_LONG_QUOTE = re.compile(r"\"\"\"|'''|`|(?<!\S)(?://|#)(?= )|<<[-~]?['\"]?([A-Z_]+)\b")
_ITEM = re.compile(r"\s*- +[^\s:]+:")


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def indent_unit(file: Sequence[str]) -> str:
    """A tab, or the commonest step in spaces. Empty if there is no indentation to go by."""
    # The lines inside a block comment stand one space in, whatever the unit.
    lines = [line for line in file if line.strip() and not line.lstrip().startswith("*")]
    kinds = Counter(line[0] for line in lines)
    if kinds["\t"] > kinds[" "]:
        return "\t"
    steps = Counter(
        step
        for above, line in itertools.pairwise(lines)
        if (step := len(indent_of(line)) - len(indent_of(above))) > 0
        if line[0] == " " and not above.rstrip().endswith(("\\", ","))
    )
    least = min((len(indent_of(line)) for line in lines if line[0] == " "), default=0)
    return " " * min(steps, key=lambda step: (-steps[step], step), default=least)


def reindented(new: Sequence[str], old: Sequence[str], file: Sequence[str], name: str) -> list[str]:
    """As it is, if that is closer to `old`: a part of a file may differ from the rest."""
    own, unit = indent_unit(new), indent_unit(file)
    if _TABS_HAVE_MEANING.fullmatch(PurePosixPath(name).name):
        unit = "\t" if not any(line.startswith("\t") for line in new) else ""
        unit = unit if any(line.startswith("\t") for line in file) else ""
    has_no_steps = len({indent_of(line) for line in new if line.strip()}) == 1
    if has_no_steps and own and unit and own[0] == unit[0]:
        return _level_with(new, old)
    # The keys of a YAML list's item are lined up, not indented.
    is_lined_up = name.endswith((".yml", ".yaml")) and any(map(_ITEM.match, new))
    if not own or not unit or own == unit or own == indent_unit(old) or is_lined_up:
        return list(new)
    step = own if own == "\t" or len(own) <= 4 or not has_no_steps else " " * 4
    margin = min((indent_of(line) for line in old if line.strip()), key=len, default="")
    changed, stripped = list(new), {line.strip(): line for line in old}
    for index, (line, is_literal) in enumerate(zip(new, _in_literals(new), strict=True)):
        moved = indent_of(line).replace(step, unit) + line.lstrip(" \t")
        is_as_before = stripped.get(line.strip()) in (moved, margin + moved)
        changed[index] = line if is_literal and not is_as_before else moved

    def kept(lines: Sequence[str]) -> int:
        return sum(line in old or margin + line in old for line in lines)

    return changed if kept(changed) >= kept(new) else list(new)


def _level_with(new: Sequence[str], old: Sequence[str]) -> list[str]:
    """For lines of one depth. If the depth is all that changed, that was asked for."""
    depths = {indent_of(line) for line in old if line.strip()}
    texts = [[line.strip() for line in lines if line.strip()] for lines in (old, new)]
    if len(depths) != 1 or texts[0] == texts[1]:
        return list(new)
    return [min(depths) + line.lstrip(" \t") if line.strip() else line for line in new]


def _in_literals(lines: Sequence[str]) -> list[bool]:
    """Whether each line starts inside a string whose white space is data, as no docstring's is."""
    found, end, is_data = [], "", False
    for line in lines:
        found.append(bool(end) and is_data)
        if end and line.strip() == end and end.isidentifier():  # of a here-document
            end = ""
        for match in _LONG_QUOTE.finditer(line):
            if not end and match[0] in ("//", "#"):
                break
            if not end:
                end, is_data = match[1] or match[0], bool(line[: match.start()].strip())
            elif match[0] == end:
                end = ""
    return found
