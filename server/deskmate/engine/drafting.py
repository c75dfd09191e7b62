"""Guesses what a reply will copy from its prompt, and has the model check that in one batch.

A guess only saves work: each token is still chosen from the logits that follow the ones before it.
"""

import time
from collections import deque
from collections.abc import Sequence

import numpy as np

from deskmate.engine.context import Context, Interrupted, shared_length
from deskmate.engine.messages import Speed
from deskmate.engine.sampler import Logits

_SIZES = (2, 4, 8, 12, 16, 24, 32)  # CPU kernels take rows in fours
_FIRST_ODDS = (0.35, 0.6, 0.8, 0.9, 0.96, 0.98)
"""That a copy goes on, after 1, 2, 4, 8, 16 and 32 tokens of it. The reply so far corrects them."""
_WEIGHT_OF_FIRST_ODDS = 8
_LONGEST_MATCH = 2 ** (len(_FIRST_ODDS) - 1)


class BatchCosts:
    """Seconds for a batch of each size on this machine: estimated at first, then as timed."""

    def __init__(self, speed: Speed) -> None:
        self._speed = speed
        self._timed: dict[int, deque[float]] = {}

    def note(self, size: int, seconds: float) -> None:
        self._timed.setdefault(size, deque(maxlen=3)).append(seconds)

    def of(self, size: int) -> float:
        estimate = 1 / self._speed.output + (size - 1) / self._speed.prompt
        # One slow batch must not rule its size out for good, so the estimate has a say at first.
        timed = [estimate, *self._timed.get(size, ())][-3:]
        return min(timed)


class Drafter:
    def __init__(self, costs: BatchCosts) -> None:
        self._costs = costs
        self._right = [odds * _WEIGHT_OF_FIRST_ODDS for odds in _FIRST_ODDS]
        self._tried = [_WEIGHT_OF_FIRST_ODDS] * len(_FIRST_ODDS)
        self._text = np.zeros(0, np.int32)
        self._source = self._matched = 0
        """Where the text's end stood before, and for how many tokens the two agree."""

    def guess(self, text: Sequence[int], unevaluated: int, most: int) -> list[int]:
        """As many tokens as should give the most for their time, beside the unevaluated ones."""
        self._learn(text)
        ahead = list(text[self._source : self._source + most]) if self._matched else []
        gains, odds = [1.0], 1.0
        for index in range(len(ahead)):
            kind = _kind(self._matched + index)
            odds *= self._right[kind] / self._tried[kind]
            gains.append(gains[-1] + odds)
        counts = [0, *(n - unevaluated for n in _SIZES if 0 < n - unevaluated <= len(ahead))]
        # Tokens that a grammar forced are evaluated anyway, so only one is charged to the guess.
        owed = self._costs.of(unevaluated) - self._costs.of(1)
        return ahead[
            : max(
                counts, key=lambda n: gains[n] / max(self._costs.of(unevaluated + n) - owed, 1e-6)
            )
        ]

    def _learn(self, text: Sequence[int]) -> None:
        for token in text[len(self._text) :] if self._matched else ():
            kind = _kind(self._matched)
            self._tried[kind] += 1
            if text[self._source] != token:
                break
            self._right[kind] += 1
            self._source, self._matched = self._source + 1, self._matched + 1
        expected = self._source or len(text)
        self._text = np.array(text, np.int32)
        ends, self._matched = np.arange(1, len(text)), 0
        while self._matched < min(_LONGEST_MATCH, len(text)):
            back = self._matched + 1
            longer = ends[ends >= back]
            longer = longer[self._text[longer - back] == self._text[-back]]
            if not longer.size:
                break
            ends, self._matched = longer, back
        if self._matched:
            self._source = int(ends[np.abs(ends - expected).argmin()])


class Stepper:
    """Evaluates a reply as it is chosen. Close it to take unused guesses out of the cache."""

    def __init__(self, context: Context, costs: BatchCosts, interrupted: Interrupted) -> None:
        self._context, self._costs, self._interrupted = context, costs, interrupted
        self._drafter = Drafter(costs)
        self._guessed: list[int] = []
        self._rows: Logits = np.zeros(0, np.float32)

    def advance(self, tokens: Sequence[int], most_guesses: int) -> Logits:
        """The logits after these tokens."""
        context = self._context
        if right := shared_length(tokens, self._guessed):
            self._guessed, self._rows = self._guessed[right:], self._rows[right:]
        for start in range(right, len(tokens), context.batch):
            self.close()
            batch = list(tokens[start : start + context.batch])
            guesses = []
            if most_guesses and context.can_rewind and len(batch) < _SIZES[-1]:
                most = min(most_guesses, _SIZES[-1])
                guesses = self._drafter.guess(context.tokens + batch, len(batch), most)
            started = time.perf_counter()
            self._rows = context.evaluate(batch + guesses, self._interrupted, len(guesses) + 1)
            self._costs.note(len(batch + guesses), time.perf_counter() - started)
            self._guessed = guesses
        logits: Logits = self._rows[0]
        return logits

    def close(self) -> None:
        if self._guessed:
            self._context.keep(len(self._context.tokens) - len(self._guessed))
            self._guessed = []


def _kind(matched: int) -> int:
    return min(matched, _LONGEST_MATCH).bit_length() - 1
