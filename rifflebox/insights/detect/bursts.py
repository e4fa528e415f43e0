"""Find the stretch of time in which a share of traffic differs most from all that came before. Pure."""

import math
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

Counts = NDArray[np.int64]

FEWEST_BEFORE = 50
FEWEST_IN_A_RISE = 5
# Two days of a launch are no baseline for the two months after it.
_SHORTEST_BASELINE = 0.5
# A stretch that lasts to the end is preferred unless one that is over is clearly the better account.
_NEARLY_AS_GOOD = 0.8


class Burst(NamedTuple):
    start: int
    stop: int
    hits: int
    total: int
    hits_before: int
    total_before: int
    evidence: float
    """The likelihood-ratio statistic G."""

    @property
    def p_value(self) -> float:
        """One-sided, for this one stretch."""
        return math.erfc(math.sqrt(self.evidence / 2)) / 2

    @property
    def p_value_of_the_rest(self) -> float:
        """Exact, and without the one hit around which the stretch was looked for."""
        return self._replace(hits=self.hits - 1).p_value_against(1)

    @property
    def growth(self) -> float:
        return (self.hits / self.total) / (max(self.hits_before, 0.5) / self.total_before)

    def p_value_against(self, growth: float) -> float:
        """Of so many hits, if the share had grown only that many times."""
        within = growth * self.total / (growth * self.total + self.total_before)
        return float(scipy.special.bdtrc(self.hits - 1, self.hits + self.hits_before, within))


class Scan:
    """Buckets of time. The first holds everything before the range, and is only ever baseline."""

    def __init__(self, totals: Counts, edges: Counts, around: int | None = None) -> None:
        """`edges` are the times between which the buckets lie. Only stretches that hold the time `around` count."""
        self.buckets = len(totals)
        running = np.concatenate([[0], np.cumsum(totals)])
        starts, stops = np.triu_indices(len(running), 1)
        usable = (running[starts] >= FEWEST_BEFORE) & (totals[starts] > 0) & (totals[stops - 1] > 0)
        usable &= (starts > 0) & (edges[starts] - edges[0] >= _SHORTEST_BASELINE * (edges[stops] - edges[starts]))
        if around is not None:
            usable &= (edges[starts] <= around) & (around < edges[stops])
        self._starts, self._stops = starts[usable], stops[usable]
        self._before, self._within = running[self._starts], running[self._stops] - running[self._starts]
        self._after = running[-1] - running[self._stops]
        self._to_the_end = self._stops == self.buckets

    @property
    def has_baseline(self) -> bool:
        return bool(len(self._starts))

    def rises(self, hits: Counts, factor: float) -> list[Burst | None]:
        """For each row of counts."""
        return self._best(hits, factor, rising=True)

    def rise(self, hits: Counts, factor: float) -> Burst | None:
        return self.rises(hits[None], factor)[0]

    def fall(self, hits: Counts, factor: float) -> Burst | None:
        """Only a fall that lasts to the end is of interest."""
        return self._best(hits[None], factor, rising=False)[0]

    def _best(self, hits: Counts, factor: float, *, rising: bool) -> list[Burst | None]:
        if not self.has_baseline:
            return [None] * len(hits)
        running = np.hstack([np.zeros((len(hits), 1)), np.cumsum(hits, axis=1)])
        before, until = running[:, self._starts], running[:, self._stops]
        within = until - before
        share, was = within / self._within, before / self._before
        if rising:
            # A stretch has ended only if the share came at least halfway back.
            is_back = (running[:, -1:] - until) / np.maximum(self._after, 1) <= (share + was) / 2
            changed = (share >= factor * was) & (within >= FEWEST_IN_A_RISE) & (self._to_the_end | is_back)
        else:
            changed = (share * factor <= was) & self._to_the_end
        at = np.nonzero(changed)[1]
        parts = (within[changed], self._within[at]), (before[changed], self._before[at])
        together = _log_likelihood(until[changed], self._within[at] + self._before[at])
        evidence = np.full(changed.shape, -1.0)
        evidence[changed] = np.maximum(0, 2 * (sum(_log_likelihood(*each) for each in parts) - together))
        lasting, clearest = np.where(self._to_the_end, evidence, -1), evidence.max(axis=1)
        lasts = lasting.max(axis=1) >= _NEARLY_AS_GOOD * clearest
        rows, best = np.arange(len(hits)), np.where(lasts, lasting.argmax(axis=1), evidence.argmax(axis=1))
        stretches = self._starts[best], self._stops[best]
        counts = (*stretches, within[rows, best], self._within[best], before[rows, best], self._before[best])
        found = np.array(counts, dtype=np.int64).T.tolist()
        return [
            Burst._make([*each, value]) if value >= 0 else None
            for each, value in zip(found, evidence[rows, best].tolist(), strict=True)
        ]


def _log_likelihood(hits: NDArray[np.float64], totals: Counts) -> NDArray[np.float64]:
    misses = totals - hits
    return np.asarray(hits * np.log(np.maximum(hits, 1) / totals) + misses * np.log(np.maximum(misses, 1) / totals))
