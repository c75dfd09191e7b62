"""Reads a query: a few words, a question, or a whole bug report."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import Self

from deskmate_tools.search.kinds import Kind
from deskmate_tools.search.terms import FILLER, query_terms, terms, words
from deskmate_tools.traces import read_trace

_LONGEST = 20_000
_TITLE = 3  # a report's first line counts this many times
_ASKS_FOR = {
    Kind.TEST: re.compile(
        r"\b(tested|(wh(at|ich)|the|any|unit) tests?|tests? (for|of|that))\b|^tests?\b", re.I
    ),
    Kind.HISTORY: re.compile(r"\b(changed|changelog|release|(what|which) version|deprecat)", re.I),
    Kind.DOCS: re.compile(r"\b(documented|docs|documentation|readme|guide|tutorial)\b", re.I),
}
_KIND_OF_THING = re.compile(
    r"\b(?:(?<=which )(?:function|class|method|file|module)|(?<=how )\w+|use[sd]?|defined|tested"
    r"|documented|(?<=by )default|project|code|happens?|works?|explain|show)\b",
    re.IGNORECASE,
)
# Where something was seen, and not what: links, a form's own comments, a traceback's folders.
_INCIDENTAL = re.compile(r'https?://\S+|<!--[^>]*-->|File "[^"\n]*[/\\]|", line \d+')
_PATH = re.compile(r"(?<![\w.-])[\w.-]{1,80}(?:[/\\][\w.-]{1,80}){0,20}")


@dataclass(frozen=True)
class Query:
    text: str
    emphasis: dict[str, float]
    """Of each term. Words that only say what kind of thing is wanted count little."""
    title: list[str]
    """The terms of a report's first line."""
    names: dict[str, float]
    """Words as they were spelt, by how surely each is meant as an identifier."""
    paths: list[str]
    """What may be the end of a path or of a dotted module."""
    frames: list[str]
    """A traceback's files, the innermost first."""
    wants: Kind | None
    is_report: bool

    @classmethod
    def read(cls, text: str) -> Self:
        text = text.strip()[:_LONGEST]
        title, _, rest = text.partition("\n")
        said = _INCIDENTAL.sub(" ", text)
        counts, in_title = Counter(terms(said)), set(terms(title))
        wanted = query_terms(f"{title} {said}")
        is_one_question = text.endswith("?") and not rest
        is_report = len(wanted) > (60 if is_one_question else 25) or len(rest.split()) > 12
        weak = set(terms(" ".join(_KIND_OF_THING.findall(text))))
        emphasis = {term: 0.3 if term in weak else 1 for term in wanted}
        if is_report:  # there, what is said often or in the title counts for more
            for term in emphasis:
                base = _TITLE if term in in_title else 1
                emphasis[term] *= base + math.log(counts[term] or 1) / 2
        code, titled = identifiers(text), set(words(title)) if is_report else ()
        names = {
            word: (1 if word in code else 0.7 if word != word.lower() else 0.25)
            * (_TITLE if word in titled else 1)
            for word in words(text)
            if word in code or (word.lower() not in FILLER and len(word) > 2)
        }
        frames = [frame.path for frame in read_trace(text).frames]
        paths = [p.strip(".") for p in _PATH.findall(text) if re.search(r"\w[./\\]\w", p)]
        # In a report, "the tests" and "the docs" are far more often evidence than what is sought.
        wants = (kind for kind, asks in _ASKS_FOR.items() if not is_report and asks.search(text))
        return cls(
            text,
            emphasis,
            query_terms(title) if is_report else [],
            names,
            list(dict.fromkeys(paths)),
            frames,
            next(wants, None),
            is_report,
        )


def identifiers(text: str) -> set[str]:
    """The words that are written as code: `a_b`, `aB`, `a()`, `a.b`, or in backticks."""
    marked = re.findall(r"`([^`\n]+)`|\b(\w+)\(|\b(\w+(?:\.\w+)+)", text)
    found = {word for groups in marked for word in words(" ".join(groups))}
    return found | {
        word for word in words(text) if re.search(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]{2}", word)
    }


def names_used(code: str) -> list[str]:
    """What the code calls, and the classes and constants that it mentions, with repeats."""
    found = re.findall(r"\b([A-Za-z_]\w+)\(|\b([A-Z]\w+)\b", code)
    return [called or mentioned for called, mentioned in found]
