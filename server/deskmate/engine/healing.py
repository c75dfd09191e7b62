"""Chooses a completion's tokens, and says how likely each is."""

import bisect
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deskmate.engine.sampler import Logits

_FURTHEST_BACK, _MOST_RIVALS = 3, 6  # tokens
_RIVAL = 0.2  # of the likeliest token's odds


class _Way(NamedTuple):
    """So many typed tokens stay, and one token spells the others."""

    kept: int
    token: int
    likelihood: float
    mass: float
    """Of all tokens that would spell them."""


def _mass(ways: Sequence[_Way]) -> float:
    return sum(way.mass for way in ways)


class Chooser:
    def __init__(self, pieces: Sequence[bytes]) -> None:
        self._pieces = pieces
        self._order = np.array(sorted(range(len(pieces)), key=pieces.__getitem__))
        self._sorted = [pieces[token] for token in self._order]
        self._ends_line = np.array([b"\n" in piece for piece in pieces])
        self._line_ends: dict[bytes, list[int]] = defaultdict(list)
        for token, piece in enumerate(pieces):
            if b"\n" in piece:
                self._line_ends[piece.partition(b"\n")[0]].append(token)

    def unsure_end(self, typed: Sequence[int]) -> int:
        """How many of the last tokens may yet become one. ` ret` and `ur` may be ` return`."""
        counts = range(1, min(_FURTHEST_BACK, len(typed)) + 1)
        return max((n for n in counts if self._starting(self._spelt(typed[-n:])).size), default=0)

    def heal(
        self, end: Sequence[int], rows: Logits, *, needs_text: bool
    ) -> tuple[list[int], bytes, float]:
        """The likeliest tokens that spell `end`, what they add to it, and their share of all such.

        `rows` are the logits before each token of `end`. `needs_text` rules out a blank line.
        """
        ways, so_far = list[_Way](), 1.0
        for kept, row in enumerate(rows):
            odds, tokens = _odds(row), self._starting(self._spelt(end[kept:]))
            if tokens.size:
                wanted = np.zeros_like(odds)
                wanted[tokens] = odds[tokens] * ~(self._ends_line[tokens] & needs_text)
                token, chance = self._likeliest(wanted, tokens)
                ways.append(_Way(kept, token, so_far * chance, so_far * float(odds[tokens].sum())))
            so_far *= float(odds[end[kept]])
        # As in plain decoding, a token is weighed against all that could follow its rival.
        way = next(w for n, w in enumerate(ways) if w.likelihood >= _mass(ways[n + 1 :]))
        added = self._pieces[way.token][len(self._spelt(end[way.kept :])) :]
        share = min(way.likelihood / (_mass(ways) or 1), 1)
        return [*end[: way.kept], way.token], added, share

    def choose(self, logits: Logits) -> tuple[int, float]:
        odds = _odds(logits)
        return self._likeliest(odds, np.flatnonzero(odds >= _RIVAL * odds.max()))

    def _likeliest(self, odds: Logits, tokens: NDArray[np.int64]) -> tuple[int, float]:
        """Several tokens that end the line may together outweigh one that goes on."""
        best = tokens[np.argsort(-odds[tokens])[:_MOST_RIVALS]]
        rivals = ((int(token), self._with_its_likes(odds, token)) for token in best)
        return max(rivals, key=lambda rival: rival[1])

    def _with_its_likes(self, odds: Logits, token: int) -> float:
        """A line ends the same way, however many blank ones follow in the token."""
        text, ends_line, _ = self._pieces[token].partition(b"\n")
        return float(odds[self._line_ends[text]].sum() if ends_line else odds[token])

    def _spelt(self, tokens: Sequence[int]) -> bytes:
        return b"".join(self._pieces[token] for token in tokens)

    def _starting(self, text: bytes) -> NDArray[np.int64]:
        first = bisect.bisect_left(self._sorted, text)
        last = bisect.bisect_right(self._sorted, text, first, key=lambda piece: piece[: len(text)])
        return self._order[first:last]


def _odds(logits: Logits) -> Logits:
    weights: Logits = np.exp(logits - logits.max())
    weights /= weights.sum()
    return weights
