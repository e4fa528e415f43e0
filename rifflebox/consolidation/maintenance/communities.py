"""Group spans by who their nearest neighbours are. Pure."""

from dataclasses import dataclass

import graspologic_native
import numpy as np
import scipy
from numpy.typing import NDArray

from rifflebox.consolidation.maintenance.neighbours import Graph, Points
from rifflebox.consolidation.space import LEAST_FIT, Indices
from rifflebox.text.vectors import Vectors

NONE = -1
FEWEST = 40

# Leiden's resolution at this many spans, and how it follows their number below that and above it. A large sample is
# cut finer, so that a small matter is not lost inside a large one.
_RESOLUTION, _AT_SPANS, _GROWTH_BELOW, _GROWTH_ABOVE = 9.5, 4_000, 0.08, 0.7
# Leiden cuts a large topic into parts. Parts are joined again when their centres are close and they share neighbours.
_JOIN, _WEIGHT_OF_MIXING, _USUAL_MIXING = 0.85, 0.45, 0.1
SAME_CENTRE = 0.76
# A group with less than this share of the usual cohesion is about nothing.
_GRAB_BAG = 0.5


@dataclass(frozen=True)
class Communities:
    groups: Indices
    """Each span's group, or NONE for a stray."""
    usual_cohesion: float


def are_sound(vectors: Vectors, groups: Indices, usual_cohesion: float, lenience: float = 1) -> NDArray[np.bool_]:
    """For each group: it is about as cohesive as others, and a typical span would join the rest of it."""
    cohesion, others = np.maximum(cohesions(vectors, groups), 0), np.maximum(membership(groups).sum(axis=1) - 1, 1)
    fit = cohesion * np.sqrt(others / (1 + (others - 1) * cohesion))
    return np.asarray((cohesion >= lenience * _GRAB_BAG * usual_cohesion) & (fit >= lenience * LEAST_FIT))


def find(sample: Graph, current: Indices, granularity: float, extent: float = 1) -> Communities:
    """It starts from the `current` groups, so that what is settled stays so."""
    points, graph = sample.points, scipy.sparse.csr_array(sample.links + sample.links.T)
    graph.eliminate_zeros()
    # Resolution is relative to the graph, so a sample of a smaller `extent` would be cut into finer groups.
    size = len(current) / extent / _AT_SPANS
    resolution = _RESOLUTION * granularity * extent * max(size**_GROWTH_BELOW, size**_GROWTH_ABOVE)
    # In a small sample a group has few others to share neighbours with, so that says less.
    usual_mixing = _USUAL_MIXING / min(size, 1) ** _GROWTH_BELOW
    groups = _joined(points, graph, _leiden(graph, current, resolution), granularity, usual_mixing)
    usual = max(float(np.median(cohesions(points.vectors, groups)[groups])), 0.0)
    return Communities(np.where(are_sound(points.vectors, groups, usual)[groups], groups, NONE), usual)


def membership(groups: Indices, count: int = 0) -> "scipy.sparse.csr_array":
    """A row for each group, with a 1 for each of its spans."""
    members = np.flatnonzero(groups != NONE)
    shape = (max(count, int(groups.max()) + 1, 1), len(groups))
    return scipy.sparse.csr_array((np.ones(len(members), dtype=np.float32), (groups[members], members)), shape=shape)


def cohesions(vectors: Vectors, groups: Indices) -> Vectors:
    """For each group, how alike two of its spans are on average."""
    members = membership(groups)
    totals, sizes = members @ vectors, members.sum(axis=1)
    return np.asarray(((totals**2).sum(axis=1) - sizes) / np.maximum(sizes * (sizes - 1), 1))


def _leiden(graph: "scipy.sparse.csr_array", current: Indices, resolution: float) -> Indices:
    alone = np.arange(len(current))
    edges = scipy.sparse.triu(graph, 1, format="coo")
    if not edges.nnz:
        return alone
    names = list(map(str, alone.tolist()))
    ends = [np.array(names, dtype=object)[each].tolist() for each in edges.coords]
    start = np.unique(np.where(current == NONE, -1 - alone, current), return_inverse=True)[1]
    _, found = graspologic_native.leiden(
        list(zip(*ends, edges.data.tolist(), strict=True)),
        starting_communities={names[at]: int(start[at]) for at in np.unique(edges.coords).tolist()},
        resolution=resolution,
        iterations=2,
        seed=1,
    )
    return np.unique([found.get(each, -1 - at) for at, each in enumerate(names)], return_inverse=True)[1]


def _joined(
    points: Points, graph: "scipy.sparse.csr_array", groups: Indices, granularity: float, usual_mixing: float
) -> Indices:
    members = membership(groups)
    totals, between = members @ points.vectors, (members @ graph @ members.T).toarray()
    products, volumes = totals @ totals.T, between.sum(axis=1) + 1e-9
    owner, is_live = np.arange(len(totals)), np.ones(len(totals), dtype=bool)
    stricter = 0.1 * np.log2(granularity)
    leaning = np.round(members @ points.sides / members.sum(axis=1))

    def margins(row: int) -> Vectors:
        close = products[row] / np.sqrt(products[row, row] * products.diagonal() + 1e-9)
        mixing = between[row] * (1 / volumes[row] + 1 / volumes)
        by_mixing = close + _WEIGHT_OF_MIXING * np.log(mixing / usual_mixing + 0.1) - _JOIN - 3 * stricter
        found = np.where(
            is_live & (leaning * leaning[row] >= 0), np.maximum(by_mixing, close - SAME_CENTRE - stricter / 2), -1
        )
        found[row] = -1
        return found

    table = np.array([margins(row) for row in range(len(totals))])
    while table.max() >= 0:
        kept, gone = divmod(int(table.argmax()), len(table))
        for sums in (products, between):
            sums[kept] += sums[gone]
            sums[:, kept] += sums[:, gone]
        volumes[kept] += volumes[gone]
        leaning[kept] = leaning[kept] or leaning[gone]
        owner[owner == gone], is_live[gone] = kept, False
        table[gone] = table[:, gone] = -1
        table[kept] = table[:, kept] = margins(kept)
    return owner[groups]
