"""Takes out of a suggestion what the text after the cursor already has."""

import re

from deskmate.completion.brackets import CLOSERS, depth_of, marks
from deskmate.completion.cursor import Cursor

_ABOVE = 60
_WORD = re.compile(r"\w")


def trimmed(cursor: Cursor, text: str) -> str:
    """What is left is a pure insertion, which every editor can show. It may be empty."""
    if "\n" not in text:
        fit = _before_rest if cursor.rest.strip() else _before_next_line
        text = fit(cursor, text)
    if not text.strip():
        return ""
    return text if cursor.rest[:1].strip() and _WORD.search(cursor.rest) else text.rstrip()


def _before_rest(cursor: Cursor, text: str) -> str:
    head, rest, comment = cursor.head, cursor.rest, cursor.buffer.comment
    depth = depth_of(head, comment)

    def closing(after: str) -> int | None:
        """Where it closes what the cursor is in."""
        found = (m.offset - len(head) for m in marks(head + after, comment) if m.depth < depth)
        return next((offset for offset in found if offset >= 0), None)

    def is_closed(end: int) -> bool:
        return depth_of(head + text[:end], comment) <= depth

    is_enclosed = closing(rest) is not None
    if _WORD.search(rest) and (at := text.find(rest.strip())) >= 0 and is_closed(at):
        text = text[:at]
    elif is_enclosed and (closed := closing(text)) is not None:
        text = text[:closed]
    if is_enclosed and not is_closed(len(text)):  # as in `f({|)`, where more lines would follow
        return ""
    for end in range(max(len(text) - len(rest), 0), len(text)):
        again = text[end:].strip()
        if again and rest.lstrip().startswith(again) and is_closed(end):
            after = rest.lstrip()[len(again) - 1 :]
            if not _splits_word(text[end - 1 : end + 1]) and not _splits_word(after[:2]):
                return text[:end]
    return text


def _before_next_line(cursor: Cursor, text: str) -> str:
    """A closer for an earlier line is left out if the next line has it, or if nothing is open."""
    head, comment = cursor.head, cursor.buffer.comment
    line = head + text
    stray = next((m for m in marks(line, comment) if m.depth < 0), None)
    if not stray or stray.offset < len(head) or not _WORD.search(line[: stray.offset]):
        return text
    depths = [0, *(mark.depth for mark in marks("\n".join(cursor.above(_ABOVE)), comment))]
    is_needed = depths[-1] > min(depths) or (cursor.row > _ABOVE and head[-1:] not in CLOSERS)
    if is_needed and not cursor.next_line.lstrip().startswith(stray.text):
        return text
    return text[: stray.offset - len(head)]


def _splits_word(pair: str) -> bool:
    return len(_WORD.findall(pair)) == 2
