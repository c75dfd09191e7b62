"""Compares renderings marker by marker, so that `<think>` and `<tool_call>` share no start."""

import os
import re

NAME, CALL_ID, KEY = "zqname", "zqid00001", "zqka"
"""Words that no template has. They are rendered, and stay in what is learnt as placeholders."""

_MARKER = r"<[^<>\s]{2,60}>|\[/?[A-Z][A-Z_ ]+\]"
_ATOM = re.compile(rf"{_MARKER}|[^\W_]+|.", re.DOTALL)


def atoms(text: str) -> list[str]:
    return _ATOM.findall(text)


def first_marker(text: str) -> str:
    """The marker that the text starts with, if it does."""
    found = re.match(_MARKER, text.lstrip())
    return found[0] if found else ""


def has_marker(text: str) -> bool:
    return bool(re.search(_MARKER, text))


def shared_start(*texts: str) -> str:
    return "".join(os.path.commonprefix([atoms(text) for text in texts]))


def shared_end(*texts: str) -> str:
    return "".join(reversed(os.path.commonprefix([atoms(text)[::-1] for text in texts])))


def loosely(text: str) -> str:
    """A pattern for the text, however its white space is written."""
    return r"\s*".join(re.escape(atom) for atom in atoms(text) if not atom.isspace())
