"""Relations, and the spans that are read to find them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from rifflebox.ledger.queries.evidence import OF_THE_MODEL, PLACED_SPANS, SPAN_TEXT
from rifflebox.ledger.queries.reads import SENDER_ID
from rifflebox.ledger.tables import events, placements, relations, spans, statuses, vectors
from rifflebox.ledger.transaction import Row, Transaction, built_once, same
from rifflebox.ledger.versions import VERDICT, with_status
from rifflebox.schemas.vocabulary import Basis, Reason, RelationType, Status, Tier, Verdict

_COUNTS = statuses.c.status.in_((Status.ATTACHED, Status.RESIDUAL))


class RelationRow(NamedTuple):
    type: RelationType
    basis: Basis
    event_id: int
    source: str | None = None
    target: str | None = None
    position: int | None = None
    start: int | None = None
    stop: int | None = None
    detail: str | None = None
    author: str | None = None


class Attested(NamedTuple):
    """A row whose evidence counts and has passed screening, with that evidence."""

    id: int
    row: RelationRow
    concept_id: int | None
    """Where its span is."""
    own_id: str
    source: str
    tier: Tier
    voice: str
    said: datetime | None
    time: datetime
    """When it was said, or else received."""
    words: str
    """From `start` to `stop`, raw."""


class Said(NamedTuple):
    """A span that has a topic and counts."""

    event_id: int
    position: int
    start: int
    stop: int
    tier: Tier
    subject: str | None
    stance: str
    text: str
    """Raw."""
    vector: bytes


def add(tx: Transaction, commit: int, groups: Iterable[Sequence[RelationRow]]) -> int:
    """The rows of a group share an id. Returns the last id."""
    last = tx.highest(relations.c.id)
    numbered = list(enumerate(groups, last + 1))
    tx.insert(relations, (row._asdict() | {"id": key, "opened": commit} for key, rows in numbered for row in rows))
    return last + len(numbered)


def remove(tx: Transaction, commit: int, relation_id: int) -> None:
    tx.close(relations, commit, [{"id": relation_id}])


def count(tx: Transaction, type: str) -> int:
    query = sa.select(sa.func.count(relations.c.id.distinct())).where(tx.in_force(relations))
    return int(tx.scalar(query.where(relations.c.type == type)))


def most_voices(tx: Transaction, type: str) -> int:
    """That state a link of this type about any one concept."""
    joined = relations.join(placements, same(relations, placements, "event_id", "position") & tx.in_force(placements))
    voices = sa.func.count(events.c.voice.distinct())
    query = sa.select(voices).select_from(joined.join(events, same(relations, events, "event_id=id")))
    query = query.where(tx.in_force(relations), relations.c.type == type, placements.c.concept_id.is_not(None))
    return int(tx.scalar(query.group_by(placements.c.concept_id).order_by(voices.desc()).limit(1)) or 0)


def retire(tx: Transaction, commit: int, type: str) -> None:
    tx.close(relations, commit, [{"type": type}])


def bring_back(tx: Transaction, commit: int, retired_by: int) -> None:
    rows = tx.rows(sa.select(relations).where(tx.owns(relations), relations.c.closed == retired_by))
    tx.insert(relations, (row._asdict() | {"opened": commit, "closed": None} for row in rows))


def is_a_persons(tx: Transaction, relation_id: int) -> bool:
    query = sa.select(relations.c.id).where(tx.in_force(relations), relations.c.author.is_not(None))
    return tx.scalar(query.where(relations.c.id == relation_id).limit(1)) is not None


def found_in(tx: Transaction, event_ids: Iterable[int]) -> set[RelationRow]:
    query = sa.select(relations).where(tx.in_force(relations), relations.c.author.is_(None))
    return set(map(_row, tx.rows_among(query, relations.c.event_id, event_ids)))


def attested(tx: Transaction, *, drift: bool) -> list[Attested]:
    """Either the messages that contradict a belief, or all other rows. The latest message first."""
    its_span = same(relations, placements, "event_id", "position") & tx.in_force(placements)
    joined = with_status(tx).join(relations, same(events, relations, "id=event_id")).outerjoin(placements, its_span)
    words = sa.func.substr(events.c.text, relations.c.start + 1, relations.c.stop - relations.c.start).label("words")
    query = sa.select(relations, placements.c.concept_id, SENDER_ID, events.c.source.label("channel"), words)
    query = query.add_columns(*events.c["tier", "voice", "said", "received"]).select_from(joined)
    is_drift = (relations.c.type == RelationType.CONTRADICTS) & relations.c.author.is_(None)
    query = query.where(tx.in_force(relations), is_drift if drift else ~is_drift, _COUNTS, tx.was_said(events))
    return [
        Attested(
            row.id,
            _row(row),
            row.concept_id,
            row.own_id,
            row.channel,
            Tier(row.tier),
            row.voice,
            row.said,
            row.said or row.received,
            row.words or "",
        )
        # In the primary key's own order, SQLite would read every event of the scope to find the few with a row.
        for row in tx.rows(query.where(VERDICT.in_([Verdict.PASS])).order_by(-events.c.id, relations.c.id))
    ]


def said_in(tx: Transaction, event_ids: Iterable[int]) -> list[Said]:
    query = _said(tx).order_by(*placements.c["event_id", "position"])
    return list(map(_span, tx.rows_among(query, placements.c.event_id, event_ids)))


def latest_said(tx: Transaction, tiers: Sequence[Tier], count: int) -> list[Said]:
    query = _said(tx).where(events.c.tier.in_(tiers)).order_by(placements.c.event_id.desc(), placements.c.position)
    return list(map(_span, tx.rows(query.limit(count))))


@built_once
def _said(tx: Transaction) -> sa.Select[*tuple[Any, ...]]:
    joined = PLACED_SPANS.join(events, same(placements, events, "event_id=id"))
    joined = joined.join(vectors, same(placements, vectors, "event_id", "position") & OF_THE_MODEL)
    columns = (*spans.c["event_id", "position", "start", "stop"], *events.c["tier", "subject"])
    has_topic = placements.c.reason.is_(None) | (placements.c.reason == Reason.UNMATCHED)
    return (
        sa.select(*columns, spans.c.stance, SPAN_TEXT, vectors.c.vector)
        .select_from(joined)
        .where(tx.in_force(placements), has_topic)
    )


def _span(row: Row) -> Said:
    return Said(*row)._replace(tier=Tier(row.tier))


def _row(row: Row) -> RelationRow:
    plain = RelationRow(*(getattr(row, name) for name in RelationRow._fields))
    return plain._replace(type=RelationType(row.type), basis=Basis(row.basis))
