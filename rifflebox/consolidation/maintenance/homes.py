"""The concepts as a maintenance run would leave them, and the one in which each span then belongs. Pure."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rifflebox.consolidation.maintenance.communities import NONE, membership
from rifflebox.consolidation.maintenance.neighbours import Points, links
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
    def __init__(self, homes: Mapping[int, Home], sample: Points | None, lives_in: Sequence[int | None]) -> None:
        """`lives_in` has the home of each of the sample's points."""
        self._keys, self._columns = list(homes), {key: at for at, key in enumerate(homes)}
        self._centres, self._sides, self._is_sampled = map(np.array, zip(*homes.values(), strict=True))
        self._sample, self._groups = sample, np.array([self._columns.get(key or 0, NONE) for key in lives_in])

    def choose(self, points: Points, least: Vectors, now: Sequence[int | None]) -> list[int | None]:
        """None is the pool. A denial leaves its concept for any that it fits on its own side."""
        is_home = np.array([self._columns.get(key or 0, NONE) for key in now])[:, None] == np.arange(len(self._keys))
        agrees = np.outer(points.sides, self._sides) >= 0
        merit = points.vectors @ self._centres.T + np.float32(_HOLD) * is_home
        hopeful = np.flatnonzero(merit.max(axis=1) + _WEIGHT_OF_NEIGHBOURS / 2 >= least)
        if self._sample and len(hopeful):
            leaning = (self._shares(points.at(hopeful), self._sample) - 0.5) * self._is_sampled * agrees[hopeful]
            merit[hopeful] += _WEIGHT_OF_NEIGHBOURS * leaning
        merit *= (merit >= least[:, None]) * np.where(agrees, 1, _LAST_RESORT * is_home)
        return [self._keys[best] if merit[row, best] else None for row, best in enumerate(merit.argmax(axis=1))]

    def _shares(self, points: Points, sample: Points) -> Vectors:
        """Of each point's neighbours, in each home."""
        found = links(points, sample)
        within = (found @ membership(self._groups, len(self._keys)).T).toarray()
        return np.asarray(within / np.maximum(found.sum(axis=1), 1e-9)[:, None])
