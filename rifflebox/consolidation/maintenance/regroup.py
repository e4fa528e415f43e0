"""Compare a sample's communities with its concepts, and decide what should change. Pure."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rifflebox.consolidation.maintenance import communities
from rifflebox.consolidation.maintenance.communities import NONE, Communities
from rifflebox.consolidation.maintenance.neighbours import Graph, Points
from rifflebox.consolidation.space import Indices, Space
from rifflebox.ledger.rows import ConceptRow, Evidence, SpanKey
from rifflebox.schemas.policy import ConceptPolicy
from rifflebox.text.vectors import Vectors, unit

# A concept is the same as its community if their centres are this close. Otherwise it only lies inside it.
_AT_HOME = 0.6
# What is already a concept is judged by this share of the bar for becoming one.
_LENIENCE = 0.9


@dataclass(frozen=True)
class Groups:
    destinations: list[int | None]
    """For each span, a concept's id, a negative number for a new concept, or None for the pool."""
    merges: dict[int, int]
    dissolved: set[int]
    usual_cohesion: float
    graph: Graph | None = None
    """Of the distinct spans, if there were enough to group."""
    rows: Mapping[SpanKey, int] = field(default_factory=dict)
    """Where those are in the graph."""
    point_destinations: Sequence[int | None] = ()


def regroup(
    spans: Sequence[Evidence],
    held_by: Sequence[int | None],
    concepts: Mapping[int, ConceptRow],
    space: Space,
    apart: Collection[frozenset[int | None]],
    policy: ConceptPolicy,
    extent: float,
) -> Groups:
    """Equal spans in one concept are one node, since copies would be each other's only neighbours."""
    nodes: dict[tuple[str, int | None], int] = {}
    node_of = np.array([nodes.setdefault((s.text.lower(), c), len(nodes)) for s, c in zip(spans, held_by, strict=True)])
    if len(nodes) < communities.FEWEST:
        return Groups(list(held_by), {}, set(), 0)
    firsts = [spans[at] for at in np.unique(node_of, return_index=True)[1]]
    ids = sorted({key for key in held_by if key})
    rows = {None: NONE} | {key: row for row, key in enumerate(ids)}
    current, graph = np.array([rows[key] for _, key in nodes]), Graph.of(Points.of(firsts, space))
    found = communities.find(graph, current, policy.granularity * space.fineness, extent)

    def enough_voices(groups: Indices) -> np.ndarray:
        heard = Counter(group for group, _ in set(zip(groups[node_of].tolist(), (s.voice for s in spans), strict=True)))
        return np.array([group != NONE and heard[group] >= policy.voices_to_add for group in groups.tolist()])

    groups = np.where(enough_voices(found.groups), found.groups, NONE)
    survivor, owner = _owners(graph.points.vectors, current, groups, found, [concepts[key] for key in ids], apart)
    stay = np.array([survivor.get(row, NONE) for row in current.tolist()])
    wanted = np.array([owner.get(group, len(ids) + group) if group != NONE else NONE for group in groups.tolist()])
    # A concept that is no community's owner keeps its spans.
    inside = list(survivor.keys() - set(owner.values()))
    wanted = np.where(np.isin(stay, inside), stay, wanted)
    wanted = np.where((wanted < len(ids)) | enough_voices(wanted), wanted, stay)
    destinations = [None if row == NONE else ids[row] if row < len(ids) else -row - 1 for row in wanted.tolist()]
    return Groups(
        [destinations[node] for node in node_of.tolist()],
        {ids[row]: ids[into] for row, into in survivor.items() if row != into},
        {key for row, key in enumerate(ids) if row not in survivor},
        found.usual_cohesion,
        graph,
        {span.key: row for row, span in enumerate(firsts)},
        destinations,
    )


def _owners(
    vectors: Vectors,
    current: Indices,
    groups: Indices,
    found: Communities,
    concepts: Sequence[ConceptRow],
    apart: Collection[frozenset[int | None]],
) -> tuple[dict[int, int], dict[int, int]]:
    """By row: the concept that each lives on in, and the concept that each group is."""
    pairs = zip(current.tolist(), groups.tolist(), strict=True)
    overlaps, sizes = Counter(pair for pair in pairs if pair[0] != NONE), np.bincount(current + 1)[1:]
    homes: dict[int, int] = {}
    for (row, group), _ in overlaps.most_common():
        homes.setdefault(row, group)
    homes = {row: group for row, group in homes.items() if group != NONE}

    def claim(row: int) -> tuple[bool, float]:
        concept = concepts[row]
        return concept.pinned, concept.spans * overlaps[row, homes[row]] / sizes[row]

    old, new = (unit(communities.membership(each) @ vectors) for each in (current, groups))
    survivor: dict[int, int] = {}
    owner: dict[int, int] = {}
    for row in sorted(homes, key=claim, reverse=True):
        if old[row] @ new[homes[row]] >= _AT_HOME:
            into = owner.setdefault(homes[row], row)
            is_kept = frozenset((concepts[row].id, concepts[into].id)) in apart
            survivor[row] = row if is_kept else into
    is_sound = communities.are_sound(vectors, current, found.usual_cohesion, _LENIENCE)
    for row in range(len(concepts)):
        if sizes[row] < 3 or is_sound[row]:
            survivor.setdefault(row, row)
    return survivor, owner
