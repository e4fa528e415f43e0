"""Logistic regression from labelled messages to weights for sentences. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from rifflebox.detectors import features
from rifflebox.detectors.unmasking import unmask

Floats = NDArray[np.float64]
# Of an injection's sentences, those within this margin of its worst are taken for the order.
_PART_OF_THE_ORDER = 2.0


class Example(NamedTuple):
    text: str
    injection: bool
    weight: float = 1.0


@dataclass(frozen=True)
class Corpus:
    matrix: sparse.csr_array
    owners: NDArray[np.intp]
    """The example that each sentence belongs to."""
    labels: NDArray[np.bool_]
    weights: Floats

    @classmethod
    def of(cls, examples: Sequence[Example]) -> Self:
        split = [[each.tokens for each in features.sentences(unmask(example.text).text)] for example in examples]
        return cls(
            features.matrix([tokens for sentences in split for tokens in sentences]),
            np.repeat(np.arange(len(split)), [len(sentences) for sentences in split]),
            np.array([example.injection for example in examples]),
            np.array([example.weight for example in examples]),
        )

    def worst(self, margins: Floats) -> Floats:
        """For each example, the highest of its sentences' margins."""
        highest = np.full(len(self.labels), -np.inf)
        np.maximum.at(highest, self.owners, margins)
        return highest


def fit(
    corpus: Corpus, penalty: float, used: NDArray[np.bool_] | None = None, prior: tuple[Floats, float] | None = None
) -> tuple[Floats, float]:
    """Weights and bias, drawn towards `prior` or else towards zero.

    An injection may be one sentence in an honest review, so a first fit picks out the sentences that carry it.
    """
    owners, is_order = corpus.owners, corpus.labels[corpus.owners]
    weights = (corpus.weights if used is None else corpus.weights * used)[owners]
    centre = prior or (np.zeros(features.WIDTH), 0.0)

    def among(chosen: NDArray[np.bool_]) -> tuple[Floats, float]:
        shares = np.where(is_order, chosen / np.maximum(np.bincount(owners, chosen), 1)[owners], 1)
        return _minimised(corpus.matrix, is_order, weights * shares, penalty, centre, has_own_bias=not prior)

    first = prior or among(np.ones(len(owners), dtype=bool))
    margins = corpus.matrix @ first[0]
    return among(margins >= corpus.worst(margins)[owners] - _PART_OF_THE_ORDER)


def _minimised(
    matrix: sparse.csr_array,
    labels: NDArray[np.bool_],
    weights: Floats,
    penalty: float,
    centre: tuple[Floats, float],
    *,
    has_own_bias: bool,
) -> tuple[Floats, float]:
    rows = np.flatnonzero(weights)
    matrix, signs, weights = matrix[rows], np.where(labels[rows], 1.0, -1.0), weights[rows]
    offsets = matrix @ centre[0] + centre[1]

    def loss(point: Floats) -> tuple[float, Floats]:
        shift, bias = point[:-1], point[-1]
        margins = signs * (matrix @ shift + bias + offsets)
        slopes = -signs * weights * special.expit(-margins)
        value = weights @ np.logaddexp(0, -margins) + penalty / 2 * shift @ shift
        return float(value), np.append(matrix.T @ slopes + penalty * shift, slopes.sum() * has_own_bias)

    start = np.zeros(features.WIDTH + 1)
    best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 150, "ftol": 1e-5}).x
    return centre[0] + best[:-1], centre[1] + float(best[-1])
