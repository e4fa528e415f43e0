"""The sets of spans whose share of traffic is tested for a change.

Spans are matched afresh, by one rule for all times. The ledger's links will not do: a concept takes over spans that
went elsewhere before it existed, and that would look like a rise.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from rifflebox.consolidation.matching import slack
from rifflebox.insights.view import View

_MOST_CONCEPTS = 2_000
_LEAST_SLACK = 0.04
# How much less likeness puts a span in a concept's wider surroundings than in the concept.
_WIDER = 0.06
_BLOCK = 2_000


class Subject(NamedTuple):
    """A rise can be lost in a theme's total, or spread over several themes, so there are several extents."""

    extent: Literal["theme", "concept", "surroundings", "wider surroundings"]
    spans: pl.DataFrame
    """Each with its nearest concept, and that concept's theme."""


def subjects(view: View, spans: pl.DataFrame, attach: float) -> Iterator[Subject]:
    concepts = sorted(view.concepts.values(), key=lambda concept: (-concept.support, concept.id))[:_MOST_CONCEPTS]
    if spans.is_empty() or not concepts:
        return
    means = np.array([concept.total / concept.spans for concept in concepts], dtype=np.float32)
    ids, enough = np.array([concept.id for concept in concepts]), attach - max(slack(len(spans)), _LEAST_SLACK)
    matched, around = [], []
    for number, block in enumerate(spans.iter_slices(_BLOCK)):
        scores = view.similarity.between(view.vectors(block["row"]), means)
        matched.append(block.with_columns(concept=ids[scores.argmax(axis=1)], score=scores.max(axis=1)))
        rows, columns = np.nonzero(scores >= enough - _WIDER)
        around.append(
            pl.DataFrame(
                {"at": rows + number * _BLOCK, "centre": ids[columns], "close": scores[rows, columns] >= enough}
            )
        )
    spans = view.grouping.tag(pl.concat(matched, rechunk=True))

    for theme in spans.filter(pl.col("score") >= enough, ~pl.col("background")).partition_by("theme"):
        yield Subject("theme", theme)
        if len(parts := theme.partition_by("concept")) > 1:
            yield from (Subject("concept", part) for part in parts)
    for near in pl.concat(around).partition_by("centre"):
        if near["centre"][0] not in view.grouping.background:
            wider = spans[near["at"]].with_columns(close=near["close"]).filter(~pl.col("background"))
            yield Subject("surroundings", wider.filter("close").drop("close"))
            yield Subject("wider surroundings", wider.drop("close"))
