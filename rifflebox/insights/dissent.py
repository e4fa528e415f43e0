"""Themes on which people take sides."""

import polars as pl

from rifflebox.insights.view import View, own_ids
from rifflebox.schemas.base import concept_ref
from rifflebox.schemas.digest import DigestException
from rifflebox.schemas.vocabulary import Stance

_FEWEST_ON_A_SIDE = 4
_SMALLER_SIDE = 0.25
_TAKING_SIDES = 0.35


def disputes(view: View) -> list[DigestException]:
    """The largest first."""
    found = []
    for spans in view.spans.filter("shown", pl.col("theme").is_not_null(), ~pl.col("background")).partition_by("theme"):
        in_favour, against = (spans.filter(pl.col("stance") == side.value) for side in (Stance.FOR, Stance.AGAINST))
        sides = [in_favour["voice"].n_unique(), against["voice"].n_unique()]
        if min(sides) < max(_FEWEST_ON_A_SIDE, _SMALLER_SIDE * sum(sides)):
            continue
        if sum(sides) < _TAKING_SIDES * (voices := spans["voice"].n_unique()):
            continue
        concepts = view.leading_concepts(spans)
        item = DigestException(
            kind="dissent",
            title=view.labels[concepts[0]],
            why=f"Of {voices:,} who raise it, {sides[0]:,} speak well of it and {sides[1]:,} badly.",
            alert=False,
            events=own_ids(spans.filter(pl.col("stance") != Stance.NEUTRAL.value)),
            concepts=tuple(map(concept_ref, concepts)),
            quotes=view.quotes(in_favour, 1) + view.quotes(against, 1),
        )
        found.append((min(sides), item))
    return [item for _, item in sorted(found, key=lambda pair: (-pair[0], pair[1].title))]
