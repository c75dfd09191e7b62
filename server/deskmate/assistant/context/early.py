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
_ALWAYS_SHOWN = 2
_COST_OF_A_STRAY = 0.5  # of its length, against what a useful excerpt saves


@dataclass
class EarlyExcerpts:
    """A prompt is evaluated again from its first difference, so their order and text stay."""

    _blocks: list[Block] = field(default_factory=list)

    def excerpts(self, searcher: Searcher, budget: Budget, results: Results) -> Observation:
        """With nothing kept, the best match is last, where a small model attends most."""
        kept = self._worth_keeping(searcher, budget, results)
        left = budget.tokens - sum(
            budget.count(b.text) for hit, b in kept if _is_near(hit, results)
        )
        added: list[Block] = []
        for place, (hit, block) in enumerate(by_hit(searcher, budget, results)):
            if not _is_covered(block, [shown for _, shown in kept], results):
                left -= budget.count(block.text)
                added += [(hit, block)] if not kept or left >= 0 or place < _ALWAYS_SHOWN else []
        self._blocks = [*kept, *reversed(added)]
        return joined([block for _, block in self._blocks])

    def _worth_keeping(self, searcher: Searcher, budget: Budget, results: Results) -> list[Block]:
        blocks, gains, size = self._blocks, [0.0], 0
        for hit, block in blocks:
            size += (tokens := budget.count(block.text))
            is_current = searcher.workspace.current(block.spans) == list(block.spans)
            if not is_current or size > budget.tokens * 3 // 2:
                break
            gains.append(gains[-1] + tokens * (1 if _is_near(hit, results) else -_COST_OF_A_STRAY))
        return blocks[: gains.index(max(gains))]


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
