"""Guesses what a reply will copy from its prompt, and has the model check that in one batch.

A guess only saves work: each token is still chosen from the logits that follow the ones before it.
"""

import itertools
import time
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from deskmate.engine.context import Context, Interrupted, shared_length
from deskmate.engine.messages import Speed
from deskmate.engine.sampler import Logits

_SIZES = (2, 4, 8, 12, 16, 24, 32)  # CPU kernels take rows in fours
_FIRST_ODDS = (0.35, 0.6, 0.8, 0.9, 0.96, 0.98)
"""That a copy goes on, after 1, 2, 4, 8, 16 and 32 tokens of it. The reply so far corrects them."""
_WEIGHT_OF_FIRST_ODDS = 8
_LONGEST_MATCH = 2 ** (len(_FIRST_ODDS) - 1)
_STEADY, _NEAR, _LONGEST_CHANGE = 8, 8, 6  # tokens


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
    """Follows a reply along the text that it copies, also across the changes that it makes."""

    def __init__(self, costs: BatchCosts) -> None:
        self._costs = costs
        self._right = [odds * _WEIGHT_OF_FIRST_ODDS for odds in _FIRST_ODDS]
        self._tried = [_WEIGHT_OF_FIRST_ODDS] * len(_FIRST_ODDS)
        self._seen = self._streak = 0
        self._expected: deque[tuple[int, int]] = deque()
        """The tokens that should come next, each with the place that it is copied from."""
        self._parted: tuple[int, int] | None = None
        """Where a steady copy last stopped: in its source, and in the reply."""
        self._changes: dict[int, tuple[list[int], list[int]]] = {}
        """Old and new tokens, by the first old one. A rename makes the same change again."""

    def guess(self, text: list[int], unevaluated: int, most: int) -> list[int]:
        """As many tokens as should give the most for their time, beside the unevaluated ones."""
        self._follow(text)
        if not self._expected or self._streak < _STEADY:
            self._find_source(text)
        ahead = [token for token, _ in itertools.islice(self._expected, most)]
        gains, odds = [1.0], 1.0
        for index in range(len(ahead)):
            kind = _kind(self._streak + index)
            odds *= self._right[kind] / self._tried[kind]
            gains.append(gains[-1] + odds)
        counts = [0, *(n - unevaluated for n in _SIZES if 0 < n - unevaluated <= len(ahead))]
        # Tokens that a grammar forced are evaluated anyway, so only one is charged to the guess.
        owed = self._costs.of(unevaluated) - self._costs.of(1)

        def speed(count: int) -> float:
            return gains[count] / max(self._costs.of(unevaluated + count) - owed, 1e-6)

        return ahead[: max(counts, key=speed)]

    def _follow(self, text: list[int]) -> None:
        for at in range(self._seen, min(len(text), self._seen + len(self._expected))):
            (token, source), kind = self._expected.popleft(), _kind(self._streak)
            self._tried[kind] += 1
            if token != text[at]:
                self._parted = (source, at) if self._streak >= _STEADY else self._parted
                self._expected.clear()
                break
            self._right[kind] += 1
            self._streak += 1
        self._seen = len(text)

    def _find_source(self, text: list[int]) -> None:
        """Where the text's end stood before. Just past a change, a match counts for one more."""
        tokens, lengths = np.array(text), np.zeros(len(text), int)
        ends = np.arange(1, len(text))
        for back in range(1, min(_LONGEST_MATCH, len(text)) + 1):
            ends = ends[ends >= back]
            ends = ends[tokens[ends - back] == tokens[-back]]
            lengths[ends] = back
        source, at = self._parted or (len(text), len(text))
        distance = np.arange(len(text)) - source
        is_near = (distance > 0) & (distance <= _NEAR) & (lengths > 0)
        scores = lengths + is_near
        end = int(np.lexsort((np.abs(distance), -scores))[0])
        if is_near[end]:
            same = min(int(lengths[end]), end - source, len(text) - at)
            if same == end - source:  # an insertion is known by the token after it
                same -= 1
            old, new = text[source : end - same], text[at : len(text) - same]
            if len(old) + len(new) <= _LONGEST_CHANGE:
                self._changes[old[0]] = old, new
        self._streak = int(scores[end])
        self._expected = deque(self._changed(text, end) if self._streak else ())

    def _changed(self, text: list[int], source: int) -> Iterator[tuple[int, int]]:
        while source < len(text):
            old, new = self._changes.get(text[source], ([], []))
            if not old or text[source : source + len(old)] != old:
                old = new = [text[source]]
            yield from ((token, source) for token in new)
            source += len(old)


class Stepper:
    """Evaluates a reply as it is chosen. Close it to take unused guesses out of the cache."""

    def __init__(
        self,
        context: Context,
        costs: BatchCosts,
        interrupted: Interrupted,
        sources: Sequence[int] = (),
    ) -> None:
        """`sources` may be copied too, and are never evaluated."""
        self._context, self._costs, self._interrupted = context, costs, interrupted
        self._sources = list(sources)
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
            if (most := min(most_guesses, min(context.undoable, _SIZES[-1]) - len(batch))) > 0:
                guesses = self._drafter.guess(
                    self._sources + context.tokens + batch, len(batch), most
                )
            started = time.perf_counter()
            self._rows = context.evaluate(batch + guesses, self._interrupted, len(guesses) + 1)
            self._costs.note(len(batch + guesses), time.perf_counter() - started)
            self._guessed = guesses
        logits: Logits = self._rows[0]
        return logits

    def close(self) -> None:
        if self._guessed:
            self._context.drop(len(self._guessed))
            self._guessed = []


def _kind(matched: int) -> int:
    return min(matched, _LONGEST_MATCH).bit_length() - 1
