"""Keeps the excerpts that were found while a question was typed, since the model has read them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from deskmate_tools.search.excerpts import by_hit, joined
from deskmate_tools.search.ranking import Hit
from deskmate_tools.search.searcher import Results, Searcher
from deskmate_tools.search.terms import terms
from deskmate_tools.spans import Budget, Observation

Block = tuple[Hit, Observation]

_STILL_NEAR = 6  # places in the ranking
_ALWAYS_SHOWN, _OVERDRAFT = 2, 1.25
_COST_OF_A_STRAY = 0.5  # of its length, against what a useful excerpt saves


@dataclass
class EarlyExcerpts:
    """A prompt is evaluated again from its first difference, so their order and text stay."""

    is_typing: bool = False
    _blocks: list[Block] = field(default_factory=list)

    def excerpts(self, searcher: Searcher, budget: Budget, results: Results) -> Observation:
        """The best match is last, where a small model attends most.

        While the user types it is first, since it is the likeliest to stay.
        """
        wanted, kept = (
            by_hit(searcher, budget, results),
            self._worth_keeping(searcher, budget, results),
        )

        def lacking(blocks: list[Block]) -> list[Block]:
            return [
                b for b in blocks if not _is_covered(b[1], [shown for _, shown in kept], results)
            ]

        def size(blocks: list[Block]) -> int:
            return sum(budget.count(shown.text) for _, shown in blocks)

        while kept and size(kept + lacking(wanted[:_ALWAYS_SHOWN])) > budget.tokens * _OVERDRAFT:
            kept.pop()  # the last is the least likely to have been read
        added = lacking(wanted[:_ALWAYS_SHOWN])
        for block in lacking(wanted[_ALWAYS_SHOWN:]):
            added += [block] if not kept or size([*kept, *added, block]) <= budget.tokens else []
        self._blocks = [*kept, *(added if self.is_typing else reversed(added))]
        return joined([shown for _, shown in self._blocks])

    def _worth_keeping(self, searcher: Searcher, budget: Budget, results: Results) -> list[Block]:
        gains = [0.0]
        for hit, block in self._blocks:
            if searcher.workspace.current(block.spans) != list(block.spans):
                break
            worth = 1 if _is_near(hit, results) else -_COST_OF_A_STRAY
            gains.append(gains[-1] + worth * budget.count(block.text))
        return self._blocks[: gains.index(max(gains))]


def _is_near(hit: Hit, results: Results) -> bool:
    return any((hit.path, hit.chunk) == (h.path, h.chunk) for h in results.hits[:_STILL_NEAR])


def _is_covered(block: Observation, kept: Sequence[Observation], results: Results) -> bool:
    """Most of its lines have been read, and among those are all the query's words that it has."""
    read = {(s.path, *row) for each in kept for s in each.spans for row in s.numbered()}
    rows = {(span.path, *row) for span in block.spans for row in span.numbered()}

    def held(some: set[tuple[str, int, str]]) -> set[str]:
        return results.weights.keys() & terms(" ".join(text for _, _, text in some))

    has_values = all(
        (span.path, *span.numbered()[-1]) in read
        for span in block.spans[1:]
        if span.path != block.spans[0].path
    )
    return 3 * len(rows & read) >= 2 * len(rows) and held(rows & read) == held(rows) and has_values
