"""Fitting the reader's linear models and heads, by stochastic gradient descent."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy import sparse, special

from rifflebox.text.learned.heads import Head, inputs
from rifflebox.text.learned.weights import Features, Floats, Linear

HIDDEN, DROPOUT, DECAY = 256, 0.3, 0.08


def matrix(rows: Sequence[Features], width: int) -> sparse.csr_array:
    values = np.fromiter(chain.from_iterable(each.values for each in rows), np.float32)
    columns = np.fromiter(chain.from_iterable(each.hashes for each in rows), np.int64) % width
    return sparse.csr_array((values, columns, np.cumsum([0, *(len(each.hashes) for each in rows)])), (len(rows), width))


def given_to_a_head(vectors: Floats, phrases: sparse.csr_array, first: Floats) -> Floats:
    return np.hstack(inputs(vectors, phrases.toarray(), first))


def errors(scores: Floats, wanted: Floats, classes: int) -> Floats:
    """The loss's slope: a softmax over the first `classes` columns, and a sigmoid on each other. NaN is unknown."""
    chances = special.expit(scores)
    if classes:
        chances[:, :classes] = special.softmax(scores[:, :classes], axis=1)
    return np.nan_to_num(chances - wanted)


def linear(rows: sparse.csr_array, wanted: Floats, classes: int, epochs: int, rate: float) -> Linear:
    """AdaGrad, with a share of the features hidden at each step, so that none is leant on alone."""
    rng, shape = np.random.default_rng(0), (rows.shape[1], wanted.shape[1])
    weights, seen = np.zeros(shape, np.float32), np.full(shape, 0.05, np.float32)
    usual = np.clip(np.nanmean(wanted, axis=0), 1e-3, 1 - 1e-3)
    bias = np.where(np.arange(shape[1]) < classes, np.log(usual), special.logit(usual)).astype(np.float32)
    for _ in range(epochs):
        for batch in np.array_split(rng.permutation(len(wanted)), len(wanted) // 64):
            some = rows[batch]
            used, columns = np.unique(some.indices, return_inverse=True)
            some = sparse.csr_array((some.data * _kept(rng, some.data.shape), columns, some.indptr))
            slopes = some.T @ errors(some @ weights[used] + bias, wanted[batch], classes)
            seen[used] += slopes**2
            weights[used] -= rate * slopes / np.sqrt(seen[used])
    # Coarse steps lose nothing that can be measured, and most weights become zero, which keeps the file small.
    step = np.maximum(np.abs(weights).max(axis=0) / 40, 1e-6)
    return Linear(np.round(weights / step).astype(np.int8), step, bias)


def head(given: Floats, wording: Floats, wanted: Floats, classes: int, epochs: int) -> Head:
    """AdamW, with a rate that falls to nothing."""
    rng, outputs = np.random.default_rng(0), wanted.shape[1]
    hidden, output = rng.normal(0, 0.05, (given.shape[1], HIDDEN)), np.zeros((HIDDEN, outputs))
    start = hidden, np.zeros(HIDDEN), output, np.zeros(outputs), np.full(outputs, 0.6)
    hidden, shift, output, bias, trust = weights = [each.astype(np.float32) for each in start]
    moments = [np.zeros((2, *each.shape), np.float32) for each in weights]
    batches = [each for _ in range(epochs) for each in np.array_split(rng.permutation(len(given)), len(given) // 128)]
    for number, batch in enumerate(batches, 1):
        seen, scores = given[batch] * _kept(rng, given[batch].shape), wording[batch, :outputs]
        state = seen @ hidden + shift
        gate = (state > 0) * _kept(rng, state.shape)
        state *= gate
        error = errors(state @ output + bias + trust * scores, wanted[batch], classes) / len(batch)
        inner = error @ output.T * gate
        slopes = seen.T @ inner, inner.sum(axis=0), state.T @ error, error.sum(axis=0), (error * scores).sum(axis=0)
        rate = 0.004 * (1 - number / len(batches))
        for each, slope, (mean, spread) in zip(weights, slopes, moments, strict=True):
            mean += 0.1 * (slope - mean)
            spread += 0.01 * (slope**2 - spread)
            step = mean / (1 - 0.9**number) / (np.sqrt(spread / (1 - 0.99**number)) + 1e-7)
            each -= rate * (step + DECAY * each * (each.ndim == 2))
    return Head(*weights)


def _kept(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    return (rng.random(shape, np.float32) > DROPOUT) * np.float32(1 / (1 - DROPOUT))
