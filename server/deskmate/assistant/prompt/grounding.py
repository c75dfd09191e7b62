"""Finds what an answer quotes, and nothing that the model read has."""

import re

from deskmate.assistant.turn.events import EventLog
from deskmate.assistant.turn.folds import answer_of

BLOCK = re.compile(r"```[^\n]*\n(.*?)(?:```|\Z)", re.DOTALL)

_QUOTED_NAME = re.compile(r"`([\w$./-]+)(?:\([^`\n]*\))?`")
_LANGUAGE_WORDS = frozenset(
    """none null nil true false undefined self this str int float bool bytes list dict set tuple
    string number boolean object""".split()  # noqa: SIM905
)
_MOST_NAMED = 5


def warn_of_quotes(read: str, log: EventLog) -> None:
    if names := unread_names(answer_of(log), read):
        log.notice(f"Not in what was read, so check: {', '.join(names[:_MOST_NAMED])}.")
    warn_of_blocks(read, log)


def warn_of_blocks(read: str, log: EventLog) -> None:
    if has_unread_block(answer_of(log), read):
        log.notice(
            "A block of code in this answer is the model's own, and in no file that it read."
        )


def unread_names(answer: str, read: str) -> list[str]:
    """Those in backticks. A dotted one may be put together from names that were read."""
    known = {*re.findall(r"[\w$]+", read.lower()), *_LANGUAGE_WORDS}
    quoted = dict.fromkeys(_QUOTED_NAME.findall(BLOCK.sub("", answer)))
    names = (name for name in quoted if not name[0].isdigit())
    return [name for name in names if not known.issuperset(re.findall(r"[\w$]+", name.lower()))]


def has_unread_block(answer: str, read: str) -> bool:
    """One of which over a third of the lines are nowhere, whatever their white space."""
    text = "".join(read.split())
    for block in BLOCK.findall(answer):
        lines = ["".join(line.split()) for line in block.split("\n") if re.search(r"\w", line)]
        if 3 * sum(line not in text for line in lines) > len(lines):
            return True
    return False
