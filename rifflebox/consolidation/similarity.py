"""How alike two spans are, given what all of a scope's messages have in common."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rifflebox.text.vectors import Vectors, unit

_DISCOUNT = 0.75
# A scope with few spans, or about one thing, has no background to speak of; these two keep it from being erased.
_SPANS_FOR_HALF_THE_DISCOUNT = 200
_MOST_TAKEN_OFF = 0.28
_BLOCK = 1_024


@dataclass(frozen=True)
class Similarity:
    """A cosine with the scope's background discounted: naming the product makes no two spans agree."""

    background: Vectors
    discount: float

    @classmethod
    def against(cls, spans: Vectors) -> "Similarity":
        return cls(unit(spans.mean(axis=0)), _DISCOUNT * len(spans) / (len(spans) + _SPANS_FOR_HALF_THE_DISCOUNT))

    def between(self, left: Vectors, right: Vectors) -> Vectors:
        """A row for each of `left`. Against the mean of some spans, this is the mean similarity to them."""
        plain = left @ right.T
        along_left, along_right = left @ self.background, right @ self.background
        scores: Vectors = plain - np.outer(self.discount * along_left, along_right)
        scores /= np.sqrt(1 - self.discount * along_left**2)[:, None]
        scores /= np.sqrt(1 - self.discount * along_right**2)
        plain -= _MOST_TAKEN_OFF
        np.maximum(scores, plain, out=scores)
        return scores

    def best(self, spans: Vectors, means: Vectors) -> tuple[NDArray[np.intp], Vectors]:
        """For each span, the row of `means` that it is most like, and how much."""
        rows, scores = np.zeros(len(spans), dtype=np.intp), np.zeros(len(spans), dtype=np.float32)
        for start in range(0, len(spans), _BLOCK):
            block = self.between(spans[start : start + _BLOCK], means)
            rows[start : start + _BLOCK], scores[start : start + _BLOCK] = block.argmax(axis=1), block.max(axis=1)
        return rows, scores
