"""Orders chunks by how well they answer a query."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from deskmate_tools.search.chunks import PROSE, Chunk
from deskmate_tools.search.index import Entry
from deskmate_tools.search.terms import FILLER, terms, words

_TEST_PATH = re.compile(r"(^|/)(tests?|testing|specs?|__tests__)/|(^|/)test_|[._](test|spec)\.")
_HISTORY_PATH = re.compile(
    r"(^|/)(change(s|log)|history|news|releases?)(/|\.(md|rst|txt)$|$)", re.I
)
_ASKS_FOR_TESTS = re.compile(r"\b(tested|(wh(at|ich)|the|any|unit) tests?|tests? (for|of))\b", re.I)
_KIND_OF_THING = re.compile(
    r"\b(?:(?<=which )(?:function|class|method|file|module)|(?<=how )\w+|use[sd]?|defined"
    r"|(?<=by )default|project|code|happens?|works?|explain|show)\b",
    re.IGNORECASE,
)
_ASKS_FOR_HISTORY = re.compile(
    r"\b(changed|changelog|release|(what|which) version|deprecat)", re.IGNORECASE
)
_TYPICAL_LENGTH = 120


@dataclass(frozen=True)
class Hit:
    path: str
    chunk: Chunk
    score: float
    coverage: float
    """The share of the query's weight that the chunk holds."""
    named: bool
    """Whether it defines an identifier that the query spells out."""


def weigh(query: str, frequencies: dict[str, int], chunks: int) -> dict[str, float]:
    """Rare terms count most. Words that only say what kind of thing is wanted count little."""
    weak = set(terms(" ".join(_KIND_OF_THING.findall(query))))
    return {
        term: math.log(1 + (chunks + 1) / (frequency + 0.5)) * (0.3 if term in weak else 1)
        for term, frequency in frequencies.items()
    }


def identifiers(query: str) -> set[str]:
    """The words of a query that are written as code: `a_b`, `aB`, `a()`, `a.b`, or in backticks."""
    marked = re.findall(r"`([^`]+)`|(\w+)\(|(\w+(?:\.\w+)+)", query)
    found = {word for groups in marked for word in words(" ".join(groups))}
    return found | {
        word for word in words(query) if re.search(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]{2}", word)
    }


def rank(query: str, weights: dict[str, float], entries: Iterable[Entry]) -> list[Hit]:
    code = identifiers(query)
    spelt = {word for word in words(query) if word.lower() not in FILLER}
    total = sum(weights.values())
    hits = []
    for entry in entries:
        title, place, body = entry.title.split(), entry.place.split(), entry.body.split()
        counts = Counter(body)
        length = 0.5 + 0.5 * len(body) / _TYPICAL_LENGTH
        score = covered = 0.0
        for term, weight in weights.items():
            strength = counts[term] / length + 2 * (term in title) + 0.7 * (term in place)
            score += weight * 1.8 * strength / (strength + 0.8)
            covered += weight * bool(strength)
        if not covered:
            continue
        # Words that stand together say more than the same words far apart.
        rows = [weights.keys() & row.split() for row in entry.body.split("\n")]
        pairs = (a | b for a, b in itertools.pairwise([*rows, set()]) if a)
        score += 0.6 * max((sum(map(weights.__getitem__, pair)) for pair in pairs), default=0)
        names = set(entry.chunk.names.split())
        for name in spelt & (names | set(entry.chunk.title.split("."))):
            # A plain word may be a name by chance.
            sure = name in code or name != name.lower()
            weight = max((weights.get(term, 0) for term in terms(name)), default=0)
            score += weight * (1.0 if sure else 0.4) * (1 if name in names else 0.6)
        score *= (0.5 + 0.5 * covered / total) * _prior(entry.path, query)
        hits.append(Hit(entry.path, entry.chunk, score, covered / total, bool(names & code)))
    return sorted(hits, key=lambda hit: (-hit.score, hit.path, hit.chunk.line))


def _prior(path: str, query: str) -> float:
    """Tests and change logs repeat the code's words without saying how it works."""
    if _TEST_PATH.search(path):
        return 1.1 if _ASKS_FOR_TESTS.search(query) else 0.55
    if _HISTORY_PATH.search(path) and not _ASKS_FOR_HISTORY.search(query):
        return 0.55
    return 0.85 if path.endswith(PROSE) else 1
