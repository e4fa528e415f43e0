"""Unit vectors and their compact stored form."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
# A model is known by this sentence's vector. Stores hold that, so the sentence never changes.
PROBE = "The delivery was late, and the app charged my card twice."
# Leaves room for quantisation and for another processor's rounding.
_SAME_MODEL = 0.97
_IN_A_GROUP = 16


def unit(vectors: Vectors, out: Vectors | None = None) -> Vectors:
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return np.asarray(np.divide(vectors, np.maximum(lengths, 1e-9), out=out), dtype=np.float32)


def each_times(rows: Vectors, matrix: Vectors) -> Vectors:
    """`rows @ matrix`, a row at a time. In one product, a row's last digits would depend on the rows beside it."""
    return (rows[..., None, :] @ matrix)[..., 0, :]


def sums(rows: Vectors, sizes: Sequence[int]) -> Vectors:
    """Of the first so many rows, of the next so many, and so on. No size may be zero."""
    return np.add.reduceat(rows, np.array([0, *accumulate(sizes)][:-1], np.intp))


def pack(vector: Vectors) -> bytes:
    """One byte a dimension. Only the direction is kept, which is all that a cosine needs."""
    return np.round(vector * (127 / max(float(np.abs(vector).max()), 1e-9))).astype(np.int8).tobytes()


def unpack(packed: Sequence[bytes]) -> Vectors:
    if not packed:
        return np.zeros((0, 0), dtype=np.float32)
    if len({len(vector) for vector in packed}) > 1:
        raise ValueError("stored vectors differ in width")
    vectors = np.frombuffer(b"".join(packed), dtype=np.int8).reshape(len(packed), -1).astype(np.float32)
    return unit(vectors, out=vectors)


def is_same_model(probe: bytes, other: bytes) -> bool:
    return len(probe) == len(other) and bool(unpack([probe, other]).prod(axis=0).sum() >= _SAME_MODEL)


def ridge(given: Vectors, wanted: Vectors) -> Vectors:
    """The linear map from one model's vectors to another's for the same texts."""
    products = given.T.astype(np.float64) @ given
    penalty = 0.02 * given.var(axis=0).mean() * len(given) * np.eye(len(products))
    return np.linalg.solve(products + penalty, given.T @ wanted).astype(np.float32)


def highest(scores: Vectors, count: int) -> NDArray[np.intp]:
    """The columns of each row's `count` highest scores, in no order.

    They lie in the `count` groups of columns with the highest maxima, and a maximum is far cheaper than a partition.
    """
    rows, width = scores.shape
    if (groups := width // _IN_A_GROUP) <= 2 * count:
        return np.argpartition(scores, -count, axis=1)[:, -count:].copy()
    grouped = groups * _IN_A_GROUP
    maxima = scores[:, :grouped].reshape(rows, _IN_A_GROUP, groups).max(axis=1)
    best = np.argpartition(maxima, -count, axis=1)[:, -count:]
    members = (best[:, :, None] + groups * np.arange(_IN_A_GROUP)).reshape(rows, -1)
    columns = np.hstack([members, np.broadcast_to(np.arange(grouped, width), (rows, width - grouped))])
    among = np.argpartition(np.take_along_axis(scores, columns, axis=1), -count, axis=1)[:, -count:]
    return np.take_along_axis(columns, among, axis=1)
