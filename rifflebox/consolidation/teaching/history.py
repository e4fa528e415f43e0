"""The vectors of all of a scope's spans that have a topic, to search through once or many times."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rifflebox.consolidation.space import Indices, Space
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import SpanKey
from rifflebox.ledger.transaction import Transaction
from rifflebox.text.vectors import Vectors, unit

_BLOCK = 20_000


@dataclass(frozen=True)
class History:
    space: Space
    keys: NDArray[np.int64]
    packed: NDArray[np.int8]
    """As they are stored, which takes a quarter of the memory."""

    @classmethod
    def load(cls, tx: Transaction, space: Space, after: int = 0) -> "History":
        keys, packed = list[tuple[int, int]](), bytearray()
        for page in evidence.vectors_placed_after(tx, after):
            keys += ((event_id, position) for event_id, position, _ in page)
            packed += b"".join(row.vector for row in page)
        vectors = np.frombuffer(packed, np.int8).reshape(len(keys), evidence.width(tx))
        return cls(space, np.array(keys, np.int64).reshape(-1, 2), vectors)

    def placed(self, rows: Indices | slice) -> Vectors:
        return self.space.place(unit(self.packed[rows].astype(np.float32)))

    def fits(self, direction: Vectors) -> Vectors:
        blocks = [self.placed(slice(at, at + _BLOCK)) @ direction for at in range(0, len(self.keys), _BLOCK)]
        return np.concatenate([np.zeros(0, np.float32), *blocks])

    def keys_at(self, rows: Indices) -> list[SpanKey]:
        return [SpanKey(*each) for each in self.keys[rows].tolist()]

    def best_of_each_message(self, fits: Vectors) -> Indices:
        """The rows of each message's closest span, the closest first."""
        order = np.lexsort((self.keys[:, 1], self.keys[:, 0], -fits))
        return order[np.sort(np.unique(self.keys[order, 0], return_index=True)[1])]
