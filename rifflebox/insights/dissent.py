"""Concepts on which people take sides."""

import polars as pl

from rifflebox.consolidation.revising import is_divided
from rifflebox.insights.view import View, leading_concepts, own_ids
from rifflebox.ledger import frames
from rifflebox.ledger.rows import SpanKey
from rifflebox.schemas.base import concept_ref
from rifflebox.schemas.digest import DigestException
from rifflebox.schemas.vocabulary import Stance
from rifflebox.text.stance import judges
from rifflebox.text.words import WORD, plain, term, terms

_JUDGING_THE_MATTER = 0.85
_COMMON = 0.2


def disputes(view: View) -> list[DigestException]:
    """The largest first."""
    found = []
    for spans in view.spans.filter("shown", pl.col("concept").is_not_null(), ~pl.col("boilerplate")).partition_by(
        "concept"
    ):
        voices, sided = spans["voice"].n_unique(), spans.filter(pl.col("stance") != Stance.NEUTRAL.value)
        if not _is_divided(sided, voices):
            continue
        concepts = leading_concepts(spans)
        common = {
            stem
            for each in view.key_phrases.get(concepts[0], ())
            if each.weight >= _COMMON
            for stem in terms(each.text)
        }
        keys = list(map(SpanKey, sided["event"], sided["position"]))
        texts = frames.span_texts(view.tx, keys)
        sided = sided.filter(pl.Series([judges(texts[key], common) for key in keys]))
        if not _is_divided(sided, voices * _JUDGING_THE_MATTER):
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


def _is_divided(sided: pl.DataFrame, voices: float) -> bool:
    in_favour, against = (side["voice"].n_unique() for side in _sides(sided))
    return is_divided(in_favour, against, voices)


def _matter(label: str, common: set[str]) -> str:
    """What a label is about, without the side that it takes: from its first common term to its last."""
    found = [match for match in WORD.finditer(label) if term(plain(match[0])) in common]
    matter = label[found[0].start() : found[-1].end()] if found else label
    return matter[:1].upper() + matter[1:]
