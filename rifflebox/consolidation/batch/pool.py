"""Spans that no concept has taken, with their vectors side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from rifflebox.ledger import checkpoints, commits
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import Evidence, SpanKey
from rifflebox.ledger.transaction import Transaction
from rifflebox.text.vectors import Vectors, unpack

# In commits. Past this, reading the pool anew is cheaper than following its changes.
_FAR_BEHIND = 1_000
# A share of the pool that is kept beyond it, to fill the places of the spans that leave.
_RESERVE = 0.1


@dataclass(frozen=True)
class Pool:
    evidence: Sequence[Evidence]
    """In the order of their keys."""
    vectors: Vectors

    @classmethod
    def of(cls, spans: Sequence[Evidence]) -> "Pool":
        return cls(spans, unpack([each.vector for each in spans]))

    def __len__(self) -> int:
        return len(self.evidence)

    def __add__(self, later: "Pool") -> "Pool":
        if not (self and later):
            return self or later
        spans, vectors = [*self.evidence, *later.evidence], np.concatenate([self.vectors, later.vectors])
        if self.evidence[-1].key < later.evidence[0].key:
            return Pool(spans, vectors)
        order = sorted(range(len(spans)), key=lambda at: spans[at].key)
        return Pool([spans[at] for at in order], vectors[order])

    def where(self, keep: NDArray[np.bool_]) -> "Pool":
        if keep.all():
            return self
        return Pool(list(compress(self.evidence, keep.tolist())), self.vectors[keep])

    def without_events(self, event_ids: set[int]) -> "Pool":
        if not event_ids:
            return self
        return self.where(np.array([each.key.event_id not in event_ids for each in self.evidence], dtype=bool))

    def without_spans(self, keys: set[SpanKey]) -> "Pool":
        return self.where(np.array([each.key not in keys for each in self.evidence], dtype=bool))

    def latest(self, count: int) -> "Pool":
        return Pool(self.evidence[-count:], self.vectors[-count:])


class PoolReader:
    """Reads the latest `size` unmatched spans, by following the commits since its last read."""

    def __init__(self, size: int) -> None:
        self._size, self._room = size, size + int(_RESERVE * size)
        self._kept, self._head = Pool.of([]), commits.Head()
        self._floor: SpanKey | None = None
        """Earlier spans than this are not kept."""

    def read(self, tx: Transaction) -> Pool:
        head, known = commits.head(tx), self._head
        is_near = 0 <= head.number - known.number <= _FAR_BEHIND
        is_near = is_near and checkpoints.can_follow_from(tx, known.number, known.hash)
        if is_near:
            new = evidence.left_unmatched_after(tx, known.number)
            new = [each for each in new if not self._floor or each.key >= self._floor]
            kept = self._kept.without_spans(evidence.moved_after(tx, known.number)) + Pool.of(new)
        if not is_near or (self._floor and len(kept) < self._size):
            kept, self._floor = Pool.of(evidence.unmatched(tx, self._room)), None
        self._kept, self._head = kept.latest(self._room), head
        if len(kept) >= self._room:
            self._floor = self._kept.evidence[0].key
        return self._kept.latest(self._size)
