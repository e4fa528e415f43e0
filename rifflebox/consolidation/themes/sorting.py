"""Sort concepts into groups by what they talk about, and tell which theme each group is. Pure."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from rifflebox.consolidation.space import Indices
from rifflebox.ledger.rows import ConceptRow, Filing
from rifflebox.text.vectors import Vectors

# Concepts share a theme when they are this alike on average. Those that share one now count as a little more alike.
ALIKE, _HABIT = 0.27, 0.04
_MOST_SORTED = 2_000


def groups_of(concepts: Sequence[ConceptRow], about: Vectors, filed: Mapping[int, Filing]) -> Indices:
    """`concepts` has the largest first, and `about` their subjects. Past a limit, each joins its nearest's group."""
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
            # Where a person has put a concept says little of where its group belongs.
            shared[filed[concept.id].theme_id, group] += 1 if filed[concept.id].pinned else concept.messages + 2
    homes: dict[int, int] = {}
    for (theme, group), _ in shared.most_common():
        homes.setdefault(theme, group)
    themes: dict[int, int] = {}
    chosen = {filed[it.id].theme_id for it in concepts if it.id in filed and not filed[it.id].pinned}
    for theme in sorted(
        homes, key=lambda each: (each not in pinned or each not in chosen, -shared[each, homes[each]], each)
    ):
        themes.setdefault(homes[theme], theme)
    return themes, {theme: themes[group] for theme, group in homes.items() if themes[group] != theme}
