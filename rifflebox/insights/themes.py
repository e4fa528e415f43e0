"""Read concepts that say nearly the same as one theme. This changes no concept."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from rifflebox.ledger.rows import ConceptRow, Phrase
from rifflebox.schemas.vocabulary import Kind
from rifflebox.text.vectors import Vectors, unit
from rifflebox.text.words import term

_WEIGHT_OF_WORDS = 0.4
_MOST_GROUPED = 3_000
# Background leads a message at less than this fraction of the usual rate.
_SELDOM_LEADS = 0.45
_FEWEST_TO_JUDGE = 8


def group(
    concepts: Mapping[int, ConceptRow], key_phrases: Mapping[int, Sequence[Phrase]], apart: set[int], enough: float
) -> dict[int, int]:
    """Each concept's theme, named by its best-supported concept. Those in `apart` group only with each other."""
    ranked = sorted(concepts.values(), key=lambda concept: (-concept.support, concept.id))
    theme_of = {concept.id: concept.id for concept in ranked}
    for is_apart in (False, True):
        some = [concept for concept in ranked[:_MOST_GROUPED] if (concept.id in apart) == is_apart]
        if len(some) > 1:
            sizes = np.array([concept.support for concept in some], dtype=np.float32)
            leaders = _average_linkage(_likeness(some, key_phrases, sizes), sizes, enough)
            theme_of |= {concept.id: some[leader].id for concept, leader in zip(some, leaders, strict=True)}
    return theme_of


def background(links: pl.DataFrame) -> set[int]:
    """Concepts that people add beside many unrelated topics and seldom open with: "I am on Windows 10"."""
    if links.is_empty():
        return set()
    usual = links["leads"].sum() / len(links)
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
            urgent=pl.col("kind").is_in([Kind.PROBLEM.value, Kind.REQUEST.value]).mean(),
        )
        .join(beside, on="concept", how="left")
        .filter(
            pl.col("len") >= _FEWEST_TO_JUDGE,
            pl.col("leads") < _SELDOM_LEADS * usual,
            pl.col("urgent") < 0.6,
            pl.col("beside_one").fill_null(0) * 3 < pl.col("len"),
        )
    )
    return set(found["concept"])


def _likeness(concepts: Sequence[ConceptRow], key_phrases: Mapping[int, Sequence[Phrase]], sizes: Vectors) -> Vectors:
    """A blend of how close the centres are and how many rare key phrases are shared."""
    centres = unit(np.array([concept.total for concept in concepts]))
    users: dict[str | None, dict[int, float]] = defaultdict(dict)
    for row, concept in enumerate(concepts):
        for phrase in key_phrases.get(concept.id, ()):
            users[term(phrase.text)][row] = phrase.weight
    shared = np.zeros((len(concepts), len(concepts)), dtype=np.float32)
    for shares in users.values():
        rows, weights = np.array(list(shares)), np.array(list(shares.values()), dtype=np.float32)
        weights *= max(0.1, -np.log(weights @ sizes[rows] / sizes.sum() + 0.01))
        shared[np.ix_(rows, rows)] += np.outer(weights, weights)
    lengths = np.sqrt(shared.diagonal()) + 1e-9
    likeness: Vectors = (1 - _WEIGHT_OF_WORDS) * centres @ centres.T + _WEIGHT_OF_WORDS * shared / np.outer(
        lengths, lengths
    )
    return likeness


def _average_linkage(likeness: Vectors, sizes: Vectors, enough: float) -> list[int]:
    """The first row of each row's group. Rows are weighted by size, which SciPy's linkage cannot do."""
    leaders, sizes = np.arange(len(sizes)), sizes.copy()
    np.fill_diagonal(likeness, -1)
    nearest, rows = likeness.argmax(axis=1), np.arange(len(sizes))
    while likeness[row := likeness[rows, nearest].argmax(), nearest[row]] >= enough:
        kept, gone = sorted((row, nearest[row]))
        merged = (likeness[kept] * sizes[kept] + likeness[gone] * sizes[gone]) / (sizes[kept] + sizes[gone])
        likeness[kept] = likeness[:, kept] = merged
        likeness[gone] = likeness[:, gone] = likeness[kept, kept] = -1
        sizes[kept] += sizes[gone]
        leaders[leaders == gone] = kept
        stale = np.flatnonzero(np.isin(nearest, (kept, gone)) | (rows == kept))
        nearest[stale] = likeness[stale].argmax(axis=1)
    return [int(leader) for leader in leaders]
