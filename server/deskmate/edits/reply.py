"""Finds the new text in a model's reply."""

import difflib
import re
from collections.abc import Sequence

from deskmate.edits.text import lines_of

_FENCE = re.compile(r"\s*(`{3,})\s*([\w+#.-]*)[^`]*")
_REASONING = re.compile(r"\A\s*<think>.*?(</think>|\Z)|\A(?:(?!<think>).)*?^</think>", re.S | re.M)
_PREAMBLE = re.compile(
    r"(here(’s|'s| is| are)|below is|sure|certainly|of course|okay|i(’ve|'ve| have))[ ,!].*[:.!]"
    r"|(sure|certainly|of course)[.!]"
    r"|(the )?(updated|fixed|corrected|revised|modified|rewritten|simplified|new) [\w ]+:",
    re.IGNORECASE,
)
_DEMONSTRATION = re.compile(r"(#|//) *(example|usage|test)|print\(|console\.log\(", re.IGNORECASE)


def new_text(reply: str, original: Sequence[str], *, is_prose: bool = False) -> list[str]:
    """Without reasoning, a preamble or the outer fence. Inner fences are content."""
    own = {line.strip() for line in original} - {""}
    if not any("</think>" in line for line in own):
        reply = _REASONING.sub("", reply)
    lines = lines_of(reply)
    while lines and (
        not (top := lines[0].strip()) or (top not in own and _PREAMBLE.fullmatch(top))
    ):
        del lines[0]
    fences = [index for index, line in enumerate(lines) if _FENCE.fullmatch(line)]
    if not fences or any(line.strip() in own for line in lines[: fences[0]]):
        return lines
    if is_prose or any(map(_FENCE.fullmatch, original)):
        return _unwrap(lines, fences, original)
    ends = [*fences[1::2], len(lines)]
    blocks = [lines[start + 1 : end] for start, end in zip(fences[::2], ends, strict=False)]
    # A reply may quote the old code first, or show a use of the new code after it.
    changed = [block for block in blocks if block and block != list(original)] or blocks
    return max(changed, key=lambda b: difflib.SequenceMatcher(None, b, original).ratio())


def _unwrap(lines: list[str], fences: list[int], original: Sequence[str]) -> list[str]:
    first = next((line for line in original if line.strip()), "")
    own_fences = sum(1 for line in original if _FENCE.fullmatch(line))
    if fences[0] > 0 or (_FENCE.fullmatch(first) and len(fences) <= own_fences):
        return lines
    return lines[1:] if len(fences) % 2 else lines[1 : fences[-1]]


def without_demonstration(lines: list[str], original: Sequence[str]) -> list[str]:
    """Small models like to follow a function with an example of calling it."""
    if any(map(_DEMONSTRATION.match, original)):
        return lines
    for index in range(2, len(lines)):
        after_a_body = not lines[index - 1].strip() and lines[index - 2][:1] in (" ", "\t", "}", "")
        if after_a_body and _DEMONSTRATION.match(lines[index]):
            return lines[:index]
    return lines


def fence_for(text: str) -> str:
    return "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
