"""What consolidation reads: spans with their vectors, concepts with their centroids, and the links between."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from rifflebox.ledger.rows import ConceptRow, Evidence, Placement, SpanKey
from rifflebox.ledger.tables import centroids, concepts, events, placements, spans, store, vectors
from rifflebox.ledger.transaction import Row, Transaction, same
from rifflebox.schemas.vocabulary import Kind, Reason, State, Verdict
from rifflebox.text.clean import readable

SPAN_TEXT = sa.func.substr(events.c.text, spans.c.start + 1, spans.c.stop - spans.c.start).label("text")


def of_events(tx: Transaction, event_ids: Iterable[int]) -> list[Evidence]:
    """A span whose vector is missing, or is not of the model's width, is left out."""
    is_whole = sa.func.length(vectors.c.vector) == sa.select(sa.func.length(store.c.probe)).scalar_subquery()
    query = _with_evidence(spans, spans).where(tx.owns(spans), is_whole).order_by(spans.c.event_id, spans.c.position)
    return _evidence(tx.rows_among(query, spans.c.event_id, event_ids))


def of_concept(tx: Transaction, concept_id: int, latest: int | None = None) -> list[Evidence]:
    return _placed(tx, placements.c.concept_id == concept_id, latest)


def unmatched(tx: Transaction, latest: int, after: int | None = None) -> list[Evidence]:
    """With `after`, only those that later commits left unmatched."""
    is_recent = placements.c.concept_id.is_(None) if after is None else placements.c.opened > after
    return _placed(tx, is_recent & (placements.c.reason == Reason.UNMATCHED), latest)


def moved_after(tx: Transaction, commit: int) -> set[SpanKey]:
    query = sa.select(*placements.c["event_id", "position"]).where(tx.owns(placements), placements.c.closed > commit)
    return {SpanKey(*row) for row in tx.rows(query)}


def live_concepts(tx: Transaction, ids: Iterable[int] | None = None) -> dict[int, ConceptRow]:
    """A concept that is no longer live has no centroid, so a stale id from the index finds nothing here."""
    query = sa.select(concepts, *centroids.c["spans", "total"]).where(tx.in_force(concepts))
    query = query.join_from(concepts, centroids, same(concepts, centroids, "id=concept_id")).order_by(concepts.c.id)
    return {
        row.id: ConceptRow(
            id=row.id,
            total=np.frombuffer(row.total, dtype="<f4"),
            spans=row.spans,
            revision=row.revision,
            state=State(row.state),
            kind=Kind(row.kind),
            support=row.support,
            messages=row.messages,
            first_seen=row.first_seen,
            last_seen=row.last_seen,
        )
        for row in (tx.rows(query) if ids is None else tx.rows_among(query, concepts.c.id, ids))
    }


def concepts_changed_after(tx: Transaction, commit: int) -> set[int]:
    return {
        row.id for row in tx.rows(sa.select(concepts.c.id).where(tx.in_force(concepts), concepts.c.opened > commit))
    }


def linked_spans(tx: Transaction) -> int:
    return int(tx.scalar(sa.select(sa.func.sum(centroids.c.spans)).where(tx.owns(centroids))) or 0)


def last_concept_id(tx: Transaction) -> int:
    return int(tx.scalar(sa.select(sa.func.max(concepts.c.id)).where(tx.owns(concepts))) or 0)


def placements_of(tx: Transaction, event_ids: Iterable[int]) -> list[Placement]:
    return [
        Placement(
            SpanKey(row.event_id, row.position),
            row.rule,
            row.concept_id,
            row.reason and Reason(row.reason),
            row.score,
            row.nearest_id,
        )
        for row in tx.rows_among(sa.select(placements).where(tx.in_force(placements)), placements.c.event_id, event_ids)
    ]


def already_counted(tx: Transaction, voices: Iterable[str], ignoring: set[int]) -> set[tuple[str, int]]:
    """Which of these voices support which concepts, by events other than those ignored."""
    said = tx.rows_among(sa.select(*events.c["id", "voice"]).where(tx.owns(events)), events.c.voice, voices)
    voice_of = {row.id: row.voice for row in said if row.id not in ignoring}
    return {(voice_of[each.key.event_id], each.concept_id) for each in placements_of(tx, voice_of) if each.concept_id}


def _with_evidence(first: sa.Table, joined: sa.FromClause) -> sa.Select[*tuple[Any, ...]]:
    joined = joined.join(vectors, same(first, vectors, "event_id", "position"))
    joined = joined.join(events, same(first, events, "event_id=id"))
    columns = (
        *spans.c["event_id", "position", "leads", "kind"],
        *events.c["voice", "said", "verdict"],
        vectors.c.vector,
    )
    return sa.select(*columns, SPAN_TEXT).select_from(joined)


def _placed(tx: Transaction, where: sa.ColumnElement[bool], latest: int | None) -> list[Evidence]:
    query = _with_evidence(placements, placements.join(spans, same(placements, spans, "event_id", "position")))
    query = query.where(tx.in_force(placements), where).order_by(placements.c.event_id.desc()).limit(latest)
    return sorted(_evidence(tx.rows(query)))


def _evidence(rows: Sequence[Row]) -> list[Evidence]:
    return [
        Evidence(
            SpanKey(event_id, position), voice, said, verdict == Verdict.PASS, leads, Kind(kind), readable(text), vector
        )
        for event_id, position, leads, kind, voice, said, verdict, vector, text in rows
    ]
