"""What every part of a digest works from: a selection's messages and its baseline's, without their texts or vectors."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import polars as pl

from rifflebox.consolidation.kinds import kind_of_a_set
from rifflebox.consolidation.space import Space
from rifflebox.insights import periods
from rifflebox.insights.ratings import Ratings, on_one_scale, with_scales
from rifflebox.ledger import know_how, written
from rifflebox.ledger.queries import evidence, frames, reads
from rifflebox.ledger.queries.selection import Times, concept_ids, plausible_times, resolved
from rifflebox.ledger.rows import ConceptRow, Phrase, SpanKey, opposite_of
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import event_ref
from rifflebox.schemas.policy import DigestPolicy
from rifflebox.schemas.records import Quote
from rifflebox.schemas.selection import Selection
from rifflebox.schemas.vocabulary import Kind, Stance, Status, Verdict
from rifflebox.text.vectors import Vectors, unit, unpack
from rifflebox.text.words import is_prose, terms

QUOTABLE = pl.col("verdict") == Verdict.PASS.value
_DAY = 86_400
_CUES = ("correction", "leaving", "lost_data")
# Screening misses things, so only a short, plain value may go into a sentence of ours.
_PLAIN_VALUE = re.compile(r"[\w.+()/,-]{1,30}(?: [\w.+()/,-]{1,15}){0,3}")
# Quotes are chosen among this many of the latest spans, and this many are read for each that is wanted.
_QUOTED_AMONG, _READ_FOR_A_QUOTE = 500, 4
_SPANS_FOR_A_BACKGROUND = 5_000


@dataclass(frozen=True)
class View:
    tx: Transaction
    policy: DigestPolicy
    selection: Selection
    """With `last` turned into a range."""
    now: datetime | None
    counted: pl.DataFrame
    """The messages that count. `shown` marks the selection's, and `recent` and `baseline` the two that are compared."""
    uncounted: pl.DataFrame
    """The rest of what came in, for the account alone."""
    slices: list[datetime]
    """When each slice of a trend starts. An event's is its `slice`."""
    spans: pl.DataFrame
    """Those of `counted` with a topic, each with its event's columns and whether its concept is `boilerplate`."""
    concepts: dict[int, ConceptRow]
    labels: dict[int, str]
    key_phrases: dict[int, list[Phrase]]
    _packed: dict[int, bytes] = field(default_factory=dict)

    @classmethod
    def load(cls, tx: Transaction, policy: DigestPolicy, selection: Selection) -> "View":
        selection, plausible = resolved(tx, selection), plausible_times(tx)
        arrived = periods.without_stray_dates(frames.event_frame(tx, selection), selection, plausible)
        counted = _with_baseline(tx, policy, selection, plausible, arrived.filter("counts"))
        slices = periods.slices_of(counted["said"].filter(counted["shown"]))
        counted = on_one_scale(with_scales(counted)).with_columns(
            pl.when("shown").then(periods.slice_of(counted["said"], slices)).alias("slice")
        )
        of_events = counted.with_columns(unplaced=pl.col("status") == Status.RESIDUAL.value)
        of_events = of_events.drop("segments", "status", "reason", "detail", "language", "source", "counts")
        spans = frames.span_frame(tx, counted["event"]).with_row_index("row")
        concepts = evidence.live_concepts(tx)
        return cls(
            tx,
            policy,
            selection,
            plausible and plausible.last,
            counted,
            arrived.filter(~pl.col("counts")),
            slices,
            tagged(spans.join(of_events, on="event", maintain_order="left").rechunk(), concepts),
            concepts,
            reads.labels(tx),
            reads.phrases(tx, "key-phrase"),
        )

    def vectors(self, rows: list[int] | pl.Series) -> Vectors:
        """Of these rows of `spans`. They are read from the ledger when first asked for."""
        rows = rows if isinstance(rows, list) else rows.to_list()
        if unread := [row for row in rows if row not in self._packed]:
            events, positions = (self.spans[name].gather(unread).to_list() for name in ("event", "position"))
            found = frames.span_vectors(self.tx, events)
            self._packed.update(zip(unread, map(found.__getitem__, zip(events, positions, strict=True)), strict=True))
        return unpack([self._packed[row] for row in rows])

    def quotes(
        self, spans: pl.DataFrame, concept_id: int | None, count: int, phrases: Sequence[Phrase] = ()
    ) -> tuple[Quote, ...]:
        """Spans that bear out a concept's label and say a little more, from different voices in different words.

        With no concept, those that are most typical of the set.
        """
        spans = spans.filter(QUOTABLE).tail(_QUOTED_AMONG)
        if spans.is_empty():
            return ()
        vectors, concept = self.vectors(spans["row"]), self.concepts.get(concept_id or 0)
        similarity = vectors @ unit(concept.mean if concept else vectors.mean(axis=0))
        spans = spans.with_columns(score=similarity, concept=pl.lit(0))
        kind = concept.kind if concept else self.kind_of(spans["kind"], spans["rating"])
        return self._quotes(spans, count, {0: kind}, {0: self.key_phrases.get(concept_id or 0, phrases)})[0]

    def without_advice(self, spans: pl.DataFrame) -> pl.DataFrame:
        """Those that an alert may quote, since people act on one in haste.

        The reader misses most of the steps that are links or commands, so only prose will do.
        """
        spans = spans.filter(QUOTABLE).tail(_QUOTED_AMONG)
        keys = list(map(SpanKey, spans["event"], spans["position"]))
        texts, steps = frames.span_texts(self.tx, keys), know_how.of_events(self.tx, spans["event"])
        is_plain = [not steps[key.event_id] and is_prose(texts[key]) for key in keys]
        return spans.filter(pl.Series(is_plain, dtype=pl.Boolean))

    def quotes_by_concept(self, spans: pl.DataFrame, count: int) -> dict[int, tuple[Quote, ...]]:
        """As `quotes`, for all their concepts at once, by how well each span fitted when it was placed."""
        kinds = {key: each.kind for key, each in self.concepts.items()}
        return self._quotes(spans.filter(QUOTABLE), count, kinds, self.key_phrases)

    def _quotes(
        self, spans: pl.DataFrame, count: int, kinds: Mapping[int, Kind], phrases: Mapping[int, Sequence[Phrase]]
    ) -> dict[int, tuple[Quote, ...]]:
        length, own_kind = pl.col("length"), _by_concept({key: kind.value for key, kind in kinds.items()})
        telling = pl.col("score").fill_null(0) + 0.3 * length.clip(upper_bound=70) / 70 - 0.15 * (length > 100)
        telling += 0.15 * pl.col("leads") + 0.15 * (own_kind == pl.col("kind").cast(pl.String))
        best = spans.select("concept", "event", "position", "own_id", "voice", "said", telling=telling)
        best = best.sort("telling", descending=True, maintain_order=True)
        best = best.group_by("concept", maintain_order=True).head(count * _READ_FOR_A_QUOTE)
        texts = frames.span_texts(self.tx, map(SpanKey, best["event"], best["position"]))
        rows: dict[int, list[dict[str, Any]]] = {}
        for row in best.to_dicts():
            rows.setdefault(row["concept"], []).append(row | {"text": texts[SpanKey(row["event"], row["position"])]})
        return {key: _different(some, phrases.get(key, ()))[:count] for key, some in rows.items()}

    def kind_of(self, kinds: Iterable[str], ratings: Iterable[float | None]) -> Kind:
        """Of spans that are no concept's own. A concept's kind is the one that is stored."""
        return kind_of_a_set(map(Kind, kinds), [each for each in ratings if each is not None], self._all_ratings)

    def trend(self, spans: pl.DataFrame) -> tuple[float, ...]:
        """These spans' messages as a share of all, in each slice of the range."""
        return self.trend_of(spans["slice"].filter(spans["event"].is_first_distinct()).drop_nulls().to_list())

    def trend_of(self, slices: Sequence[int]) -> tuple[float, ...]:
        hits = Counter(slices)
        return tuple(round(hits[at] / max(total, 1), 4) for at, total in enumerate(self.slice_totals))

    def shares(self, messages: pl.DataFrame) -> tuple[float | None, float | None]:
        return self.shares_of(int(messages["recent"].sum()), int(messages["baseline"].sum()))

    def shares_of(self, in_recent: int, in_baseline: int) -> tuple[float | None, float | None]:
        """Of the recent period and of the baseline. None when there is nothing to compare."""
        recent, baseline = self.period_totals
        if not (recent and baseline):
            return None, None
        return round(in_recent / recent, 5), round(in_baseline / baseline, 5)

    def rating_agrees(self) -> pl.Expr:
        """Stars never decide a stance, but those that contradict it make a poor example of it."""
        rating, usual = pl.col("rating"), self.counted["rating"].mean() or 0
        agrees = pl.when(pl.col("stance") == Stance.FOR.value).then(rating >= usual).otherwise(rating <= usual)
        return agrees.fill_null(True)

    @cached_property
    def titles(self) -> dict[int, written.Title]:
        """Those of `labels` that a model wrote."""
        return written.titles(self.tx, written.Role.CONCEPT)

    @cached_property
    def shown(self) -> pl.DataFrame:
        return self.counted.filter("shown")

    @cached_property
    def texts(self) -> pl.DataFrame:
        found = frames.raw_texts(self.tx, self.counted["event"])
        return self.counted.select(
            "event", "shown", text=pl.Series(map(found.get, self.counted["event"]), dtype=pl.String)
        )

    @cached_property
    def placed(self) -> pl.DataFrame:
        """The range's spans in concepts. A selection that names concepts is about those alone."""
        named = concept_ids(self.tx, self.selection) or list(self.concepts)
        return self.spans.filter("shown", pl.col("concept").is_in(named))

    @cached_property
    def links(self) -> pl.DataFrame:
        return self.placed.filter(~pl.col("boilerplate"))

    @cached_property
    def members(self) -> pl.DataFrame:
        """A row for each message of each concept, as `selection` counts them: with its `side`, and what it says."""
        sided = pl.col("stance").filter(pl.col("stance") != Stance.NEUTRAL.value).cast(pl.String)
        of_the_event = pl.col("voice", "own_id", "said", "verdict", "rating", "slice", "boilerplate", *_CUES).first()
        by_message = self.placed.group_by("concept", "event", maintain_order=True)
        found = by_message.agg(of_the_event, pl.col("leads").any(), side=sided.min())
        return found.with_columns(
            otherwise=(pl.col("side") == _opposite(self.concepts)).fill_null(False),
            corrects=pl.col("correction").is_not_null() & pl.col("leads") & ~self.is_of_kind(Kind.PRAISE),
        )

    def is_of_kind(self, kind: Kind) -> pl.Expr:
        return pl.col("concept").is_in([key for key, each in self.concepts.items() if each.kind == kind])

    @cached_property
    def ratings(self) -> Ratings:
        return Ratings(self.shown["rating"].count(), float(self.shown["rating"].sum()))

    @cached_property
    def segments(self) -> pl.DataFrame:
        """A row for each segment of each event in the range. The source is one."""
        day = (pl.col("said").dt.epoch("s") // _DAY).fill_null(0).cast(pl.Int32)
        shown = self.shown.select("event", "voice", "segments", "source", day=day)
        kinds = shown.group_by("segments", "source").len().rows()
        spelling = usual_spellings((segments_of(spelt, source), count) for spelt, source, count in kinds)
        values = [
            (spelt, source, name, spelling[name, value])
            for spelt, source, _ in kinds
            for name, value in segments_of(spelt, source).items()
            if _PLAIN_VALUE.fullmatch(value)
        ]
        known = pl.DataFrame(
            values, dict.fromkeys(("segments", "source", "name", "value"), pl.Categorical), orient="row"
        )
        return shown.join(known, on=["segments", "source"]).select("event", "voice", "day", "name", "value")

    @cached_property
    def period_totals(self) -> tuple[int, int]:
        return int(self.counted["recent"].sum()), int(self.counted["baseline"].sum())

    @cached_property
    def space(self) -> Space:
        sample = self.spans["row"].gather_every(len(self.spans) // _SPANS_FOR_A_BACKGROUND + 1)
        return Space.around(self.vectors(sample))

    @cached_property
    def _all_ratings(self) -> list[float]:
        ratings = self.counted["rating"].drop_nulls()
        return ratings.gather_every(len(ratings) // _SPANS_FOR_A_BACKGROUND + 1).to_list()

    @cached_property
    def slice_totals(self) -> list[int]:
        return periods.in_each_slice(self.counted["slice"], self.slices)


def tagged(spans: pl.DataFrame, concepts: Mapping[int, ConceptRow]) -> pl.DataFrame:
    """With whether each span's concept is `boilerplate`, and whether the span says the `opposite` of it."""
    opposite = _opposite(concepts) == pl.col("stance")
    boilerplate = pl.col("concept").is_in([key for key, each in concepts.items() if each.boilerplate])
    return spans.with_columns(boilerplate=boilerplate.fill_null(False), opposite=opposite.fill_null(False))


def grouped(rows: pl.DataFrame, column: str, where: pl.Expr | bool = True) -> Iterator[pl.DataFrame]:
    """As `filter` and `partition_by`, but one at a time: thousands of small frames take far more memory than one."""
    rows = rows.rechunk()
    places = rows.lazy().with_row_index().filter(where).group_by(column, maintain_order=True).agg("index").collect()
    for some in places["index"]:
        yield rows[some]


def leading_concepts(spans: pl.DataFrame) -> list[int]:
    """By their voices among these spans, with more weight on those that open with them."""
    said = set(zip(spans["concept"], spans["voice"], spans["leads"], strict=True))
    voices = Counter(concept for concept, _, leads in said if concept for _ in range(3 if leads else 1))
    return sorted(voices, key=lambda concept: (-voices[concept], concept))


def quote(row: dict[str, Any], text: str) -> Quote:
    return Quote(event=row["own_id"], ref=event_ref(row["event"]), text=text, time=row["said"])


def own_ids(spans: pl.DataFrame) -> tuple[str, ...]:
    return tuple(spans.unique("event", maintain_order=True)["own_id"])


def refs_of(spans: pl.DataFrame) -> tuple[str, ...]:
    return tuple(map(event_ref, spans["event"].unique(maintain_order=True)))


def segments_of(spelt: str, source: str) -> dict[str, str]:
    return {**json.loads(spelt), "source": source}


def usual_spellings(counted: Iterable[tuple[Mapping[str, str], int]]) -> dict[tuple[str, str], str]:
    """For each segment's value, the commonest that differs from it only in case. Sources are told apart by case."""
    uses = Counter[tuple[str, str]]()
    for segments, count in counted:
        uses.update(dict.fromkeys(segments.items(), count))
    usual = {(name, value.lower()): value for name, value in sorted(uses, key=lambda key: (uses[key], key))}
    return {(name, value): value if name == "source" else usual[name, value.lower()] for name, value in uses}


def _with_baseline(
    tx: Transaction, policy: DigestPolicy, selection: Selection, plausible: Times | None, shown: pl.DataFrame
) -> pl.DataFrame:
    """With no `since`, both periods are parts of the selection. With one, the baseline is read too."""
    events, said = shown.with_columns(shown=True), pl.col("said")
    if not (plausible and (last := shown.select(said.max()).item())):
        return events.with_columns(recent=False, baseline=False)
    recent = selection.since or periods.start_of_recent(shown["said"])
    start = periods.start_of_baseline(tx, selection, Times(recent, last), plausible.first, policy.baseline_days)
    if selection.since and start < recent:
        # No message that counts is held, so none needs blanking, which is slow.
        earlier = frames.event_frame(replace(tx, withholding=False), selection.but(since=start, until=recent))
        events = pl.concat([earlier.filter("counts").with_columns(shown=False), events]).sort("event")
    return events.with_columns(
        recent=(said >= recent).fill_null(False), baseline=said.is_between(start, recent, "left").fill_null(False)
    )


def _by_concept(values: Mapping[int, str]) -> pl.Expr:
    return pl.col("concept").replace_strict(dict(values), default=None, return_dtype=pl.String)


def _opposite(concepts: Mapping[int, ConceptRow]) -> pl.Expr:
    return _by_concept({key: side.value for key, each in concepts.items() if (side := opposite_of(each.kind))})


def _different(rows: list[dict[str, Any]], phrases: Sequence[Phrase]) -> tuple[Quote, ...]:
    """Those that use the first key phrases come first."""
    keys, chosen = [terms(phrase.text) for phrase in phrases[:2]], dict[frozenset[str], dict[str, Any]]()

    for row in sorted(rows, key=lambda row: sum(key.isdisjoint(terms(row["text"])) for key in keys)):
        if all(row["voice"] != other["voice"] for other in chosen.values()):
            chosen.setdefault(terms(row["text"]), row)
    return tuple(quote(row, row["text"]) for row in chosen.values())
