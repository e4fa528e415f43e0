"""Group spans by who their nearest neighbours are, so that no cut-off is fixed in advance. Pure."""

from dataclasses import dataclass

import graspologic_native
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rifflebox.consolidation.space import Indices
from rifflebox.text.vectors import Vectors, highest, unit

NONE = -1
FEWEST = 40

_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 4, 25
# Leiden's resolution at this many spans, and how it follows their number below that and above it. A large sample is
# cut finer, so that a small matter is not lost inside a large one.
_RESOLUTION, _AT_SPANS, _GROWTH_BELOW, _GROWTH_ABOVE = 9.5, 4_000, 0.08, 0.4
# Leiden cuts a large topic into parts. Parts are joined again when their centres are close and they share neighbours.
_JOIN, _WEIGHT_OF_MIXING, _USUAL_MIXING = 0.84, 0.45, 0.1
# Past this many messages a join needs more, or neighbouring topics would chain into one that nobody can act on.
_LARGE, _WEIGHT_OF_SIZE = 280, 0.3
SAME_CENTRE = 0.77
# These are shares of the cohesion, or of the fit, that is usual among the groups.
_STRAY, _GRAB_BAG, _LEAST_FIT = 0.57, 0.65, 0.25
_BLOCK = 400


@dataclass(frozen=True)
class Communities:
    groups: Indices
    """Each span's group, or NONE for a stray."""
    graph: sparse.csr_array
    usual_cohesion: float

    @property
    def least_cohesion(self) -> float:
        return _GRAB_BAG * self.usual_cohesion

    @property
    def least_fit(self) -> float:
        return _STRAY * float(np.sqrt(self.usual_cohesion))


def find(
    vectors: Vectors,
    voices: Indices,
    sides: Indices,
    current: Indices,
    messages: Vectors,
    granularity: float,
    extent: float = 1,
) -> Communities:
    """It starts from the `current` groups, so that what is settled stays so. Each span stands for some `messages`."""
    graph = _neighbour_graph(vectors, voices, sides)
    # Resolution is relative to the graph, so a sample of a smaller `extent` would be cut into finer groups.
    size = len(vectors) / extent / _AT_SPANS
    resolution = _RESOLUTION * granularity * extent * max(size**_GROWTH_BELOW, size**_GROWTH_ABOVE)
    groups = _joined(vectors, graph, _leiden(graph, current, resolution), sides, messages, granularity)
    cohesion = cohesions(vectors, groups)[groups]
    usual = max(float(np.median(cohesion)), 0.0)
    fit = fits(vectors, groups, groups)
    is_stray = (fit < np.maximum(_STRAY * np.sqrt(np.maximum(cohesion, usual)), _LEAST_FIT)) | (
        cohesion < _GRAB_BAG * usual
    )
    return Communities(np.where(is_stray, NONE, groups), graph, usual)


def membership(groups: Indices, count: int = 0) -> sparse.csr_array:
    """A row for each group, with a 1 for each of its spans."""
    members = np.flatnonzero(groups != NONE)
    shape = (max(count, int(groups.max()) + 1, 1), len(groups))
    return sparse.csr_array((np.ones(len(members), dtype=np.float32), (groups[members], members)), shape=shape)


def cohesions(vectors: Vectors, groups: Indices) -> Vectors:
    """For each group, how alike two of its spans are on average."""
    members = membership(groups)
    totals, sizes = members @ vectors, members.sum(axis=1)
    return np.asarray(((totals**2).sum(axis=1) - sizes) / np.maximum(sizes * (sizes - 1), 1))


def fits(vectors: Vectors, groups: Indices, to: Indices) -> Vectors:
    """How close each span is to the centre of the group in `to`, leaving the span itself out."""
    totals = membership(groups, int(to.max()) + 1) @ vectors
    return np.asarray((vectors * unit(totals[to] - vectors * (to == groups)[:, None])).sum(axis=1))


def pull(graph: sparse.csr_array, groups: Indices, to: Indices) -> NDArray[np.float64]:
    """The weight of each span's links into the group in `to`."""
    edges = graph.tocoo()
    return np.bincount(edges.row, edges.data * (groups[edges.col] == to[edges.row]), len(groups)).astype(np.float64)


def _neighbour_graph(vectors: Vectors, voices: Indices, sides: Indices) -> sparse.csr_array:
    """Weights are scaled to each span's own neighbourhood. No voice is its own neighbour, nor is a denial one."""
    count = int(np.clip(len(vectors) ** 0.5 / 4, _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS))
    nearest, weights = [], []
    for start in range(0, len(vectors), _BLOCK):
        similarity = vectors[start : start + _BLOCK] @ vectors.T
        similarity[voices[start : start + _BLOCK, None] == voices] = -2
        similarity[-sides[start : start + _BLOCK, None] == np.where(sides, sides, 2)] = -2
        columns = highest(similarity, count)
        found = np.take_along_axis(similarity, columns, axis=1)
        behind = found.max(axis=1, keepdims=True) - found
        nearest.append(columns)
        weights.append(np.exp(-behind / np.maximum(behind.mean(axis=1, keepdims=True), 1e-4)) * (found > -2))
    rows = np.repeat(np.arange(len(vectors)), count)
    shape = (len(vectors), len(vectors))
    graph = sparse.csr_array((np.concatenate(weights).ravel(), (rows, np.concatenate(nearest).ravel())), shape=shape)
    graph = sparse.csr_array(graph + graph.T)
    graph.eliminate_zeros()
    return graph


def _leiden(graph: sparse.csr_array, current: Indices, resolution: float) -> Indices:
    alone = np.arange(len(current))
    edges = sparse.triu(graph, 1, format="coo")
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
    vectors: Vectors, graph: sparse.csr_array, groups: Indices, sides: Indices, messages: Vectors, granularity: float
) -> Indices:
    members = membership(groups)
    totals, links = members @ vectors, (members @ graph @ members.T).toarray()
    products, volumes = totals @ totals.T, links.sum(axis=1) + 1e-9
    owner, is_live = np.arange(len(totals)), np.ones(len(totals), dtype=bool)
    stricter, sizes = 0.1 * np.log2(granularity), members @ messages
    leaning = np.round(members @ sides / members.sum(axis=1))

    def margins(row: int) -> Vectors:
        close = products[row] / np.sqrt(products[row, row] * products.diagonal() + 1e-9)
        mixing = links[row] * (1 / volumes[row] + 1 / volumes)
        by_mixing = close + _WEIGHT_OF_MIXING * np.log(mixing / _USUAL_MIXING + 0.1) - _JOIN - 2 * stricter
        by_mixing -= _WEIGHT_OF_SIZE * np.log2(np.maximum(1, (sizes[row] + sizes) * granularity / _LARGE))
        found = np.where(
            is_live & (leaning * leaning[row] >= 0), np.maximum(by_mixing, close - SAME_CENTRE - stricter / 2), -1
        )
        found[row] = -1
        return found

    table = np.array([margins(row) for row in range(len(totals))])
    while table.max() >= 0:
        kept, gone = divmod(int(table.argmax()), len(table))
        for sums in (products, links):
            sums[kept] += sums[gone]
            sums[:, kept] += sums[:, gone]
        volumes[kept] += volumes[gone]
        sizes[kept] += sizes[gone]
        leaning[kept] = leaning[kept] or leaning[gone]
        owner[owner == gone], is_live[gone] = kept, False
        table[gone] = table[:, gone] = -1
        table[kept] = table[:, kept] = margins(kept)
    return owner[groups]
