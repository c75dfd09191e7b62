"""Searches, judges whether the results suffice, and tries again where they do not."""

import contextlib
import re
from dataclasses import dataclass, replace
from enum import Enum, auto

from deskmate.assistant.guided.wording.intent import Intent
from deskmate_tools.errors import ToolError
from deskmate_tools.search.query import identifiers
from deskmate_tools.search.searcher import Results, Searcher
from deskmate_tools.search.terms import FILLER, terms, words

_ENOUGH, _TOO_LITTLE = 0.55, 0.44  # of the question's weight, in one chunk
_MUCH_UNKNOWN = 0.3
_CLOSE_IN_MEANING = 0.35
_MOST_FILES_TO_READ = 200


class Verdict(Enum):
    ENOUGH = auto()
    DOUBTFUL = auto()
    ABSENT = auto()


@dataclass(frozen=True)
class Finding:
    queries: list[str]
    results: Results
    verdict: Verdict
    missing: list[str]
    """The question's words that the workspace does not hold."""

    @property
    def has_a_lead(self) -> bool:
        """Everyday words may be missing from a file that holds the answer, but a name is not."""
        return bool(self.results.hits) and not _has_a_name(self.queries[-1], self.missing)


def look_for(searcher: Searcher, question: str) -> Finding:
    queries, results = [question], searcher.search(question)
    if wider := _respelt(searcher, question, results):
        queries, results = [question, wider], searcher.search(wider)
    if _coverage(results) < _ENOUGH and (home := _home(searcher, question)):
        narrow = searcher.search(queries[-1], 3, within=home)
        hits = {(h.path, h.chunk.line): h for h in [*narrow.hits, *results.hits]}
        results = replace(results, hits=sorted(hits.values(), key=lambda hit: -hit.score))
    said = list(dict.fromkeys(words(queries[-1])))
    missing = [word for word in said if set(terms(word)[:1]) & set(results.unknown)]
    asked = Intent(queries[-1]).support_asked_of(project_name(searcher))
    if asked and _lacks(searcher, asked, missing):
        return Finding(queries, results, Verdict.ABSENT, [asked])
    return Finding(queries, results, _judge(queries[-1], results, missing), missing)


def project_name(searcher: Searcher) -> str:
    return re.split(r"-\d", searcher.workspace.root.name)[0]


def _lacks(searcher: Searcher, name: str, missing: list[str]) -> bool:
    """Asked whether HTTP/2 is supported, a small model that is shown any HTTP says yes."""
    word, _, version = name.replace("-", "/").partition("/")
    if not version:
        return word in missing
    spelling = re.compile(rf"{word}[\W_v]{{0,2}}{version.replace('.', '[._]')}(?!\d)", re.I)
    paths = searcher.holding("".join(terms(word)[:1]))
    for path in paths[:_MOST_FILES_TO_READ]:
        with contextlib.suppress(ToolError):  # gone since it was indexed
            if any(map(spelling.search, searcher.workspace.lines(path))):
                return False
    return len(paths) <= _MOST_FILES_TO_READ


def _judge(question: str, results: Results, missing: list[str]) -> Verdict:
    coverage, code = _coverage(results), identifiers(question)
    if not question.isascii() and not code:  # its words may just be in another language
        return Verdict.ENOUGH if coverage >= _ENOUGH else Verdict.DOUBTFUL
    lacks_a_name = _has_a_name(question, missing)
    if any(hit.named for hit in results.hits) and not lacks_a_name:
        return Verdict.ENOUGH
    unknown = sum(results.weights[term] for term in results.unknown)
    lacks_words = coverage < _TOO_LITTLE and unknown >= _MUCH_UNKNOWN * sum(
        results.weights.values()
    )
    # A small workspace lacks most words, so there their absence says little.
    is_paraphrase = any(hit.similarity >= _CLOSE_IN_MEANING for hit in results.hits[:5]) or (
        results.chunks < 200 and coverage > 0.2
    )
    if (
        not results.hits
        or (lacks_a_name and coverage < _ENOUGH)
        or (lacks_words and not is_paraphrase)
    ):
        return Verdict.ABSENT
    return Verdict.ENOUGH if coverage >= _ENOUGH and not lacks_a_name else Verdict.DOUBTFUL


def _has_a_name(question: str, missing: list[str]) -> bool:
    code, first = identifiers(question), "".join(words(question)[:1])
    return any(word in code or (word != word.lower() and word != first) for word in missing)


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


def _home(searcher: Searcher, question: str) -> str | None:
    """Narrows: the one file that defines a name in the question."""
    for word in words(question)[1:40]:
        if word != word.lower() or word in identifiers(question):
            homes = {path for path, _ in searcher.defining(word)}
            if len(homes) == 1 and word.lower() not in FILLER:
                return homes.pop()
    return None
