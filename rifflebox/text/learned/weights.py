"""The shipped weights. They are plain arrays: loading them runs no code."""

import hashlib
import io
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rifflebox.text.vectors import sums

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
        scores: Floats = np.array(features.values, np.float32) @ self.rows(np.array(features.hashes)) * self.step
        return scores

    def each(self, given: Sequence[Features]) -> Floats:
        """A row for each. For many, this is far quicker than one call after another."""
        hashes = np.fromiter(chain.from_iterable(it.hashes for it in given), np.intp)
        values = np.fromiter(chain.from_iterable(it.values for it in given), np.float32)
        weighed = self.rows(hashes) * values[:, None]
        return sums(weighed, [len(it.hashes) for it in given]) * self.step + self.bias

    def rows(self, hashes: NDArray[np.intp]) -> NDArray[np.int8]:
        return self.steps.take(hashes % len(self.steps), axis=0)


def softmax(scores: Floats) -> Floats:
    raised: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True))
    raised /= raised.sum(axis=-1, keepdims=True)
    return raised


def hashed(feature: str) -> int:
    return zlib.crc32(feature.encode(errors="replace"))


def spelt(names: Sequence[str]) -> list[bytes]:
    """As they are hashed. None may hold a line break."""
    return "\n".join(names).encode(errors="replace").split(b"\n") if names else []


def hashed_after(prefix: str, names: Iterable[bytes]) -> Iterator[int]:
    """`hashed(prefix + name)` for each, without joining them: a checksum can go on from that of the prefix."""
    return map(zlib.crc32, names, repeat(hashed(prefix)))


@cache
def shipped(part: str, file: str = "weights.npz") -> dict[str, NDArray[Any]]:
    with np.load(io.BytesIO(_file(file)), allow_pickle=False) as saved:
        return {key.partition(".")[2]: saved[key] for key in saved if key.startswith(f"{part}.")}


@cache
def version(file: str = "weights.npz") -> str:
    return hashlib.sha256(_file(file)).hexdigest()[:8]


def _file(name: str) -> bytes:
    return (resources.files(__package__) / name).read_bytes()
