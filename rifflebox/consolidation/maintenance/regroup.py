"""Compare a sample's communities with its concepts, and decide what should change. Pure.

A span stays where it is unless it clearly belongs elsewhere, so that ids keep their meaning.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rifflebox.consolidation.maintenance import communities
from rifflebox.consolidation.maintenance.communities import NONE, Communities
from rifflebox.consolidation.space import Indices, Space
from rifflebox.ledger.rows import ConceptRow, Evidence
from rifflebox.schemas.policy import ConceptPolicy
from rifflebox.text.vectors import Vectors, unit

# A concept is the same as its community if their centres are this close. Otherwise it only lies inside it.
_AT_HOME = 0.6
# A span moves when its links to its concept weigh less than this share of those to another.
_HOLD = 0.9
# What is already in a concept is judged by this share of the bar for getting in.
_LENIENCE_TO_A_SPAN, _LENIENCE_TO_A_CONCEPT = 0.8, 0.9


@dataclass(frozen=True)
class Groups:
    destinations: list[int | None]
    """For each span, a concept's id, a negative number for a new concept, or None for the pool."""
    merges: dict[int, int]
    dissolved: set[int]
    usual_cohesion: float


def regroup(
    spans: Sequence[Evidence],
    held_by: Sequence[int | None],
    concepts: Mapping[int, ConceptRow],
    main_spans: Mapping[int, float],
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
    current, vectors = np.array([rows[key] for _, key in nodes]), space.place_spans(firsts)
    voices = np.unique([span.voice for span in firsts], return_inverse=True)[1]
    sampled = Counter(held_by)
    stands_for = [main_spans[key] / sampled[key] if key else 1 for key in held_by]
    messages = np.bincount(node_of, stands_for).astype(np.float32)
    sides = np.array([span.side for span in firsts])
    found = communities.find(vectors, voices, sides, current, messages, policy.granularity * space.fineness, extent)

    def enough_voices(groups: Indices) -> np.ndarray:
        heard = Counter(group for group, _ in set(zip(groups[node_of].tolist(), (s.voice for s in spans), strict=True)))
        return np.array([group != NONE and heard[group] >= policy.voices_to_add for group in groups.tolist()])

    groups = np.where(enough_voices(found.groups), found.groups, NONE)
    survivor, owner = _owners(vectors, current, groups, found, [concepts[key] for key in ids], apart)
    stay = np.array([survivor.get(row, NONE) for row in current.tolist()])
    wanted = np.array([owner.get(group, len(ids) + group) if group != NONE else NONE for group in groups.tolist()])
    # A concept that only lies inside a community keeps its spans.
    inside = list(survivor.keys() - set(owner.values()))
    wanted = np.where(np.isin(stay, inside), stay, wanted)
    chosen = np.where(_holds(vectors, found, stay, wanted), stay, wanted)
    chosen = np.where((chosen < len(ids)) | enough_voices(chosen), chosen, stay)
    return Groups(
        [None if row == NONE else ids[row] if row < len(ids) else -row - 1 for row in chosen[node_of].tolist()],
        {ids[row]: ids[into] for row, into in survivor.items() if row != into},
        {key for row, key in enumerate(ids) if row not in survivor},
        found.usual_cohesion,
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
    overlaps, sizes = Counter(pair for pair in pairs if NONE not in pair), np.bincount(current + 1)[1:]
    homes: dict[int, int] = {}
    for (row, group), _ in overlaps.most_common():
        homes.setdefault(row, group)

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
    cohesion = communities.cohesions(vectors, current)
    for row in range(len(concepts)):
        if sizes[row] < 3 or cohesion[row] >= _LENIENCE_TO_A_CONCEPT * found.least_cohesion:
            survivor.setdefault(row, row)
    return survivor, owner


def _holds(vectors: Vectors, found: Communities, stay: Indices, wanted: Indices) -> np.ndarray:
    is_tied = communities.pull(found.graph, wanted, stay) >= _HOLD * communities.pull(found.graph, wanted, wanted)
    still_fits = communities.fits(vectors, wanted, stay) >= _LENIENCE_TO_A_SPAN * found.least_fit
    return np.asarray((stay != NONE) & np.where(wanted == NONE, still_fits, is_tied))
