"""Read concepts that say nearly the same as one theme. This changes no concept."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from rifflebox.consolidation.matching import slack
from rifflebox.consolidation.similarity import Similarity
from rifflebox.ledger.rows import ConceptRow, Phrase
from rifflebox.schemas.vocabulary import Kind
from rifflebox.text.vectors import Vectors, unit
from rifflebox.text.words import term

_WEIGHT_OF_WORDS = 0.35
# Keeps two concepts that share only a very common word from counting as alike in their words.
_WORD_PRIOR = 0.5
# A term defines a concept when this share of its voices use it.
_DEFINING, _TOO_COMMON_TO_DEFINE = 0.8, 0.1
_SYNONYMOUS = 0.86
_MANY_CONCEPTS = 50
# What sets a complaint apart from a remark on the same matter, and further from praise of it.
_LEANING = {Kind.PROBLEM: 0.08, Kind.REQUEST: 0.08, Kind.QUESTION: 0.08, Kind.PRAISE: -0.04}
_MOST_GROUPED = 3_000
# Background leads a message at less than this fraction of the usual rate.
_SELDOM_LEADS = 0.45
_FEWEST_TO_JUDGE = 8
_EVERYWHERE = 0.2
_POINTED, _LARGE_ENOUGH_TO_BE_BROAD = 0.45, 8


class Grouping(NamedTuple):
    theme_of: dict[int, int]
    """Each concept's theme, named by its best-supported concept."""
    background: set[int]

    def tag(self, spans: pl.DataFrame) -> pl.DataFrame:
        return spans.with_columns(
            theme=pl.col("concept").replace_strict(self.theme_of, default=None, return_dtype=pl.Int64),
            background=pl.col("concept").is_in(list(self.background)).fill_null(False),
        )


def group(
    concepts: Mapping[int, ConceptRow], key_phrases: Mapping[int, Sequence[Phrase]], spans: pl.DataFrame, enough: float
) -> Grouping:
    """Background concepts group only with each other."""
    ranked = sorted(concepts.values(), key=lambda concept: (-concept.support, concept.id))
    links = spans.drop_nulls("concept")
    apart = _said_in_passing(links) | _about_nothing_more(ranked, key_phrases)
    theme_of = {concept.id: concept.id for concept in ranked}
    if len(some := ranked[:_MOST_GROUPED]) > 1:
        likeness, is_apart = _likeness(some, key_phrases), np.array([concept.id in apart for concept in some])
        likeness[is_apart[:, None] != is_apart] = -1
        leaders = _follow_leaders(likeness, enough - slack(len(spans)))
        theme_of |= {concept.id: some[leader].id for concept, leader in zip(some, leaders, strict=True)}
    # Concepts too small to be judged one by one may still be background together.
    in_passing = _said_in_passing(links.with_columns(pl.col("concept").replace(theme_of)))
    return Grouping(theme_of, apart | {key for key, theme in theme_of.items() if theme in in_passing})


def broad_label(spans: pl.DataFrame, key_phrases: Mapping[int, Sequence[Phrase]]) -> str | None:
    """ "About bookmarks", when one word is all that a theme's messages share and no one label would be true of them."""
    sizes = Counter(spans["concept"])
    pointed = spans["kind"].is_in([Kind.PROBLEM.value, Kind.REQUEST.value]).sum() / len(spans)
    if pointed >= _POINTED or len(spans) < _LARGE_ENOUGH_TO_BE_BROAD:
        return None
    shares: dict[str | None, float] = defaultdict(float)
    spelling: dict[str | None, str] = {}
    for concept_id, size in sizes.most_common():
        for phrase in key_phrases[concept_id]:
            shares[term(phrase.text)] += phrase.weight * size / len(spans)
            spelling.setdefault(term(phrase.text), phrase.text)
    common = [stem for stem, share in shares.items() if share >= 0.4]
    return f"About “{spelling[common[0]]}”" if len(common) == 1 else None


