"""The shipped weights. They are plain arrays: loading them runs no code."""

import hashlib
import io
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class Features(NamedTuple):
    hashes: Sequence[int]
    values: Sequence[float]


@dataclass(frozen=True, eq=False)
class Linear:
    """A row of weights for each hashed feature, in whole steps, and a column for each output."""

    steps: NDArray[np.int8]
    step: Floats
    bias: Floats

    def __call__(self, features: Features) -> Floats:
        return self.weigh(features) + self.bias

    def weigh(self, features: Features) -> Floats:
        """Without the bias, so that the parts of a text can be weighed apart and added up."""
        rows = self.steps.take(np.array(features.hashes) % len(self.steps), axis=0)
        scores: Floats = np.array(features.values, np.float32) @ rows * self.step
        return scores


def softmax(scores: Floats) -> Floats:
    raised: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True))
    raised /= raised.sum(axis=-1, keepdims=True)
    return raised


@lru_cache(maxsize=200_000)
def hashed(feature: str) -> int:
    return zlib.crc32(feature.encode(errors="replace"))


@cache
def shipped(part: str, file: str = "weights.npz") -> dict[str, NDArray[Any]]:
    with np.load(io.BytesIO(_file(file)), allow_pickle=False) as saved:
        return {key.partition(".")[2]: saved[key] for key in saved if key.startswith(f"{part}.")}


@cache
def version(file: str = "weights.npz") -> str:
    return hashlib.sha256(_file(file)).hexdigest()[:8]


def _file(name: str) -> bytes:
    return (resources.files(__package__) / name).read_bytes()
