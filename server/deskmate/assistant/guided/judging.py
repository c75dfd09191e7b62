"""Searches, judges how good the results are, and tries again where they are weak."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from deskmate.assistant.guided.wording.language import language_hint
from deskmate_tools.search.query import identifiers
from deskmate_tools.search.searcher import Results, Searcher
from deskmate_tools.search.terms import terms, words

_ENOUGH, _A_LEAD = 0.55, 0.38  # of the question's weight, in one chunk
_CLOSE_IN_MEANING = 0.45


class Verdict(Enum):
    ENOUGH = auto()
    DOUBTFUL = auto()
    NO_LEAD = auto()


@dataclass(frozen=True)
class Finding:
    queries: list[str]
    results: Results
    verdict: Verdict
    missing: list[str]
    """The names in the question that no file has. Everyday words are not among them."""


def look_for(searcher: Searcher, question: str) -> Finding:
    queries, results = [question], searcher.search(question)
    if wider := _respelt(searcher, question, results):
        queries, results = [question, wider], searcher.search(wider)
    names = [] if searcher.shortfall else _names_in(queries[-1])
    missing = [name for name in names if set(terms(name)[:1]) & set(results.unknown)]
    return Finding(queries, results, _judge(results, missing), missing)


def _judge(results: Results, missing: list[str]) -> Verdict:
    coverage, is_named = _coverage(results), any(hit.named for hit in results.hits)
    if (is_named or coverage >= _ENOUGH) and not missing:
        return Verdict.ENOUGH
    is_close = any(hit.similarity >= _CLOSE_IN_MEANING for hit in results.hits[:5])
    has_lead = is_named or is_close or coverage >= _A_LEAD or not results.unknown
    return Verdict.DOUBTFUL if has_lead and results.hits else Verdict.NO_LEAD


def _names_in(question: str) -> list[str]:
    """Words that are written as code, or in English with a capital inside a sentence."""
    code, is_english = identifiers(question), not language_hint(question)
    proper = re.findall(r"(?<=[\w,] )[A-Z]\w+", question) if is_english else []
    return [word for word in dict.fromkeys(words(question)) if word in code or word in proper]


def _coverage(results: Results) -> float:
    return max((hit.coverage for hit in results.hits[:5]), default=0)


def _respelt(searcher: Searcher, question: str, results: Results) -> str | None:
    """Widens: a word that the workspace lacks may be a slip, or another spelling."""
    wider = question
    for word in dict.fromkeys(words(question) if 0 < len(results.unknown) <= 6 else ()):
        whole = "".join(terms(word)[:1])
        is_a_name = word[1:] != word[1:].lower()  # GraphQL is no slip for `graph`
        if whole in results.unknown and not is_a_name and (near := searcher.spelt_like(whole)):
            wider = re.sub(rf"\b{word}\b", near[0], wider)
    return wider if wider != question else None
