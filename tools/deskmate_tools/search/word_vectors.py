"""A text's meaning as the sum of its words' vectors: rough, but it needs no index."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import Stemmer
from numpy.typing import NDArray

from deskmate_tools.search.terms import FILLER

_EVERYWHERE = {*FILLER, "self"}


@dataclass(frozen=True)
class WordVectors:
    rows: dict[str, int]
    """By the terms of the keyword index."""
    table: NDArray[np.float16]

    @classmethod
    def of(cls, words: Sequence[str], table: NDArray[np.float16]) -> Self:
        """From a model's table of tokens, in which the commoner words come first."""
        stems = Stemmer.Stemmer("english").stemWords(words)
        pairs = reversed(list(enumerate(zip(words, stems, strict=True))))
        rows = {
            stem: row for row, (word, stem) in pairs if word.isalpha() and word not in _EVERYWHERE
        }
        return cls(rows, (table - table.mean(0, np.float32)).astype(np.float16))

    def similarities(self, query: str, texts: Sequence[str]) -> list[float]:
        """All are terms, parted by white space."""
        wanted = self._vector(query)
        return [max(float(wanted @ self._vector(text)), 0) for text in texts]

    def _vector(self, text: str) -> NDArray[np.float32]:
        counts = Counter(row for term in text.split() if (row := self.rows.get(term)))
        weights = [(1 + math.log(count)) * math.log(row) for row, count in counts.items()]
        total = np.array(weights, np.float32) @ self.table[list(counts)].astype(np.float32)
        return total / np.float32(np.linalg.norm(total) or 1)
