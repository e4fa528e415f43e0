"""Sets of like messages that are recent, or on a new version, beyond chance. Pure.

A message's neighbours are chosen without regard to time, so if nothing is happening their times are a fair sample of
all times. One test of that covers every length of window at once. Concepts play no part, so a concept's birth is no
rise, and a rise may lie inside one concept, across several or among the residuals.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from rifflebox.text.vectors import Vectors, highest, unit

Numbers = NDArray[np.int64]
Flags = NDArray[np.bool_]
HOUR, DAY = 3_600, 86_400

# A quiet stream reaches back as far as it must for a baseline of this many.
ENOUGH_FOR_A_BASELINE = 1_000
# Small neighbourhoods find a sudden incident, and large ones a slow rise in a common matter.
_NEIGHBOURHOODS = (5, 10, 20, 40, 80, 160, 320)
# Two spans that are less similar are about different things.
LEAST_SIMILARITY = 0.3
# The mean of a message and this many neighbours has their matter, and little of any one's wording.
_ANCHORS = 8
# Testers run a version early, so it is new while nine in ten of its messages are from the last two weeks.
_NEW_FOR, _OF_ITS_MESSAGES = 14 * DAY, 0.9
_AT_ONCE = 250


@dataclass(frozen=True)
class Stream:
    """Messages with a topic, in the order that they were said. Older ones may be a sample."""

    events: Numbers
    times: Numbers
    """In seconds."""
    voices: Numbers
    versions: Numbers
    """0 where it is unknown."""
    is_trouble: Flags
    is_request: Flags
    is_praise: Flags
    sizes: Numbers
    vectors: Vectors
    """Of each message's `sizes` spans, the main one first. Of unit length, with the scope's background removed."""

    def __getitem__(self, which: slice | Flags) -> "Stream":
        if isinstance(which, slice):
            vectors = self.vectors[self.sizes[: which.start].sum() : self.sizes[: which.stop].sum()]
        else:
            vectors = self.vectors[np.repeat(which, self.sizes)]
        return Stream(*(getattr(self, each.name)[which] for each in fields(self)[:-1]), vectors)  # type: ignore[call-arg]

    @cached_property
    def mains(self) -> Numbers:
        """The row of each message's main span among `vectors`."""
        return np.cumsum(self.sizes) - self.sizes

    def similarity(self, centre: Vectors) -> Vectors:
        """Of each message, by its nearest span."""
        return np.maximum.reduceat(self.vectors @ centre, self.mains)

    def similarities(self, centres: Vectors) -> Vectors:
        """The same for many, where `reduceat` would take as long as the products."""
        products = self.vectors @ centres.T
        nearest = products[self.mains]
        for position in range(1, self.sizes.max()):
            longer = np.flatnonzero(self.sizes > position)
            nearest[longer] = np.maximum(nearest[longer], products[self.mains[longer] + position])
        return nearest.T.copy()

    def centre_of(self, events: Numbers) -> Vectors:
        rows = sorted(self._rows[key] for key in events.tolist() if key in self._rows)
        return unit(self.vectors[self.mains[rows]].sum(axis=0))

    @cached_property
    def _rows(self) -> dict[int, int]:
        return dict(zip(self.events.tolist(), range(len(self.events)), strict=True))

    def between(self, start: int, end: int) -> "Stream":
        """Both included, reaching further back if that is too few."""
        stop = int(np.searchsorted(self.times, end, side="right"))
        return self[max(0, min(int(np.searchsorted(self.times, start)), stop - ENOUGH_FOR_A_BASELINE)) : stop]


class Pocket(NamedTuple):
    p_value: float
    seed: int
    said: int
    """The message that showed it, and when."""
    anchors: Numbers
    """The messages whose mean is its centre."""
    centre: Vectors
    similarity: Vectors
    """Of each of the stream's messages, to that."""
    members: Numbers
    version: int
    """0 unless it shows only among the messages on one version."""


