"""What was asked of an LLM, and its replies. Each names the events whose words it was given, and goes with them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from rifflebox.ledger.tables import UNUSED, events, inbox, replies, reply_events, statuses
from rifflebox.ledger.transaction import Query, Transaction, same
from rifflebox.ledger.versions import VERDICT, with_status
from rifflebox.schemas.llm import Request
from rifflebox.schemas.vocabulary import Status, Verdict


class Asked(NamedTuple):
    key: str
    producer: str
    about: Mapping[str, Any]
    reply: str | None
    events: tuple[int, ...]


def sendable_events(tx: Transaction) -> Query:
    """The ids of the current messages that passed screening, and are not held or withdrawn."""
    joined = with_status(tx).outerjoin(inbox, same(events, inbox, "id=event_id"))
    counts = statuses.c.status.in_((Status.ATTACHED, Status.RESIDUAL)) | inbox.c.event_id.is_not(None)
    query = sa.select(events.c.id).select_from(joined)
    return query.where(tx.owns(events), events.c.replaced_by.is_(None), VERDICT == Verdict.PASS, counts)


def sendable(tx: Transaction, event_ids: Iterable[int]) -> set[int]:
    return {row.id for row in tx.rows_among(sendable_events(tx), events.c.id, event_ids)}


def record(tx: Transaction, model: str, request: Request, now: datetime) -> None:
    """Before it is sent, so that an erasure meanwhile leaves its reply no place."""
    key = request.key(model)
    row = {"key": key, "producer": request.prompt.producer(model), "about": dict(request.about), "time": now}
    tx.insert_if_absent(replies, row | {"unused": False})
    for event_id in request.events:
        tx.insert_if_absent(reply_events, {"key": key, "event_id": event_id})


def store(tx: Transaction, key: str, reply: str, now: datetime) -> bool:
    """False if it was never asked for, has been forgotten, or has a reply already."""
    update = replies.update().where(tx.owns(replies), replies.c.key == key, replies.c.reply.is_(None))
    return bool(tx.connection.execute(update.values(reply=reply, time=now, unused=True)).rowcount)


def find(tx: Transaction, key: str) -> Asked | None:
    return next(iter(_asked(tx, replies.c.key == key)), None)


def unused(tx: Transaction, producer: str) -> list[Asked]:
    return _asked(tx, sa.and_(UNUSED, replies.c.producer == producer))


def mark_used(tx: Transaction, keys: Iterable[str]) -> None:
    tx.update_among(replies.c.key, keys, unused=False)


def forget(tx: Transaction, event_ids: Iterable[int]) -> None:
    query = sa.select(reply_events.c.key).where(tx.owns(reply_events))
    discard(tx, {row.key for row in tx.rows_among(query, reply_events.c.event_id, event_ids)})


def discard(tx: Transaction, keys: Collection[str]) -> None:
    for table in (replies, reply_events):
        tx.delete_among(table.c.key, keys)


def _asked(tx: Transaction, where: sa.ColumnElement[bool]) -> list[Asked]:
    rows = tx.rows(sa.select(*replies.c[Asked._fields[:-1]]).where(tx.owns(replies), where))
    query = sa.select(*reply_events.c["key", "event_id"]).where(tx.owns(reply_events))
    held = defaultdict(list)
    for key, event_id in tx.rows_among(query, reply_events.c.key, (row.key for row in rows)):
        held[key].append(event_id)
    found = [Asked(key, producer, about, reply, tuple(sorted(held[key]))) for key, producer, about, reply in rows]
    return sorted(found, key=lambda each: (each.events, each.key))
