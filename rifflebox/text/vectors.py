"""Unit vectors and their compact stored form."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


def unit(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), dtype=np.float32)


def pack(vector: Vectors) -> bytes:
    """One byte a dimension. Only the direction is kept, which is all that a cosine needs."""
    return np.round(vector * (127 / max(float(np.abs(vector).max()), 1e-9))).astype(np.int8).tobytes()


def unpack(packed: Sequence[bytes]) -> Vectors:
    if not packed:
        return np.zeros((0, 0), dtype=np.float32)
    if len({len(vector) for vector in packed}) > 1:
        raise ValueError("stored vectors differ in width")
    return unit(np.frombuffer(b"".join(packed), dtype=np.int8).reshape(len(packed), -1).astype(np.float32))
