"""Follows a name from the code that was found to the file that defines it."""

from collections.abc import Sequence

from deskmate_tools.search.excerpts import excerpts
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.search.query import names_used
from deskmate_tools.search.searcher import Results, Searcher
from deskmate_tools.search.terms import terms
from deskmate_tools.spans import Budget, Observation, Span


def follow(
    searcher: Searcher, question: str, start: Span, weights: dict[str, float], budget: Budget
) -> tuple[str, Observation] | None:
    """The name in `start` whose line best fits the question, and its definition."""
    asked, scores = set(weights), dict[str, float]()
    for line in start.text.split("\n"):
        for name in names_used(line):
            if name not in question and not line.lstrip().startswith(("#", "//", '"', "*", ":")):
                fit = sum(weights[t] for t in asked.intersection(terms(line)))
                fit += sum(weights[t] for t in asked.intersection(terms(name)))
                scores[name] = max(scores.get(name, 0), fit)
    for name in sorted(filter(scores.get, scores), key=lambda name: -scores[name])[:6]:
        homes = _homes(searcher, name, start.path)
        if len(homes) == 1:
            found = searcher.search(f"`{name}` {question}", 200, within=homes[0])
            hits = [
                h for h in found.hits if name in [*h.chunk.title.split("."), *h.chunk.names.split()]
            ]
            hits.sort(key=lambda hit: name not in hit.chunk.names.split())
            if hits:
                return name, excerpts(searcher, budget, Results(hits[:1], found.weights, [], 0))
    return None


def _homes(searcher: Searcher, name: str, near: str) -> Sequence[str]:
    homes = {path for path, _ in searcher.defining(name) if kind_of(path) == Kind.SOURCE}
    return [near] if near in homes else sorted(homes)