def _about_nothing_more(concepts: Sequence[ConceptRow], key_phrases: Mapping[int, Sequence[Phrase]]) -> set[int]:
    """Concepts with no word in common beyond one that runs through many concepts, such as the product's name."""
    if len(concepts) < _MANY_CONCEPTS:
        return set()
    shares = {c.id: {term(each.text): each.weight for each in key_phrases.get(c.id, ())} for c in concepts}
    uses = Counter(stem for found in shares.values() for stem, share in found.items() if share >= 0.25)
    everywhere = {stem for stem, count in uses.items() if count >= max(20, _EVERYWHERE * len(concepts))}
    return {
        key
        for key, found in shares.items()
        if max((share for stem, share in found.items() if stem not in everywhere), default=0)
        < (0.45 if everywhere.intersection(found) else 0.25)
    }


def _said_in_passing(links: pl.DataFrame) -> set[int]:
    """Concepts that people add beside many unrelated topics and seldom open with: "I am on Windows 10"."""
    if links.is_empty():
        return set()
    usual = float(links["leads"].to_numpy().mean())
    openers = links.filter("leads").group_by("event").agg(opener=pl.col("concept").min())
    beside = (
        links.join(openers, on="event")
        .group_by("concept", "opener")
        .len()
        .group_by("concept")
        .agg(beside_one=pl.col("len").max())
    )
    found = (
        links.group_by("concept")
        .agg(
            pl.len(),
            pl.col("leads").mean(),
            problems=(pl.col("kind") == Kind.PROBLEM.value).mean(),
            requests=(pl.col("kind") == Kind.REQUEST.value).mean(),
        )
        .join(beside, on="concept", how="left")
        .filter(
            pl.col("len") >= _FEWEST_TO_JUDGE,
            pl.col("leads") < _SELDOM_LEADS * usual,
            pl.col("problems") + pl.min_horizontal("problems", "requests") < 0.6,
            (pl.col("requests") < 0.5) | (pl.col("leads") < _SELDOM_LEADS * usual / 3),
            pl.col("beside_one").fill_null(0) * 3 < pl.col("len"),
        )
    )
    return set(found["concept"])


def _likeness(concepts: Sequence[ConceptRow], key_phrases: Mapping[int, Sequence[Phrase]]) -> Vectors:
    """A blend of how close the centres are and how far the key phrases coincide, rare ones counting for more."""
    sizes = np.array([concept.support for concept in concepts], dtype=np.float32)
    users: dict[str | None, dict[int, float]] = defaultdict(dict)
    for row, concept in enumerate(concepts):
        for phrase in key_phrases.get(concept.id, ()):
            users[term(phrase.text)][row] = phrase.weight
    shared = np.zeros((len(concepts), len(concepts)), dtype=np.float32)
    differ = np.zeros(shared.shape, dtype=bool)
    for found in users.values():
        rows, shares = np.array(list(found)), np.array(list(found.values()), dtype=np.float32)
        prevalence = shares @ sizes[rows] / sizes.sum()
        weights = shares**1.5 * max(0.1, -np.log(prevalence + 0.01))
        shared[np.ix_(rows, rows)] += np.minimum.outer(weights, weights)
        if prevalence < _TOO_COMMON_TO_DEFINE or len(concepts) < _MANY_CONCEPTS:
            differ[rows[shares >= _DEFINING]] |= ~np.isin(np.arange(len(concepts)), rows[shares >= _DEFINING / 5])

    centres = unit(np.array([concept.total for concept in concepts]))
    close = Similarity.against(centres).between(centres, centres)
    coinciding = 2 * shared / (shared.diagonal()[:, None] + shared.diagonal() + _WORD_PRIOR)
    leaning = np.array([_LEANING.get(concept.kind, 0) for concept in concepts], dtype=np.float32)
    likeness: Vectors = (1 - _WEIGHT_OF_WORDS) * close + _WEIGHT_OF_WORDS * coinciding
    likeness -= np.abs(leaning[:, None] - leaning)
    # "Delete my account" is close to "log in to my account", but a theme that hid one in the other would mislead.
    likeness[(differ | differ.T) & (close < _SYNONYMOUS - slack(int(sizes.sum())))] = -1
    return likeness


def _follow_leaders(likeness: Vectors, enough: float) -> list[int]:
    """Each row joins the earlier leader that it is most like, or leads. No chains: a theme's label fits all of it."""
    leaders: list[int] = []
    follows = []
    for row in range(len(likeness)):
        best = leaders[likeness[row, leaders].argmax()] if leaders else row
        if best == row or likeness[row, best] < enough:
            leaders.append(best := row)
        follows.append(best)
    return follows
