"""Tells a model's remarks from the text of a file, by their form and not by their words."""

import re
from collections.abc import Sequence

_QUOTED = re.compile(r"`[^`]*`|\*\*")
_CODE_SIGNS = re.compile(r"[={};<>\[\]\\|$]|\w\(")
_BULLET = re.compile(r"(?:[-*•]|\d+[.)]) +")
_KEY = re.compile(r"[A-Z]\S*:( |$)")
_ENDINGS = tuple(".!?:。！？：")


def without_remarks(lines: list[str], original: Sequence[str]) -> list[str]:
    """For a reply with no fence: without the sentences before and after the code."""
    own = {line.strip() for line in original}
    has_keys = any(map(_KEY.match, original))

    def is_remark(line: str) -> bool:
        return line.strip() not in own and _is_sentence(line, has_keys)

    if any(_is_sentence(line, has_keys) for line in original):
        return lines  # sentences are this file's own stuff
    start, end = 0, len(lines)
    for index, line in enumerate(lines):
        heads_a_block = lines[index + 1 : index + 2] and lines[index + 1][:1] in (" ", "\t")
        is_key = heads_a_block and len(line.split()) == 1
        if is_remark(line) and not is_key:
            start = index + 1
        elif line.strip():
            break
    for index in reversed(range(start, len(lines))):
        if is_remark(line := lines[index]):
            end = index
        elif line.strip() and not (_BULLET.match(line) and _is_remarks_point(line, own)):
            break
    kept = lines[start:end]
    filled = [index for index, line in enumerate(kept) if line.strip()]
    return kept[filled[0] : filled[-1] + 1] if filled else []


def _is_remarks_point(line: str, own: set[str]) -> bool:
    return line.strip() not in own and len(line.split()) > 2


def _is_sentence(line: str, has_keys: bool) -> bool:
    """It stands at the margin, starts as a sentence does, and has none of the signs of code."""
    plain = _QUOTED.sub(lambda quoted: "Code" if quoted[0] != "**" else "", line[:2000]).rstrip()
    words = plain.lstrip("¡¿").split()
    if not words or line[0].isspace() or _CODE_SIGNS.search(plain):
        return False
    first = words[0]
    if not first[0].isalpha() or first[0].islower() or (has_keys and _KEY.match(plain)):
        return False
    is_keyword = first.isupper() and first.isascii() and len(first.strip(",.!")) > 2
    is_uncased = not first[0].isupper()
    is_long = len(words) > 3 and not _KEY.match(plain)
    return not is_keyword and (
        plain.endswith(_ENDINGS) or is_long or (is_uncased and len(plain) > 8)
    )
