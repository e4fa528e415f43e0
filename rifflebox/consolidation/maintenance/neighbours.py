"""Each span's nearest neighbours among a sample. Pure."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import scipy

from rifflebox.consolidation.space import Indices, Space
from rifflebox.ledger.rows import Evidence
from rifflebox.text.vectors import Vectors, highest

_FEWEST, _MOST = 4, 25
# Spans outside the scope's main language resemble each other more than what they say warrants.
_IN_ANOTHER_LANGUAGE = 0.75
_BLOCK, _BARRED = 400, -2


class Points(NamedTuple):
    """Spans, placed in the scope's space."""

    vectors: Vectors
    voices: Indices
    sides: Indices
    weights: Vectors
    """What each one's similarities are worth."""

    @classmethod
    def of(cls, spans: Sequence[Evidence], space: Space) -> Self:
        weights = [1 if span.language == space.language else _IN_ANOTHER_LANGUAGE for span in spans]
        voices, sides = np.array([hash(span.voice) for span in spans]), np.array([span.side for span in spans])
        return cls(space.place_spans(spans), voices, sides, np.array(weights, np.float32))

    def at(self, rows: Indices | slice) -> "Points":
        return Points(self.vectors[rows], self.voices[rows], self.sides[rows], self.weights[rows])


class Graph(NamedTuple):
    """A sample's points, and their links to each other."""

    points: Points
    links: "scipy.sparse.csr_array"

    @classmethod
    def of(cls, points: Points) -> Self:
        return cls(points, links(points, points))


def links(points: Points, sample: Points) -> "scipy.sparse.csr_array":
    """A row for each point, whose weights follow its own neighbourhood, so that no cut-off is fixed in advance.

    No voice is its own neighbour, nor is a denial one.
    """
    count = int(np.clip(len(sample.vectors) ** 0.5 / 4, _FEWEST, _MOST))
    among, nearest, weights = (sample.vectors * sample.weights[:, None]).T, [], []
    for start in range(0, len(points.vectors), _BLOCK):
        some = points.at(slice(start, start + _BLOCK))
        similarity = some.vectors @ among
        similarity[some.voices[:, None] == sample.voices] = _BARRED
        similarity[-some.sides[:, None] == np.where(sample.sides, sample.sides, 2)] = _BARRED
        columns = highest(similarity, count)
        found = np.take_along_axis(similarity, columns, axis=1)
        behind = found.max(axis=1, keepdims=True) - found
        nearest.append(columns)
        weights.append(np.exp(-behind / np.maximum(behind.mean(axis=1, keepdims=True), 1e-4)) * (found > _BARRED))
    rows, shape = np.repeat(np.arange(len(points.vectors)), count), (len(points.vectors), len(sample.vectors))
    return scipy.sparse.csr_array(
        (np.concatenate(weights).ravel(), (rows, np.concatenate(nearest).ravel())), shape=shape
    )
