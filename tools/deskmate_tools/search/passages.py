"""How well one chunk's own words match a query."""

import itertools
from collections import Counter
from dataclasses import dataclass

from deskmate_tools.search.entries import Entry
from deskmate_tools.search.query import Query
from deskmate_tools.search.terms import terms

_TYPICAL_LENGTH = 120
_PHRASE = 4  # terms


@dataclass(frozen=True)
class Match:
    score: float
    """BM25, with more for words that stand together and for a name that the query spells."""
    coverage: float
    """The share of the query's weight that the chunk holds."""
    quoted: float
    """The weight of the words that it has in the query's own order, as in an error message."""
    named: bool
    """Whether it defines an identifier that the query spells out."""


class Matcher:
    def __init__(self, query: Query, weights: dict[str, float]) -> None:
        self._names, self._weights, self._total = query.names, weights, sum(weights.values())
        self._phrases = _phrases(terms(query.text))

    def match(self, entry: Entry) -> Match:
        weights = self._weights
        title, place, body = entry.title.split(), entry.place.split(), entry.body.split()
        counts = Counter(body)
        length = 0.5 + 0.5 * len(body) / _TYPICAL_LENGTH
        score = covered = 0.0
        for term in weights.keys() & {*counts, *title, *place}:
            strength = counts[term] / length
            if term in title:
                strength += 2
            if term in place:
                strength += 0.7
            score += weights[term] * 1.8 * strength / (strength + 0.8)
            covered += weights[term]
        if not covered:
            return Match(0, 0, 0, False)
        rows = [weights.keys() & row.split() for row in entry.body.split("\n")]
        pairs = (a | b for a, b in itertools.pairwise([*rows, set()]) if a)
        score += 0.6 * max((sum(map(weights.__getitem__, pair)) for pair in pairs), default=0)
        defined = set(entry.chunk.names.split())
        for name in self._names.keys() & (defined | set(entry.chunk.title.split("."))):
            weight = max((weights.get(term, 0) for term in terms(name)), default=0)
            sure = self._names[name] > 0.5  # a plain word may be a name by chance
            score += weight * (1.0 if sure else 0.4) * (1 if name in defined else 0.6)
        quoted = {term for phrase in self._phrases & _phrases(body) for term in phrase}
        return Match(
            score * (0.5 + 0.5 * covered / self._total),
            covered / self._total,
            sum(weights.get(term, 0) for term in quoted),
            any(self._names.get(name, 0) >= 1 for name in defined),
        )


def _phrases(sequence: list[str]) -> set[tuple[str, ...]]:
    return set(zip(*(sequence[start:] for start in range(_PHRASE)), strict=False))
