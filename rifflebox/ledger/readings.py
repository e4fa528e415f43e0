"""Which messages an LLM has read, and putting a later reading's spans in the place of a message's own.

The spans that are replaced stay, with their vectors: history points to them, and they teach the local reader.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa

from rifflebox.ledger.queries.evidence import OF_THE_MODEL
from rifflebox.ledger.replies import sendable_events
from rifflebox.ledger.rows import BY_A_PERSON, NewSpan
from rifflebox.ledger.tables import (
    answers,
    counters,
    events,
    incident_events,
    placements,
    readings,
    spans,
    vectors,
)
from rifflebox.ledger.transaction import Query, Transaction, chunks, same
from rifflebox.schemas.vocabulary import Stance, Substance, Tier
from rifflebox.text.reader import cues_of

# An older message is not read, so that a look for work costs no more in a large scope.
LATEST = 50_000


class State(StrEnum):
    READ = "read"
    DOUBTED = "doubted"
    """It was asked about beside others, and is to be asked about alone."""
    FAILED = "failed"
    """It got no valid reading even alone."""


class Candidate(NamedTuple):
    id: int
    vector: bytes | None
    """Of the main span that it was admitted with."""
    fit: float | None
    """How well that span fits its concept. None if it has none."""
    is_rising: bool


def readable(tx: Transaction) -> Query:
    """What staff and authorities write may become a belief, and what a person has placed stays as they saw it."""

    def has(table: sa.Table, *where: sa.ColumnElement[bool]) -> sa.Exists:
        return sa.exists().where(same(table, events, "event_id=id"), *where).correlate(events)

    return sendable_events(tx).where(
        events.c.tier.in_((Tier.ANONYMOUS, Tier.CUSTOMER)),
        has(spans, spans.c.substance.not_in((Substance.SYMBOLS, Substance.OWN_OUTPUT, Substance.OWNED_FACT))),
        ~has(placements, placements.c.closed.is_(None), placements.c.rule == BY_A_PERSON),
        ~sa.exists().where(tx.in_force(answers), answers.c.event_id == events.c.id).correlate(events)
        if tx.scalar(sa.select(answers.c.event_id).where(tx.in_force(answers)).limit(1))
        else sa.true(),
    )


def readable_among(tx: Transaction, event_ids: Iterable[int]) -> set[int]:
    return {row.id for row in tx.rows_among(readable(tx), events.c.id, event_ids)}


def unread(tx: Transaction, reader: str) -> list[int]:
    """In their order. `reader` is a model and a prompt."""
    last = tx.scalar(sa.select(counters.c.events).where(tx.owns(counters))) or 0
    is_known = sa.exists().where(same(readings, events, "event_id=id"), readings.c.reader == reader).correlate(events)
    return [row.id for row in tx.rows(readable(tx).where(events.c.id > last - LATEST, ~is_known).order_by(events.c.id))]


def in_state(tx: Transaction, reader: str, state: State, before: datetime | None = None) -> list[int]:
    query = sa.select(readings.c.event_id).where(
        tx.owns(readings), readings.c.reader == reader, readings.c.state == state
    )
    query = query.where(readings.c.time < before) if before else query
    return [row[0] for row in tx.rows(query.order_by(readings.c.event_id))]


def states(tx: Transaction, reader: str, event_ids: Iterable[int]) -> dict[int, State]:
    query = sa.select(*readings.c["event_id", "state"]).where(tx.owns(readings), readings.c.reader == reader)
    return {key: State(state) for key, state in tx.rows_among(query, readings.c.event_id, event_ids)}


def mark(tx: Transaction, reader: str, found: Mapping[int, State], now: datetime) -> None:
    for some in chunks(found, 500):
        tx.connection.execute(readings.delete().where(tx.owns(readings), readings.c.event_id.in_(some)))
    tx.insert(readings, ({"event_id": key, "reader": reader, "state": it, "time": now} for key, it in found.items()))


def asked_since(tx: Transaction, time: datetime) -> int:
    return int(tx.scalar(sa.select(sa.func.count()).where(tx.owns(readings), readings.c.time > time)))


def candidates(tx: Transaction, event_ids: Sequence[int]) -> list[Candidate]:
    is_first_main = same(spans, events, "event_id=id") & spans.c.main & spans.c.reader.is_(None)
    joined = events.outerjoin(spans, is_first_main)
    joined = joined.outerjoin(vectors, same(spans, vectors, "event_id", "position") & OF_THE_MODEL)
    fit = sa.select(sa.func.max(placements.c.score)).where(
        same(placements, events, "event_id=id"), placements.c.closed.is_(None), placements.c.reason.is_(None)
    )
    is_rising = sa.exists().where(same(incident_events, events, "event_id=id"), incident_events.c.closed.is_(None))
    query = sa.select(events.c.id, vectors.c.vector, fit.scalar_subquery(), is_rising).select_from(joined)
    return sorted(Candidate(*row) for row in tx.rows_among(query.where(tx.owns(events)), events.c.id, event_ids))


def replace(tx: Transaction, model: str, reader: str, new: Mapping[int, Sequence[NewSpan]]) -> dict[int, int]:
    """Returns the position of each event's first new span."""
    query = sa.select(spans.c.event_id, sa.func.count()).where(tx.owns(spans)).group_by(spans.c.event_id)
    first = {row[0]: row[1] for row in tx.rows_among(query, spans.c.event_id, new)}
    for some in chunks(new, 500):
        tx.connection.execute(spans.update().where(tx.owns(spans), spans.c.event_id.in_(some)).values(replaced=True))
    keyed = [({"event_id": key, "position": at}, it) for key in new for at, it in enumerate(new[key], first[key])]
    tx.insert(spans, (key | {"reader": reader} | span.read._asdict() for key, span in keyed))
    tx.insert(vectors, (key | {"model": model, "vector": span.vector} for key, span in keyed if span.vector))
    for key, own in new.items():
        update = events.update().where(tx.owns(events), events.c.id == key)
        tx.connection.execute(update.values(**_as_a_whole(own)))
    return first


def _as_a_whole(own: Sequence[NewSpan]) -> dict[str, Any]:
    sides = {each.read.stance for each in own} - {Stance.NEUTRAL}
    stance = {"stance": sides.pop() if len(sides) == 1 else "mixed"} if sides else {}
    return cues_of([each.read for each in own]) | stance
