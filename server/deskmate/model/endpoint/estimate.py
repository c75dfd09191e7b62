"""Token counts for a model whose vocabulary we do not have."""

import re

# A token each: a few letters, a digit, a sign, a line break or a stretch of indentation.
_SMALL_PIECE = re.compile(r" ?(?:[A-Z]?[a-z]{1,4}|[A-Z]{1,2}|[!-/:-@\[-`{-~])|[ ]{1,8}|[\x00-\x7f]")
_LARGE_PIECE = re.compile(r"[^\W_]+")


def at_most(text: str) -> int:
    """On the safe side. Outside ASCII, a poor vocabulary spends a token on each byte."""
    data = text.encode(errors="replace")
    return _SMALL_PIECE.subn("", text)[1] + len(data) - len(text.encode("ascii", "ignore"))


def at_least(text: str) -> int:
    """No vocabulary takes less than about a token a word."""
    return _LARGE_PIECE.subn("", text)[1]
