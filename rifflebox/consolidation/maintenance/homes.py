"""The concepts as a maintenance run would leave them, and the one in which each span then belongs. Pure."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from rifflebox.consolidation.maintenance.communities import NONE, membership
from rifflebox.consolidation.maintenance.neighbours import Graph, Points, links
from rifflebox.consolidation.space import Indices
from rifflebox.text.vectors import Vectors

# A matter is seldom a ball around its centre. So a span fits better by half of this where all its neighbours are,
# and worse by half of it where none is.
_WEIGHT_OF_NEIGHBOURS = 0.2
# A span stays where it is unless it fits better elsewhere, or too ill there, by this much.
_HOLD, _LAST_RESORT = 0.03, 0.01


class Home(NamedTuple):
    centre: Vectors
    side: int
    is_sampled: bool
    """Enough of its spans are in the sample to be the neighbours of the rest."""


class Homes:
    def __init__(self, homes: Mapping[int, Home], sample: Graph | None, lives_in: Sequence[int | None]) -> None:
        """`lives_in` has the home of each of the sample's points."""
        self._keys, self._columns = list(homes), {key: at for at, key in enumerate(homes)}
        self._centres, self._sides, self._is_sampled = map(np.array, zip(*homes.values(), strict=True))
        self._sample, self._groups = sample, np.array([self._columns.get(key or 0, NONE) for key in lives_in])

    def choose(self, points: Points, rows: Indices, least: Vectors, now: Sequence[int | None]) -> list[int | None]:
        """None is the pool. A denial leaves its concept for any that it fits on its own side.

        `rows` has each point's place in the sample, or NONE.
        """
        is_home = np.array([self._columns.get(key or 0, NONE) for key in now])[:, None] == np.arange(len(self._keys))
        agrees = np.outer(points.sides, self._sides) >= 0
        fit = points.vectors @ self._centres.T + np.float32(_HOLD) * is_home
        worth = np.where(agrees, np.float32(1), np.float32(_LAST_RESORT) * is_home)
        sway = np.float32(_WEIGHT_OF_NEIGHBOURS) * (agrees & self._is_sampled & bool(self._sample))

        def merit(shares: Vectors | float) -> Vectors:
            leaning = fit + sway * (shares - 0.5)
            return np.asarray(leaning * (leaning >= least[:, None]) * worth)

        # Finding neighbours is most of a run's work, so it is done only where they could change the choice.
        worst, shares = merit(0), np.zeros_like(fit)
        assured = worst.max(axis=1, keepdims=True)
        is_open = ((merit(1) > assured) & ((worst < assured) | (assured == 0))).any(axis=1)
        if self._sample:
            if len(inside := np.flatnonzero(rows != NONE)):
                shares[inside] = self._shares(self._sample.links[rows[inside]])
            if len(outside := np.flatnonzero(is_open & (rows == NONE))):
                shares[outside] = self._shares(links(points.at(outside), self._sample.points))
        found = merit(shares)
        return [self._keys[at] if found[row, at] else None for row, at in enumerate(found.argmax(axis=1))]

    def _shares(self, found: "scipy.sparse.csr_array") -> Vectors:
        """Of each point's neighbours, in each home."""
        within = (found @ membership(self._groups, len(self._keys)).T).toarray()
        return np.asarray(within / np.maximum(found.sum(axis=1), 1e-9)[:, None])
