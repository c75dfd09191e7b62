"""Takes out of a suggestion what the text after the cursor already has."""

import itertools
import re

from deskmate.completion.brackets import CLOSERS, Mark, depth_of, marks
from deskmate.completion.cursor import Cursor, indent_width

_REACH = 60  # lines
_WORD = re.compile(r"\w")


def trimmed(cursor: Cursor, text: str) -> str:
    """What is left is a pure insertion, which every editor can show. It may be empty."""
    if "\n" not in text:
        fit = _before_rest if cursor.rest.strip() else _before_next_line
        text = fit(cursor, text)
    if not text.strip() or _splits_word(text[-1] + cursor.rest[:1]):
        return ""
    return text if cursor.rest[:1].strip() and _WORD.search(cursor.rest) else text.rstrip()


def _before_rest(cursor: Cursor, text: str) -> str:
    rest = cursor.rest.strip()
    is_enclosed = _closing(cursor, cursor.rest) is not None
    if is_enclosed:
        text = text[: _closing(cursor, text)]
    whole = re.compile((r"\b" if _WORD.match(rest) else "") + re.escape(rest))
    # The model has not seen a rest with no words, so it writes one of its own.
    sign = re.compile(re.escape(rest[0])) if rest[0] in "([{" or not _WORD.search(rest) else None
    found = (
        match.start() for pattern in (whole, sign) if pattern for match in pattern.finditer(text)
    )
    ends = (end for end in found if _is_closed(cursor, text[:end], rest[0]))
    text = text[: min(ends, default=None)]
    if is_enclosed and not _is_closed(cursor, text):  # as in `f({|)`, where more lines would follow
        return ""
    for end in range(max(len(text) - len(cursor.rest), 0), len(text)):
        again = text[end:].strip()
        if again and rest.startswith(again) and _is_closed(cursor, text[:end], rest[0]):
            after = rest[len(again) - 1 :]
            if not _splits_word(text[end - 1 : end + 1]) and not _splits_word(after[:2]):
                return text[:end]
    return text


def _before_next_line(cursor: Cursor, text: str) -> str:
    """A closer is left out if a line below has it, or if nothing is open."""
    head, comment = cursor.head, cursor.buffer.comment
    if _is_closed_below(cursor):
        text = text[: _closing(cursor, text)]
    line = head + text
    stray = next((m for m in marks(line, comment) if m.depth < 0), None)
    is_repeated = line[len(head) :].strip() == cursor.next_line.strip().rstrip(CLOSERS)
    if is_repeated and _WORD.search(text):
        return ""
    if not stray or stray.offset < len(head) or not _WORD.search(line[: stray.offset]):
        return text
    depths = [0, *(mark.depth for mark in marks("\n".join(cursor.above(_REACH)), comment))]
    is_needed = depths[-1] > min(depths) or (cursor.row > _REACH and head[-1:] not in CLOSERS)
    if is_needed and not cursor.next_line.lstrip().startswith(stray.text):
        return text
    return text[: stray.offset - len(head)]


def _is_closed_below(cursor: Cursor) -> bool:
    """Whether the lines that hang from this one close what it has opened."""
    head, own = cursor.head, indent_width(cursor.head)
    opened = [*marks(head, cursor.buffer.comment)]
    if not opened or opened[-1].depth <= 0:
        return False
    is_text = len(opened[-1].text) == 3  # a docstring's lines stand as deep as its first

    def hangs(line: str) -> bool:
        is_level = indent_width(line) == own and (is_text or line[own : own + 1] in CLOSERS)
        return not line.strip() or indent_width(line) > own or is_level

    below = itertools.takewhile(hangs, cursor.below(_REACH))
    is_one_line_string = opened[-1].text in ("'", '"') and opened[-1].depth > _before_last(opened)
    return not is_one_line_string and _closing(cursor, "\n".join(["", *below])) is not None


def _before_last(found: list[Mark]) -> int:
    return found[-2].depth if len(found) > 1 else 0


def _closing(cursor: Cursor, after: str) -> int | None:
    """Where that text, put at the cursor, closes what the cursor is in."""
    head, comment = cursor.head, cursor.buffer.comment
    depth = depth_of(head, comment)
    found = (m.offset - len(head) for m in marks(head + after, comment) if m.depth < depth)
    return next((offset for offset in found if offset >= 0), None)


def _is_closed(cursor: Cursor, text: str, closer: str = "") -> bool:
    """Whether it leaves nothing of its own open. In a string, only that closer's kind counts."""
    head, comment = cursor.head, cursor.buffer.comment
    opener = dict(zip(CLOSERS + ">", "([{<", strict=True)).get(closer)
    if opener and text.count(opener) > text.count(closer):
        return False
    return depth_of(head + text, comment) <= depth_of(head, comment)


def _splits_word(pair: str) -> bool:
    return len(_WORD.findall(pair)) == 2
