"""What a digest reads: tables of events and spans, and the text of chosen ones."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl
import sqlalchemy as sa

from rifflebox.ledger.queries.evidence import HAS_TOPIC, OF_THE_MODEL, PLACED_SPANS, SPAN_TEXT
from rifflebox.ledger.queries.reads import SENDER_ID
from rifflebox.ledger.queries.selection import COUNTS, STATUS, selected, within
from rifflebox.ledger.rows import SpanKey
from rifflebox.ledger.tables import events, placements, spans, statuses, vectors
from rifflebox.ledger.themes import FILED_AS
from rifflebox.ledger.transaction import Query, Row, Transaction, built_once, chunks, same
from rifflebox.ledger.versions import VERDICT, with_status
from rifflebox.schemas.selection import Selection
from rifflebox.schemas.vocabulary import Harm, Kind, Stance, Status, Tier, Verdict
from rifflebox.text.clean import readable, readable_lines

_TIME = pl.Datetime("us", "UTC")
_AT_ONCE = 5_000
EVENT: dict[str, tuple[Any, Any]] = {
    "event": (events.c.id, pl.Int64),
    "own_id": (SENDER_ID, pl.String),
    "said": (events.c.said, _TIME),
    "voice": (events.c.voice, pl.String),
    "signed": (events.c.author.is_not(None), pl.Boolean),
    "language": (events.c.language, pl.Categorical),
    "rating": (events.c.rating, pl.Float64),
    "scale": (events.c.rating_scale, pl.Float64),
    "file": (events.c.origin["name"].as_string(), pl.Categorical),
    "segments": (sa.cast(events.c.segments, sa.Text), pl.Categorical),
    "source": (events.c.source, pl.Categorical),
    "tier": (events.c.tier, pl.Enum(Tier)),
    "verdict": (VERDICT, pl.Enum(Verdict)),
    "status": (STATUS, pl.Enum(Status)),
    "reason": (statuses.c.reason, pl.Categorical),
    "detail": (statuses.c.detail, pl.Categorical),
    "correction": (events.c.correction, pl.Categorical),
    "leaving": (events.c.leaving, pl.Boolean),
    "lost_data": (events.c.lost_data, pl.Boolean),
    "counts": (COUNTS, pl.Boolean),
}
SPAN: dict[str, tuple[Any, Any]] = {
    "event": (placements.c.event_id, pl.Int64),
    "position": (placements.c.position, pl.Int32),
    "concept": (placements.c.concept_id, pl.Int64),
    "filed_as": (FILED_AS, pl.Int64),
    "score": (placements.c.score, pl.Float64),
    "start": (spans.c.start, pl.Int32),
    "length": (spans.c.stop - spans.c.start, pl.Int32),
    "leads": (spans.c.leads | spans.c.main, pl.Boolean),
    "main": (spans.c.main, pl.Boolean),
    "stance": (spans.c.stance, pl.Enum(Stance)),
    "kind": (spans.c.kind, pl.Enum(Kind)),
    "harm": (spans.c.harm, pl.Enum(Harm)),
    "gravity": (spans.c.gravity, pl.Float32),
}


def event_frame(tx: Transaction, selection: Selection) -> pl.DataFrame:
    """All that came in, without its text. `counts` marks the messages that count."""
    found = _frame(tx, EVENT, with_status(tx), within(tx, selection))
    return found.with_columns(pl.col("counts", "leaving", "lost_data").fill_null(False))


def time_frame(tx: Transaction, selection: Selection) -> pl.DataFrame:
    return _frame(tx, {name: EVENT[name] for name in ("event", "said")}, with_status(tx), selected(tx, selection))


def span_frame(tx: Transaction, event_ids: Iterable[int]) -> pl.DataFrame:
    """Their spans with a topic. Those with no concept are the unmatched ones."""
    query = _select(SPAN, PLACED_SPANS).where(tx.in_force(placements), HAS_TOPIC)
    return gathered(SPAN, (tx.rows_among(query, placements.c.event_id, some) for some in chunks(event_ids, _AT_ONCE)))


def span_vectors(tx: Transaction, event_ids: Iterable[int]) -> dict[tuple[int, int], bytes]:
    """Packed, by event and position."""
    return {(event, at): vector for event, at, vector in tx.rows_among(_vectors(tx), vectors.c.event_id, event_ids)}


def span_texts(tx: Transaction, keys: Iterable[SpanKey]) -> dict[SpanKey, str]:
    wanted = set(keys)
    rows = tx.rows_among(_span_texts(tx), spans.c.event_id, (key.event_id for key in wanted))
    return {SpanKey(event, at): readable(text) for event, at, text in rows if (event, at) in wanted}


def corrections(tx: Transaction, event_ids: Iterable[int]) -> dict[int, str]:
    """The last span of each that corrects."""
    query = (
        _span_texts(tx).where(spans.c.correction.is_not(None), spans.c.replaced.is_(None)).order_by(spans.c.position)
    )
    return {event: readable(text) for event, _, text in tx.rows_among(query, spans.c.event_id, event_ids)}


def raw_texts(tx: Transaction, event_ids: Iterable[int]) -> dict[int, str]:
    query = sa.select(*events.c["id", "text"]).where(tx.owns(events))
    return {row[0]: row[1] for row in tx.rows_among(query, events.c.id, event_ids)}


def event_texts(tx: Transaction, event_ids: Iterable[int], longest: int) -> dict[int, str]:
    """Longer messages are left out."""
    query = sa.select(*events.c["id", "text"]).where(tx.owns(events), sa.func.length(events.c.text) <= longest)
    return {row.id: readable_lines(row.text) for row in tx.rows_among(query, events.c.id, event_ids)}


@built_once
def _vectors(tx: Transaction) -> Query:
    return sa.select(*vectors.c["event_id", "position", "vector"]).where(tx.owns(vectors), OF_THE_MODEL)


@built_once
def _span_texts(tx: Transaction) -> Query:
    query = sa.select(*spans.c["event_id", "position"], SPAN_TEXT).where(tx.owns(spans))
    return query.join_from(spans, events, same(spans, events, "event_id=id"))


def _select(columns: dict[str, tuple[Any, Any]], source: sa.FromClause) -> Query:
    return sa.select(*(column for column, _ in columns.values())).select_from(source)


def _frame(
    tx: Transaction, columns: dict[str, tuple[Any, Any]], source: sa.FromClause, where: sa.ColumnElement[bool]
) -> pl.DataFrame:
    return gathered(columns, tx.pages(_select(columns, source).where(where), _AT_ONCE))


def gathered(columns: dict[str, tuple[Any, Any]], pages: Iterable[Sequence[Row]]) -> pl.DataFrame:
    schema = {name: kind for name, (_, kind) in columns.items()}
    parts = (pl.DataFrame(dict(zip(schema, zip(*page, strict=True), strict=True)), schema) for page in pages if page)
    return pl.concat([pl.DataFrame(schema=schema), *parts]).sort(list(schema)[:2])
