"""Tells an answer that rests on what was read from one that was made up."""

import re

from deskmate.assistant.guided.judging import Finding
from deskmate_tools.search.query import identifiers

_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?!\w)")
_LIST_MARK = re.compile(r"^[ \t#*]*\d+[.)] ", re.MULTILINE)


def unsupported(answer: str, read: str) -> list[str]:
    """The names and numbers in an answer's prose that are nowhere in what the model was given."""
    prose = re.sub(r"```.*?(```|\Z)", "", answer, flags=re.DOTALL)
    prose, read = (re.sub(r"(?<=\d)[,_](?=\d{3})", "", text) for text in (prose, read.lower()))
    prose = re.sub(r"\b(e\.g|i\.e)\.", "", _LIST_MARK.sub("", prose))
    names = {name for name in identifiers(prose) if name.lower() not in read}
    numbers = set(_NUMBER.findall(prose))
    unread = {n for n in numbers if not re.search(rf"(?<!\d){re.escape(n)}(?!\d)", read)}
    return sorted(names | unread)


def not_found(finding: Finding) -> str:
    lacks = ", ".join(f"`{word}`" for word in finding.missing[:4])
    near = [f"`{h.path}:{h.chunk.line}`" for h in finding.results.hits[:3] if h.coverage > 0.33]
    parts = [
        "I could not find that in this workspace.",
        lacks and f"No file mentions {lacks}.",
        f"Closest: {', '.join(near)}." if near else "",
    ]
    return " ".join(filter(None, parts))
