"""Sort concepts into groups by what they talk about, and tell which theme each group is. Pure."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from rifflebox.consolidation.space import Indices, Space
from rifflebox.ledger.rows import ConceptRow, Filing
from rifflebox.text.vectors import Vectors, unit

# Concepts share a theme when they are this alike on average. Those that share one now count as a little more alike.
ALIKE, _HABIT = 0.3, 0.06
_MOST_SORTED, _FEWEST_ON_A_SIDE = 2_000, 5


def subjects(concepts: Sequence[ConceptRow], space: Space) -> Vectors:
    """Their centres, less what sets praise apart from complaint, since a theme holds both."""
    centres, sides = space.centres(concepts), np.array([each.side for each in concepts])
    if min(np.count_nonzero(sides == side) for side in (1, -1)) < _FEWEST_ON_A_SIDE:
        return centres
    opinion = unit(centres[sides == 1].mean(axis=0) - centres[sides == -1].mean(axis=0))
    return unit(centres - np.outer(centres @ opinion, opinion))


def groups_of(concepts: Sequence[ConceptRow], filed: Mapping[int, Filing], space: Space) -> Indices:
    """`concepts` has the largest first. Past a limit, each joins the group of its nearest."""
    about = subjects(concepts, space)
    first, now = (
        about[:_MOST_SORTED],
        np.array([filed[it.id].theme_id if it.id in filed else -it.id for it in concepts]),
    )
    if len(first) == 1:
        return np.zeros(1, dtype=np.intp)
    alike = first @ first.T + _HABIT * (now[: len(first), None] == now[: len(first)])
    groups = fcluster(linkage(squareform(2 - alike, checks=False), "average"), 2 - ALIKE, "distance")
    return np.concatenate([groups, groups[(about[_MOST_SORTED:] @ first.T).argmax(axis=1)]]).astype(np.intp)


def heirs(
    concepts: Sequence[ConceptRow], groups: Indices, filed: Mapping[int, Filing], pinned: set[int]
) -> tuple[dict[int, int], dict[int, int]]:
    """The theme that each group is, and the theme that each other one has gone into. Both go by their messages."""
    shared = Counter[tuple[int, int]]()
    for concept, group in zip(concepts, groups.tolist(), strict=True):
        if concept.id in filed:
            shared[filed[concept.id].theme_id, group] += concept.messages + 1
    homes: dict[int, int] = {}
    for (theme, group), _ in shared.most_common():
        homes.setdefault(theme, group)
    themes: dict[int, int] = {}
    for theme in sorted(homes, key=lambda each: (each not in pinned, -shared[each, homes[each]], each)):
        themes.setdefault(homes[theme], theme)
    return themes, {theme: themes[group] for theme, group in homes.items() if themes[group] != theme}
