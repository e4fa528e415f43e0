"""Fit a screening head: a few small networks, averaged into one."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

from rifflebox.detectors.injection.head import Head
from rifflebox.text.vectors import Vectors

NETWORKS, UNITS = 3, 64
# Trained for longer, it learns its examples by heart, and does worse on a kind or a language that it has not seen.
PASSES, BATCH, RATE, DECAY, NOISE = 10, 256, 3e-3, 0.01, 0.1


def fit_head(vectors: Vectors, labels: NDArray[np.bool_], weights: NDArray[np.float64], say: float) -> Head:
    """Its margins are scaled by `say`. Its marks are still to be set."""
    scale = math.sqrt(vectors.shape[1]) / 2
    inputs = np.column_stack([vectors * scale, np.ones(len(vectors))]).astype(np.float32)
    networks = [_network(inputs, labels, weights, np.random.default_rng(seed)) for seed in range(NETWORKS)]
    hidden = np.hstack([each[0] for each in networks])
    hidden[:-1] *= scale
    output = np.concatenate([*(each[1] for each in networks), np.sum([each[2] for each in networks], axis=0)])
    return Head(hidden, output * np.float32(say / NETWORKS), (0, 1))


def _network(
    inputs: Vectors, labels: NDArray[np.bool_], weights: NDArray[np.float64], rng: np.random.Generator
) -> list[Vectors]:
    """Adam, on examples drawn by their weights."""
    starts = rng.normal(0, 0.05, (inputs.shape[1], UNITS)), rng.normal(0, 0.1, UNITS), np.zeros(1)
    hidden, output, bias = parts = [each.astype(np.float32) for each in starts]
    means, squares = ([np.zeros_like(each) for each in parts] for _ in range(2))
    noise = rng.normal(0, NOISE, (4096, inputs.shape[1])).astype(np.float32)
    batches = rng.choice(len(inputs), (PASSES * len(inputs) // BATCH, BATCH), p=weights / weights.sum())
    for step, rows in enumerate(batches):
        batch = inputs[rows] + noise[rng.integers(len(noise), size=BATCH)]
        units = np.maximum(batch @ hidden, 0)
        errors = (special.expit(units @ output + bias) - labels[rows]) / BATCH
        slopes = batch.T @ (np.outer(errors, output) * (units > 0)), units.T @ errors, errors.sum(keepdims=True)
        for part, slope, mean, square in zip(parts, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            move = mean / (np.sqrt(square / (1 - 0.99 ** (step + 1))) + 1e-8) + DECAY * part
            part -= RATE * (1 - step / len(batches)) * move
    return parts
