"""Which messages an LLM has read, and putting a later reading's spans in the place of a message's own.

The spans that are replaced stay, with their vectors: history points to them, and they teach the local reader.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa

from rifflebox.ledger import cursors, inbox
from rifflebox.ledger.queries.evidence import OF_THE_MODEL
from rifflebox.ledger.replies import sendable_events
from rifflebox.ledger.rows import BY_A_PERSON, NewSpan
from rifflebox.ledger.tables import answers, events, incident_events, placements, readings, spans, vectors
from rifflebox.ledger.transaction import Query, Transaction, same
from rifflebox.schemas.vocabulary import Stance, Substance, Tier
from rifflebox.text.reader import ReadSpan, cues_of

# An older message is not read, so that a look for work costs no more in a large scope.
LATEST = 50_000
# The reader of spans that the local reader has corrected, and the cursor of the last event that it came to.
STUDENT, LEARNED = "student", "learned"
# Its position is how many messages the LLM had read when the local reader last went over the rest.
_TAUGHT, _GROWTH = "taught", 1.5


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


class Read(NamedTuple):
    id: int
    text: str
    admitted: list[NewSpan]
    current: list[NewSpan]


def readable(tx: Transaction) -> Query:
    """What staff and authorities write may become a belief, and what a person has placed stays as they saw it."""

    def has(table: sa.Table, *where: sa.ColumnElement[bool]) -> sa.Exists:
        return sa.exists().where(same(table, events, "event_id=id"), *where).correlate(events)

    return sendable_events(tx).where(
        events.c.tier.in_((Tier.ANONYMOUS, Tier.CUSTOMER)),
        has(spans, spans.c.substance.not_in((Substance.SYMBOLS, Substance.OWN_OUTPUT, Substance.OWNED_FACT))),
        ~has(placements, placements.c.closed.is_(None), placements.c.rule == BY_A_PERSON),
        events.c.id.not_in(sa.select(answers.c.event_id).where(tx.in_force(answers))),
    )


def readable_among(tx: Transaction, event_ids: Iterable[int]) -> set[int]:
    return {row.id for row in tx.rows_among(readable(tx), events.c.id, event_ids)}


def unread(tx: Transaction, reader: str) -> list[int]:
    """In their order. `reader` is a model and a prompt."""
    is_known = sa.exists().where(same(readings, events, "event_id=id"), readings.c.reader == reader).correlate(events)
    return [
        row.id
        for row in tx.rows(
            readable(tx).where(events.c.id > inbox.admitted(tx) - LATEST, ~is_known).order_by(events.c.id)
        )
    ]


def coverage(tx: Transaction, reader: str) -> tuple[int, int]:
    """How many of the messages that it may read it has read, and how many it has not."""
    its_own = same(events, readings, "id=event_id") & (readings.c.reader == reader) & (readings.c.state == State.READ)
    each = readable(tx).add_columns(readings.c.state).outerjoin(readings, its_own).subquery()
    read, every = tx.rows(sa.select(sa.func.count(each.c.state), sa.func.count()))[0]
    return read, every - read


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
    tx.delete_among(readings.c.event_id, found)
    tx.insert(readings, ({"event_id": key, "reader": reader, "state": it, "time": now} for key, it in found.items()))


def asked_since(tx: Transaction, time: datetime) -> int:
    return tx.count(readings, readings.c.time > time)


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


def teachers(tx: Transaction, count: int) -> list[tuple[int, str]]:
    """The latest messages that stand as an LLM read them, each with its reader."""
    query = sendable_events(tx).add_columns(readings.c.reader).join(readings, same(events, readings, "id=event_id"))
    query = query.where(readings.c.state == State.READ).order_by(readings.c.event_id.desc())
    return [(key, reader) for key, reader in tx.rows(query.limit(count))]


def has_more_to_learn(tx: Transaction) -> bool:
    return bool((found := cursors.read_if_present(tx, LEARNED)) and found.position < inbox.admitted(tx))


def untaught(tx: Transaction, after: int, count: int) -> tuple[list[int], int]:
    """Among the next events, those that only the local reader has read; and the last that was looked at."""
    last = inbox.admitted(tx)
    after = max(after, last - LATEST)
    reached = min(after + count, last)
    is_other = (spans.c.reader != STUDENT) | (spans.c.substance == Substance.OTHER_LANGUAGE)
    is_left = ~sa.exists().where(same(spans, events, "event_id=id"), is_other).correlate(events)
    return [row.id for row in tx.rows(readable(tx).where(events.c.id.between(after + 1, reached), is_left))], reached


def learn_again_if_grown(tx: Transaction, now: datetime) -> None:
    """Between such times, new examples serve only for new messages."""
    count = tx.count(readings, readings.c.state == State.READ)
    if not (before := cursors.read_if_present(tx, _TAUGHT)) or count >= _GROWTH * before.position:
        cursors.put(tx, _TAUGHT, count, now)
        cursors.create(tx, LEARNED, now)
        learn_again(tx)


def learn_again(tx: Transaction) -> None:
    cursors.rewind(tx, LEARNED, 0)


def have_taught(tx: Transaction, event_ids: Iterable[int]) -> bool:
    query = sa.select(readings.c.event_id).where(tx.owns(readings), readings.c.state == State.READ)
    return bool(tx.rows_among(query, readings.c.event_id, event_ids))


def with_spans(tx: Transaction, event_ids: Sequence[int]) -> list[Read]:
    texts = tx.rows_among(sa.select(*events.c["id", "text"]).where(tx.owns(events)), events.c.id, event_ids)
    found = {key: Read(key, text, [], []) for key, text in sorted(map(tuple, texts))}
    joined = spans.outerjoin(vectors, same(spans, vectors, "event_id", "position") & OF_THE_MODEL)
    query = sa.select(*spans.c["event_id", "reader", "replaced"], vectors.c.vector, *spans.c[ReadSpan._fields])
    query = query.select_from(joined).where(tx.owns(spans)).order_by(*spans.c["event_id", "position"])
    for key, reader, is_replaced, vector, *columns in tx.rows_among(query, spans.c.event_id, event_ids):
        span = NewSpan(ReadSpan(*columns), vector)
        found[key].admitted.extend([span] * (reader is None))
        found[key].current.extend([span] * (not is_replaced))
    return list(found.values())


def statements(tx: Transaction, event_id: int) -> dict[int, str]:
    """By position, replaced ones too."""
    query = sa.select(*spans.c["position", "statement"]).where(tx.owns(spans), spans.c.event_id == event_id)
    return {position: statement for position, statement in tx.rows(query) if statement}


def restate(tx: Transaction, event_id: int, new: Mapping[int, str]) -> None:
    for position, statement in new.items():
        tx.update_among(spans.c.event_id, [event_id], spans.c.position == position, statement=statement)


def replace(tx: Transaction, model: str, reader: str, new: Mapping[int, Sequence[NewSpan]]) -> dict[int, int]:
    """Returns the position of each event's first new span."""
    query = sa.select(spans.c.event_id, sa.func.count()).where(tx.owns(spans)).group_by(spans.c.event_id)
    first = {row[0]: row[1] for row in tx.rows_among(query, spans.c.event_id, new)}
    tx.update_among(spans.c.event_id, new, replaced=True)
    keyed = [({"event_id": key, "position": at}, it) for key in new for at, it in enumerate(new[key], first[key])]
    tx.insert(spans, (key | {"reader": reader} | span.read._asdict() for key, span in keyed))
    tx.insert(vectors, (key | {"model": model, "vector": span.vector} for key, span in keyed if span.vector))
    for key, own in new.items():
        tx.update_among(events.c.id, [key], **_as_a_whole(own))
    return first


def _as_a_whole(own: Sequence[NewSpan]) -> dict[str, Any]:
    sides = {each.read.stance for each in own} - {Stance.NEUTRAL}
    stance = {"stance": sides.pop() if len(sides) == 1 else "mixed"} if sides else {}
    return cues_of([each.read for each in own]) | stance