def pockets(stream: Stream, seeds: NDArray[np.intp], level: float) -> list[Pocket]:
    """Around these rows, each judged by what had been said by then. The clearest come first, and versions' last."""
    blocks = (seeds[at : at + _AT_ONCE] for at in range(0, len(seeds), _AT_ONCE))
    clearest: dict[int, Pocket] = {}
    for each in sorted((it for some in blocks for it in _around(stream, some, level)), key=_rank):
        clearest.setdefault(each.seed, each)
    return list(clearest.values())


def _rank(pocket: Pocket) -> tuple[bool, float, int]:
    return bool(pocket.version), pocket.p_value, pocket.seed


def _around(stream: Stream, seeds: NDArray[np.intp], level: float) -> Iterator[Pocket]:
    if not (sizes := [size for size in _NEIGHBOURHOODS if size < len(stream.times) // 2]):
        return
    known = np.searchsorted(stream.times, stream.times[seeds], side="right")[:, None]
    is_unfit = (stream.voices[seeds, None] == stream.voices) | (np.arange(len(stream.times)) >= known)
    mains = stream.vectors[stream.mains]
    anchors, is_anchor = _nearest(mains[seeds] @ mains.T, is_unfit, _ANCHORS)
    centres = unit(mains[seeds] + (mains[anchors] * is_anchor[..., None]).sum(axis=1))
    similarity = stream.similarities(centres)
    nearest, is_like = _nearest(similarity.copy(), is_unfit, sizes[-1])

    # The share of the messages so far that are at least as recent as each neighbour.
    ages = np.where(is_like, 1 - np.searchsorted(stream.times, stream.times)[nearest] / known, 1)
    versions = stream.versions[seeds]
    shares = _shares_of_new_versions(stream)[versions]
    is_on_its_version = is_like & (stream.versions[nearest] == versions[:, None])

    def pocket(at: int, p_value: float, which: Flags, version: int = 0) -> Pocket:
        seed, events = seeds[at], stream.events
        own, members = events[[seed, *anchors[at][is_anchor[at]]]], events[[seed, *nearest[at, : len(which)][which]]]
        said = int(stream.times[seed])
        return Pocket(p_value, int(events[seed]), said, np.sort(own), centres[at], similarity[at], members, version)

    for size in sizes:
        ranks, ranked = np.arange(1, size + 1), np.sort(ages[:, :size], axis=1)
        is_recent = (ranked < scipy.special.betaincinv(ranks, size + 1 - ranks, level)).any(axis=1)
        for at in np.flatnonzero(is_recent).tolist():
            p_values = scipy.special.bdtrc(ranks - 1, size, ranked[at])
            yield pocket(at, p_values.min(), ages[at, :size] <= ranked[at, p_values.argmin()])
        rest = np.flatnonzero((shares < 1) & ~is_recent)
        p_values = scipy.special.bdtrc(is_on_its_version[rest, :size].sum(axis=1) - 1, size, shares[rest])
        for at, p_value in zip(rest[p_values < level].tolist(), p_values[p_values < level], strict=True):
            yield pocket(at, p_value, is_on_its_version[at, :size], int(versions[at]))


def _nearest(similarity: Vectors, is_unfit: Flags, count: int) -> tuple[NDArray[np.intp], Flags]:
    """For each row, the nearest columns in order, and whether each is about the same thing."""
    similarity[is_unfit] = -1
    columns = highest(similarity, count)
    scores = np.take_along_axis(similarity, columns, axis=1)
    is_like = np.arange(count) < (scores >= LEAST_SIMILARITY).sum(axis=1)[:, None]
    return np.take_along_axis(columns, np.argsort(-scores, axis=1), axis=1), is_like


def _shares_of_new_versions(stream: Stream) -> NDArray[np.float64]:
    """1 for the others."""
    every = np.bincount(stream.versions)
    recent = np.bincount(stream.versions[stream.times > stream.times[-1] - _NEW_FOR], minlength=len(every))
    return np.where((recent >= _OF_ITS_MESSAGES * every) & (np.arange(len(every)) > 0), every / len(stream.times), 1)
