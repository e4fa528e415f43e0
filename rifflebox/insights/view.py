"""What every part of a digest works from."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from rifflebox.insights import themes
from rifflebox.ledger import evidence, frames, reads
from rifflebox.ledger.rows import ConceptRow, SpanKey
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import event_ref
from rifflebox.schemas.policy import DigestPolicy
from rifflebox.schemas.records import Quote
from rifflebox.schemas.vocabulary import Kind, Verdict
from rifflebox.text import tone
from rifflebox.text.words import terms

QUOTABLE = pl.col("verdict") == Verdict.PASS.value
_TREND_SLICES = 10
# A slice with fewer messages than this says more about chance than about the theme.
_FEWEST_IN_A_SLICE = 20


@dataclass(frozen=True)
class View:
    tx: Transaction
    policy: DigestPolicy
    events: pl.DataFrame
    """All before the end of the range. `shown` marks those within it."""
    spans: pl.DataFrame
    """Their spans with a topic, each with its event's columns, its `theme` and whether that is `background`."""
    concepts: dict[int, ConceptRow]
    labels: dict[int, str]

    @classmethod
    def load(cls, tx: Transaction, policy: DigestPolicy, since: datetime | None, until: datetime | None) -> "View":
        shown = pl.col("said") >= since if since else pl.col("said").is_not_null() if until else pl.lit(True)
        events = frames.event_frame(tx, until).with_columns(shown=shown.fill_null(False))
        spans, concepts = frames.span_frame(tx), evidence.live_concepts(tx)
        theme_of, apart = _grouping(tx, policy, concepts, spans)
        spans = spans.join(events.drop("segments", "status", "reason", "detail"), on="event")
        spans = spans.sort("event", "position").with_columns(
            theme=pl.col("concept").replace_strict(theme_of, default=None, return_dtype=pl.Int64),
            background=pl.col("concept").is_in(list(apart)).fill_null(False),
        )
        return cls(tx, policy, events, spans, concepts, reads.labels(tx))

    def quotes(self, spans: pl.DataFrame, count: int) -> tuple[Quote, ...]:
        """Typical spans that are long enough to say something, from different voices and in different words."""
        telling = pl.col("score").fill_null(0) + 0.1 * pl.col("leads") + 0.1 * (pl.col("kind") == kind_of(spans).value)
        telling += 0.3 * pl.col("length").clip(0, 70) / 70 - 0.2 * (pl.col("length") > 160)
        best = spans.filter(QUOTABLE).sort(telling, "event", descending=True)
        rows = best.unique("voice", keep="first", maintain_order=True).head(count * 3).to_dicts()
        texts = frames.span_texts(self.tx, (SpanKey(row["event"], row["position"]) for row in rows))
        chosen: dict[frozenset[str], Quote] = {}
        for row in rows:
            text = texts[SpanKey(row["event"], row["position"])]
            chosen.setdefault(terms(text), quote(row, text))
        return tuple(chosen.values())[:count]

    def leading_concepts(self, spans: pl.DataFrame) -> list[int]:
        """By their voices among these spans."""
        voices = spans.group_by("concept").agg(pl.col("voice").n_unique())
        return voices.sort("voice", "concept", descending=[True, False])["concept"].to_list()

    def trend(self, event_ids: Iterable[int]) -> tuple[float, ...]:
        """These events' share of the range's messages, over equal slices of its time."""
        timed = self.events.filter("shown", pl.col("said").is_not_null())
        times = timed["said"].dt.epoch("s").to_numpy()
        slices = min(_TREND_SLICES, len(times) // _FEWEST_IN_A_SLICE)
        if slices < 2 or times.min() == times.max():
            return ()
        totals, edges = np.histogram(times, slices)
        hits, _ = np.histogram(times[timed["event"].is_in(list(event_ids)).to_numpy()], edges)
        return tuple(np.round(hits / np.maximum(totals, 1), 4).tolist())


def same_theme(tx: Transaction, policy: DigestPolicy, concept_id: int) -> list[int]:
    """The other concepts that a digest counts with this one."""
    theme_of, _ = _grouping(tx, policy, evidence.live_concepts(tx), frames.span_frame(tx))
    return [other for other, theme in theme_of.items() if theme == theme_of.get(concept_id) and other != concept_id]


def _grouping(
    tx: Transaction, policy: DigestPolicy, concepts: dict[int, ConceptRow], spans: pl.DataFrame
) -> tuple[dict[int, int], set[int]]:
    apart = themes.background(spans.drop_nulls("concept"))
    return themes.group(concepts, reads.phrases(tx, "key-phrase"), apart, policy.theme_similarity), apart


def kind_of(spans: pl.DataFrame) -> Kind:
    return tone.prevailing(map(Kind, spans["kind"]))


def quote(row: dict[str, Any], text: str) -> Quote:
    return Quote(event=row["own_id"], ref=event_ref(row["event"]), text=text, time=row["said"])


def own_ids(spans: pl.DataFrame) -> tuple[str, ...]:
    return tuple(spans.unique("event", maintain_order=True)["own_id"])
