"""What every part of a digest works from."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from rifflebox.consolidation.space import Space
from rifflebox.ledger import evidence, frames, reads
from rifflebox.ledger.rows import ConceptRow, Phrase, SpanKey, opposite_of
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import event_ref
from rifflebox.schemas.policy import DigestPolicy
from rifflebox.schemas.records import Quote
from rifflebox.schemas.vocabulary import Kind, Verdict
from rifflebox.text import tone
from rifflebox.text.vectors import Vectors, unit, unpack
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
    """All before the end of the range. `shown` marks those within it, and `slice` is their place in a trend."""
    spans: pl.DataFrame
    """Their spans with a topic, each with its event's columns and whether its concept is `boilerplate`."""
    concepts: dict[int, ConceptRow]
    labels: dict[int, str]
    key_phrases: dict[int, list[Phrase]]
    packed: pl.Series

    @classmethod
    def load(
        cls, tx: Transaction, policy: DigestPolicy, since: datetime | None, until: datetime | None, after: int
    ) -> "View":
        """Events up to the id `after` are left out."""
        shown = pl.col("said") >= since if since else pl.col("said").is_not_null() if until else pl.lit(True)
        events = _with_slices(frames.event_frame(tx, until, after).with_columns(shown=shown.fill_null(False)))
        spans, concepts = (
            frames.span_frame(tx, after, with_vectors=True).with_row_index("row"),
            evidence.live_concepts(tx),
        )
        packed = spans.drop_in_place("vector")
        key_phrases = reads.phrases(tx, "key-phrase")
        spans = spans.join(events.drop("segments", "status", "reason", "detail", "language"), on="event").sort("row")
        return cls(tx, policy, events, tagged(spans, concepts), concepts, reads.labels(tx), key_phrases, packed)

    def vectors(self, rows: list[int] | pl.Series) -> Vectors:
        return unpack(self.packed.gather(rows).to_list())

    def quotes(self, spans: pl.DataFrame, concept_id: int, count: int) -> tuple[Quote, ...]:
        """Spans that bear out a concept's label and say a little more, from different voices in different words."""
        spans = spans.filter(QUOTABLE)
        if spans.is_empty():
            return ()
        length = spans["length"].to_numpy()
        telling = self.vectors(spans["row"]) @ unit(self.concepts[concept_id].mean)
        telling += 0.3 * np.minimum(length, 70) / 70 - 0.15 * (length > 100) + 0.15 * spans["leads"].to_numpy()
        telling += 0.15 * (spans["kind"] == self.concepts[concept_id].kind.value).to_numpy()
        rows = spans[np.argsort(-telling, kind="stable")[: count * 6]].to_dicts()
        texts = frames.span_texts(self.tx, (SpanKey(row["event"], row["position"]) for row in rows))
        keys = [terms(phrase.text) for phrase in self.key_phrases.get(concept_id, ())[:2]]
        for row in rows:
            row["text"] = texts[SpanKey(row["event"], row["position"])]
        rows.sort(key=lambda row: [key.isdisjoint(terms(row["text"])) for key in keys])
        chosen: dict[frozenset[str], dict[str, Any]] = {}
        for row in rows:
            if all(row["voice"] != other["voice"] for other in chosen.values()):
                chosen.setdefault(terms(row["text"]), row)
        return tuple(quote(row, row["text"]) for row in chosen.values())[:count]

    def kind_of(self, spans: pl.DataFrame) -> Kind:
        """By wording. Ratings only correct it: praise must be rated well, and what is rated very badly is a problem."""
        kind = tone.prevailing(map(Kind, spans["kind"]))
        ratings = spans["rating"].drop_nulls().to_numpy()
        if len(ratings) < 3 or not self._ratings.std():
            return kind
        above_usual = (ratings.mean() - self._ratings.mean()) / self._ratings.std()
        if above_usual <= (-0.7 if kind == Kind.REQUEST else -0.45):
            return Kind.PROBLEM
        if kind == Kind.REMARK and above_usual >= 0.7:
            return Kind.PRAISE
        return (
            Kind.REMARK
            if kind == Kind.PRAISE and above_usual < 0.3 and ratings.std() > 0.8 * self._ratings.std()
            else kind
        )

    def trend(self, spans: pl.DataFrame) -> tuple[float, ...]:
        """These spans' messages as a share of all, over equal slices of the range."""
        totals = self._slice_totals
        slices = dict(zip(spans["event"], spans["slice"], strict=True)).values()
        hits = np.bincount([each for each in slices if each is not None], minlength=len(totals))
        return tuple(np.round(hits / np.maximum(totals, 1), 4).tolist())

    @cached_property
    def space(self) -> Space:
        return Space.around(self.vectors(self.spans["row"].gather_every(len(self.spans) // 5_000 + 1)))

    @cached_property
    def _ratings(self) -> np.ndarray:
        return self.events["rating"].drop_nulls().to_numpy()

    @cached_property
    def _slice_totals(self) -> np.ndarray:
        return np.bincount(self.events["slice"].drop_nulls().to_numpy())


def tagged(spans: pl.DataFrame, concepts: Mapping[int, ConceptRow]) -> pl.DataFrame:
    """With whether each span's concept is `boilerplate`, and whether the span says the `opposite` of it."""
    opposites = {key: side.value for key, each in concepts.items() if (side := opposite_of(each.kind))}
    opposite = pl.col("concept").replace_strict(opposites, default=None, return_dtype=pl.String) == pl.col("stance")
    boilerplate = pl.col("concept").is_in([key for key, each in concepts.items() if each.boilerplate])
    return spans.with_columns(boilerplate=boilerplate.fill_null(False), opposite=opposite.fill_null(False))


def leading_concepts(spans: pl.DataFrame) -> list[int]:
    """By their voices among these spans, with more weight on those that open with them."""
    said = set(zip(spans["concept"], spans["voice"], spans["leads"], strict=True))
    voices = Counter(concept for concept, _, leads in said for _ in range(3 if leads else 1))
    return sorted(voices, key=lambda concept: (-voices[concept], concept))


def quote(row: dict[str, Any], text: str) -> Quote:
    return Quote(event=row["own_id"], ref=event_ref(row["event"]), text=text, time=row["said"])


def own_ids(spans: pl.DataFrame) -> tuple[str, ...]:
    return tuple(spans.unique("event", maintain_order=True)["own_id"])


def _with_slices(events: pl.DataFrame) -> pl.DataFrame:
    seconds = pl.when("shown").then(pl.col("said").dt.epoch("s"))
    first, last, count = events.select(first=seconds.min(), last=seconds.max(), count=seconds.count()).row(0)
    slices = min(_TREND_SLICES, count // _FEWEST_IN_A_SLICE)
    if slices < 2 or first == last:
        return events.with_columns(slice=pl.lit(None, pl.Int64))
    return events.with_columns(slice=((seconds - first) * slices // (last - first)).clip(0, slices - 1))
