"""Concepts on which people take sides."""

import polars as pl

from rifflebox.consolidation.revising import is_divided
from rifflebox.insights.view import View, grouped, leading_concepts, own_ids, refs_of
from rifflebox.ledger import frames
from rifflebox.ledger.rows import SpanKey
from rifflebox.schemas.base import concept_ref
from rifflebox.schemas.digest import DigestException
from rifflebox.schemas.vocabulary import Stance
from rifflebox.text.stance import judges
from rifflebox.text.words import WORD, plain, term, terms

_JUDGING_THE_MATTER = 0.85
_COMMON, _A_SIDE = 0.2, 0.15
_EVERYWHERE, _BEYOND_ITS_CONCEPT = 0.04, 2


def disputes(view: View) -> list[DigestException]:
    """The largest first."""
    found = []
    has_sides = ((pl.col("stance") == side.value).any().over("concept") for side in (Stance.FOR, Stance.AGAINST))
    for spans in grouped(view.links, "concept", pl.all_horizontal(has_sides)):
        voices, sided = spans["voice"].n_unique(), spans.filter(pl.col("stance") != Stance.NEUTRAL.value)
        if not _is_divided(sided, voices):
            continue
        concepts = leading_concepts(spans)
        common, sided = _common_terms(view, concepts[0]), judging_the_matter(view, sided, concepts[0])
        if not _is_divided(sided, voices * _JUDGING_THE_MATTER) or _is_the_product(view, spans, concepts[0]):
            continue
        in_favour, against = _sides(sided)
        sides = [in_favour["voice"].n_unique(), against["voice"].n_unique()]
        if min(sides) < _A_SIDE * voices:
            continue
        item = DigestException(
            kind="dissent",
            ref=concept_ref(concepts[0]),
            title=_matter(view.labels[concepts[0]], common),
            why=f"Of {voices:,} who raise it, {sides[0]:,} speak well of it and {sides[1]:,} badly.",
            alert=False,
            events=own_ids(sided),
            refs=refs_of(sided),
            concepts=tuple(map(concept_ref, concepts)),
            quotes=view.quotes(in_favour, concepts[0], 1) + view.quotes(against, concepts[0], 1),
        )
        found.append((min(sides), item))
    return [item for _, item in sorted(found, key=lambda pair: (-pair[0], pair[1].title))]


def judging_the_matter(view: View, sided: pl.DataFrame, concept_id: int) -> pl.DataFrame:
    """The spans whose praise or blame is of what the concept is about, and not of something beside it."""
    keys, common = list(map(SpanKey, sided["event"], sided["position"])), _common_terms(view, concept_id)
    texts = frames.span_texts(view.tx, keys)
    return sided.filter(pl.Series([judges(texts[key], common) for key in keys], dtype=pl.Boolean))


def _common_terms(view: View, concept_id: int) -> set[str]:
    return {
        stem for each in view.key_phrases.get(concept_id, ()) if each.weight >= _COMMON for stem in terms(each.text)
    }


def _is_the_product(view: View, spans: pl.DataFrame, concept_id: int) -> bool:
    """That people differ on the product as a whole is no news. Its name is used far beyond its concept."""
    name, texts = next(iter(view.key_phrases.get(concept_id, ())), None), view.texts["text"].filter(view.texts["shown"])
    uses = int(texts.str.contains_any([name.text], ascii_case_insensitive=True).sum()) if name else 0
    return uses >= max(_EVERYWHERE * len(texts), _BEYOND_ITS_CONCEPT * spans["event"].n_unique())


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
