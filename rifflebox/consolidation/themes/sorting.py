"""Sort concepts into groups by what they talk about, and tell which theme each group is. Pure."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from rifflebox.consolidation.space import Indices
from rifflebox.ledger.rows import ConceptRow, Filing
from rifflebox.text.vectors import Vectors

# Concepts share a theme when they are this alike on average. Those that share one now count as a little more alike.
_ALIKE, _HABIT = 0.13, 0.04
# A theme's share of the messages is added to that bar, up to this, or neighbouring subjects would run into one.
_MOST_FOR_SIZE = 0.2
_MOST_SORTED = 600


def groups_of(concepts: Sequence[ConceptRow], about: Vectors, filed: Mapping[int, Filing]) -> Indices:
    """`concepts` has the largest first, and `about` their subjects. Past a limit, each joins its nearest's group."""
    first, largest = about[:_MOST_SORTED], concepts[:_MOST_SORTED]
    now = np.array([filed[it.id].theme_id if it.id in filed else -it.id for it in largest])
    sizes = np.array([max(each.messages, 1) for each in largest])
    groups = _linked(first @ first.T + _HABIT * (now[:, None] == now), sizes / sizes.sum())
    return np.concatenate([groups, groups[(about[_MOST_SORTED:] @ first.T).argmax(axis=1)]])


def _linked(similarity: Vectors, shares: Vectors) -> Indices:
    """Average linkage, in which a larger concept has more say."""
    groups, say = np.arange(len(shares)), np.sqrt(shares)
    np.fill_diagonal(similarity, -np.inf)
    while (margins := similarity - np.minimum(shares[:, None] + shares, _MOST_FOR_SIZE) - _ALIKE).max() >= 0:
        kept, gone = divmod(int(margins.argmax()), len(shares))
        similarity[kept] = similarity[:, kept] = np.average(similarity[[kept, gone]], 0, say[[kept, gone]])
        similarity[gone] = similarity[:, gone] = -np.inf
        say[kept], shares[kept] = say[kept] + say[gone], shares[kept] + shares[gone]
        groups[groups == gone] = kept
    return groups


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
