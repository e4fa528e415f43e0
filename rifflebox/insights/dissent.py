"""Themes on which people take sides."""

from collections.abc import Sequence

import polars as pl

from rifflebox.insights.view import View, leading_concepts, own_ids
from rifflebox.ledger.rows import Phrase
from rifflebox.schemas.base import concept_ref
from rifflebox.schemas.digest import DigestException
from rifflebox.schemas.vocabulary import Stance
from rifflebox.text.words import WORD, plain, term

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
        concepts = leading_concepts(spans)
        item = DigestException(
            kind="dissent",
            title=_matter(view.labels[concepts[0]], view.key_phrases[concepts[0]]),
            why=f"Of {voices:,} who raise it, {sides[0]:,} speak well of it and {sides[1]:,} badly.",
            alert=False,
            events=own_ids(spans.filter(pl.col("stance") != Stance.NEUTRAL.value)),
            concepts=tuple(map(concept_ref, concepts)),
            quotes=view.quotes(in_favour, concepts[0], 1) + view.quotes(against, concepts[0], 1),
        )
        found.append((min(sides), item))
    return [item for _, item in sorted(found, key=lambda pair: (-pair[0], pair[1].title))]


def _matter(label: str, key_phrases: Sequence[Phrase]) -> str:
    """What a label is about, without the side that it takes: from its first common term to its last."""
    common = {term(phrase.text) for phrase in key_phrases if phrase.weight >= 0.2}
    found = [match for match in WORD.finditer(label) if term(plain(match[0])) in common]
    matter = label[found[0].start() : found[-1].end()] if found else label
    return matter[:1].upper() + matter[1:]
