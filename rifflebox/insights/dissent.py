"""Themes on which people take sides."""

import polars as pl

from rifflebox.insights.view import View, leading_concepts, own_ids
from rifflebox.ledger import frames
from rifflebox.ledger.rows import SpanKey
from rifflebox.schemas.base import concept_ref
from rifflebox.schemas.digest import DigestException
from rifflebox.schemas.vocabulary import Stance
from rifflebox.text import tone
from rifflebox.text.words import WORD, plain, term

_FEWEST_ON_A_SIDE = 4
_SMALLER_SIDE = 0.25
_TAKING_SIDES, _JUDGING_THE_MATTER = 0.35, 0.3
_COMMON = 0.2


def disputes(view: View) -> list[DigestException]:
    """The largest first."""
    found = []
    for spans in view.spans.filter("shown", pl.col("theme").is_not_null(), ~pl.col("background")).partition_by("theme"):
        voices, sided = spans["voice"].n_unique(), spans.filter(pl.col("stance") != Stance.NEUTRAL.value)
        if not _is_divided(sided, _TAKING_SIDES * voices):
            continue
        concepts = leading_concepts(spans)
        common = {term(phrase.text) for phrase in view.key_phrases[concepts[0]] if phrase.weight >= _COMMON}
        keys = list(map(SpanKey, sided["event"], sided["position"]))
        texts = frames.span_texts(view.tx, keys)
        sided = sided.filter(pl.Series([tone.judges(texts[key], common) for key in keys]))
        if not _is_divided(sided, _JUDGING_THE_MATTER * voices):
            continue
        in_favour, against = _sides(sided)
        sides = [in_favour["voice"].n_unique(), against["voice"].n_unique()]
        item = DigestException(
            kind="dissent",
            title=_matter(view.labels[concepts[0]], common),
            why=f"Of {voices:,} who raise it, {sides[0]:,} speak well of it and {sides[1]:,} badly.",
            alert=False,
            events=own_ids(sided),
            concepts=tuple(map(concept_ref, concepts)),
            quotes=view.quotes(in_favour, concepts[0], 1) + view.quotes(against, concepts[0], 1),
        )
        found.append((min(sides), item))
    return [item for _, item in sorted(found, key=lambda pair: (-pair[0], pair[1].title))]


def _sides(spans: pl.DataFrame) -> list[pl.DataFrame]:
    return [spans.filter(pl.col("stance") == side.value) for side in (Stance.FOR, Stance.AGAINST)]


def _is_divided(sided: pl.DataFrame, fewest: float) -> bool:
    sizes = [side["voice"].n_unique() for side in _sides(sided)]
    return min(sizes) >= max(_FEWEST_ON_A_SIDE, _SMALLER_SIDE * sum(sizes)) and sum(sizes) >= fewest


def _matter(label: str, common: set[str | None]) -> str:
    """What a label is about, without the side that it takes: from its first common term to its last."""
    found = [match for match in WORD.finditer(label) if term(plain(match[0])) in common]
    matter = label[found[0].start() : found[-1].end()] if found else label
    return matter[:1].upper() + matter[1:]
