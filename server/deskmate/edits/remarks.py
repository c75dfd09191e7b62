"""Tells a model's remarks from the text of a file, by their form and not by their words.

Losing a line of code is worse than showing a remark in a diff, so a line in doubt stays.
"""

import difflib
import itertools
import re
from collections.abc import Sequence

_QUOTED = re.compile(r"`[^`]*`")
_CODE_SIGNS = re.compile(r"[={};<>\[\]\\|$]|\w\(|\w\.\w+\.\w")
_BULLET = re.compile(r"(?:[-*•>]|\d+[.)]) +")
_COMMENT = re.compile(r"#|//|/\*|--|;|%|<")
_KEY = re.compile(r"[A-Z]\S*:( [A-Z\d]\w|$)")
_ENDINGS = tuple(".!?:。！？：")


def without_remarks(lines: list[str], original: Sequence[str]) -> list[str]:
    """For a reply with no fence."""
    own = [line for line in original if line.strip()]
    if 3 * sum(map(_is_wordy, own)) > len(own):
        return lines  # words are this text's own stuff
    starts = {line.split()[0] for line in own}

    def is_new(line: str) -> bool:
        return line.split()[0] not in starts and not difflib.get_close_matches(
            line[:200], own[:500]
        )

    def is_remark(line: str) -> bool:
        return _is_sentence(line) and is_new(line)

    groups = itertools.groupby(lines, key=lambda line: bool(line.strip()))
    blocks = [list(block) for is_text, block in groups if is_text]
    first, last, is_chatty = 0, len(blocks), False
    while first < last and all(map(is_remark, blocks[first])):
        first, is_chatty = first + 1, True
    if first == last:
        return []
    opens = blocks[first][0]
    has_lead_in = (
        is_remark(opens) and opens.rstrip().endswith((":", "：")) and len(blocks[first]) > 1
    )
    is_chatty = is_chatty or has_lead_in
    while last > first + 1 and all(map(is_new, block := blocks[last - 1])):
        is_loose = is_chatty and all(map(_may_be_said, block))
        is_list = all(_is_sentence(line) or _is_point(line) for line in block[1:])
        if not (is_loose or (is_list and _is_sentence(block[0], heads_list=len(block) > 1))):
            break
        last -= 1
    has_postscript = is_chatty and len(blocks[last - 1]) > 1 and is_remark(blocks[last - 1][-1])
    filled = [index for index, line in enumerate(lines) if line.strip()]
    start = sum(map(len, blocks[:first])) + has_lead_in
    kept = filled[start : sum(map(len, blocks[:last])) - has_postscript]
    return lines[kept[0] : kept[-1] + 1] if kept else []


def _is_wordy(line: str) -> bool:
    return len(line.split()) > 1 and not _CODE_SIGNS.search(line) and not re.search(r"[:#]", line)


def _is_point(line: str) -> bool:
    return bool(_BULLET.match(line)) and len(line.split()) > 3 and ": " not in line[:12]


def _may_be_said(line: str) -> bool:
    """Enough for a paragraph past the code, from a model that spoke before it too."""
    ends_so = line.rstrip(" *)").endswith(_ENDINGS) and len(line.split()) > 2
    is_inner = line[0].isspace() or _COMMENT.match(line) or line.rstrip().endswith(":")
    return _is_sentence(line, heads_list=True) or _is_point(line) or (ends_so and not is_inner)


def _is_sentence(line: str, *, heads_list: bool = False) -> bool:
    """It stands at the margin, starts and ends as a sentence does, and has no sign of code."""
    plain = _QUOTED.sub("Code", line[:2000]).replace("**", "").rstrip()
    words = plain.lstrip("¡¿").split()
    if not words or line[0].isspace() or _CODE_SIGNS.search(plain) or not plain.endswith(_ENDINGS):
        return False
    first = words[0]
    if not first[0].isalpha() or first[0].islower():
        return False
    if len(words) == 1 and plain.isascii():
        return plain[-1] in ".!" or (heads_list and line.startswith("**"))
    is_keyword = first.isupper() and first.isascii() and len(first.strip(",.!")) > 2
    return not is_keyword and not _KEY.match(plain)
