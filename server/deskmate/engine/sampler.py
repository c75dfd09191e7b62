"""Chooses a token from logits."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from deskmate.engine.messages import Sampling

Logits = NDArray[np.float32]
Mask = NDArray[np.bool_]

_NEGLIGIBLE = 20  # this far below the best logit, a token's odds are two in a billion


class Sampler:
    def __init__(self, sampling: Sampling) -> None:
        self._sampling = sampling
        self._random = np.random.default_rng(sampling.seed)
        self._chosen: Counter[int] = Counter()

    def choose(self, logits: Logits, allowed: Mask | None = None) -> int:
        sampling = self._sampling
        scores = logits.copy() if allowed is None else np.where(allowed, logits, -np.inf)
        if sampling.frequency_penalty or sampling.presence_penalty:
            for token, count in self._chosen.items():
                scores[token] -= count * sampling.frequency_penalty + sampling.presence_penalty
        token = self._draw(scores) if sampling.temperature else int(scores.argmax())
        self._chosen[token] += 1
        return token

    def _draw(self, scores: Logits) -> int:
        sampling = self._sampling
        scaled = (scores - scores.max()) / sampling.temperature
        least = np.log(sampling.min_p) / sampling.temperature if sampling.min_p else -_NEGLIGIBLE
        likely = np.flatnonzero(scaled >= max(least, -_NEGLIGIBLE))
        if 0 < sampling.top_k < len(likely):
            likely = likely[np.argpartition(-scaled[likely], sampling.top_k)[: sampling.top_k]]
        likely = likely[np.argsort(-scaled[likely], kind="stable")]
        cumulative = np.cumsum(np.exp(scaled[likely], dtype=np.float64))
        last = np.searchsorted(cumulative, sampling.top_p * cumulative[-1])
        return int(likely[np.searchsorted(cumulative, self._random.random() * cumulative[last])])
