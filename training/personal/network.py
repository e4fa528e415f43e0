"""Fitting the network of `rifflebox.text.personal.tagger`, by backpropagation and Adam."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rifflebox.text.learned.weights import softmax
from rifflebox.text.personal.tagger import DILATIONS, LABELS

WIDTH, DROPOUT, DECAY = 64, 0.2, 0.05


class Example(NamedTuple):
    rows: list[list[int]]
    """For each token, the embeddings that are summed."""
    allowed: list[NDArray[np.float32]]
    """For each token, 1 at each label that would be right."""


class Network:
    def __init__(self, rows: int, rng: np.random.Generator) -> None:
        shapes = {
            "embeddings": ((rows, WIDTH), 0.02),
            "kernels": ((len(DILATIONS), 3, WIDTH, WIDTH), 0.05),
            "biases": ((len(DILATIONS), WIDTH), 0),
            "output": ((WIDTH, len(LABELS)), 0.05),
            "prior": ((len(LABELS),), 0),
        }
        self.weights = {
            name: rng.normal(0, spread, shape).astype(np.float32) for name, (shape, spread) in shapes.items()
        }
        self._moments = {name: np.zeros((2, *each.shape), np.float32) for name, each in self.weights.items()}
        self._rng, self._steps = rng, 0

    def learn(self, batch: Sequence[Example], rate: float) -> float:
        """One step. Returns the mean loss."""
        tokens = [rows for each in batch for rows in each.rows]
        used, columns = np.unique(np.fromiter(chain.from_iterable(tokens), np.int32), return_inverse=True)
        counts = sparse.csr_array((np.ones(len(columns), np.float32), columns, np.cumsum([0, *map(len, tokens)])))
        text = np.repeat(np.arange(len(batch)), [len(each.rows) for each in batch])[:, None]
        allowed = np.array([labels for each in batch for labels in each.allowed])
        weights, tape = self.weights, []

        kept = self._kept(len(tokens))
        state = counts @ weights["embeddings"][used] * kept
        for apart, kernel, bias in zip(DILATIONS, weights["kernels"], weights["biases"], strict=True):
            together = text[apart:] == text[:-apart]
            before, own, after = state @ kernel
            own += bias
            own[apart:] += before[:-apart] * together
            own[:-apart] += after[apart:] * together
            gate = (own > 0) * self._kept(len(tokens))
            tape.append((apart, kernel, together, state, gate))
            state = state + own * gate
        probabilities = softmax(state @ weights["output"] + weights["prior"]) + np.float32(1e-12)
        right = (probabilities * allowed).sum(axis=1, keepdims=True)

        error = (probabilities - probabilities * allowed / right) / len(tokens)
        slopes: dict[str, Any] = {"output": state.T @ error, "prior": error.sum(axis=0), "kernels": [], "biases": []}
        error = error @ weights["output"].T
        for apart, kernel, together, state, gate in reversed(tape):
            parts = np.zeros((3, *error.shape), np.float32)
            parts[1] = error * gate
            parts[0, :-apart], parts[2, apart:] = parts[1, apart:] * together, parts[1, :-apart] * together
            slopes["kernels"].insert(0, state.T @ parts)
            slopes["biases"].insert(0, parts[1].sum(axis=0))
            error = error + (parts @ kernel.transpose(0, 2, 1)).sum(axis=0)

        self._steps += 1
        for name, slope in slopes.items():
            self._move(name, slice(None), np.array(slope), rate)
        self._move("embeddings", used, counts.T @ (error * kept), rate)
        return float(-np.log(right).mean())

    def _kept(self, tokens: int) -> NDArray[np.float32]:
        return (self._rng.random((tokens, WIDTH), np.float32) > DROPOUT) * np.float32(1 / (1 - DROPOUT))

    def _move(self, name: str, rows: Any, slope: NDArray[np.float32], rate: float) -> None:
        first, second = self._moments[name]
        first[rows] = mean = 0.9 * first[rows] + 0.1 * slope
        second[rows] = spread = 0.99 * second[rows] + 0.01 * slope**2
        step = mean / (1 - 0.9**self._steps) / (np.sqrt(spread / (1 - 0.99**self._steps)) + 1e-6)
        self.weights[name][rows] -= rate * (step + DECAY * self.weights[name][rows])
