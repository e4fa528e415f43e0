"""Knowing a version again under a new id, and what a restored store is to do with it when it comes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import sqlalchemy as sa

from rifflebox.ledger.rows import Origin
from rifflebox.ledger.tables import awaited, events, statuses
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.vocabulary import Status


class Identity(NamedTuple):
    id: int
    source: str
    sender_id: str
    content_hash: str
    origin: Origin


_IDENTITIES = sa.select(*events.c[Identity._fields]).order_by(events.c.id)


def identities(tx: Transaction, event_ids: Iterable[int]) -> list[Identity]:
    return [Identity(*row) for row in tx.rows_among(_IDENTITIES.where(tx.owns(events)), events.c.id, event_ids)]


def identities_after(tx: Transaction, event_id: int) -> Iterator[Identity]:
    for page in tx.pages(_IDENTITIES.where(tx.owns(events), events.c.id > event_id), 5_000):
        yield from (Identity(*row) for row in page)


def retracted_in(tx: Transaction, event_ids: Iterable[int]) -> list[int]:
    """The commits by which those of them that are retracted were, the latest first."""
    query = sa.select(statuses.c.opened).where(tx.in_force(statuses), statuses.c.status == Status.RETRACTED)
    return sorted({row.opened for row in tx.rows_among(query, statuses.c.event_id, event_ids)}, reverse=True)


def exist(tx: Transaction) -> bool:
    return tx.has(awaited)


def among(tx: Transaction, status: Status, fingerprints: Iterable[str]) -> set[str]:
    query = sa.select(awaited.c.fingerprint).where(tx.owns(awaited), awaited.c.status == status)
    return {row.fingerprint for row in tx.rows_among(query, awaited.c.fingerprint, fingerprints)}


def add(tx: Transaction, status: Status, fingerprints: set[str]) -> None:
    new = fingerprints - among(tx, status, fingerprints)
    tx.insert(awaited, ({"fingerprint": each, "status": status} for each in new))


def remove(tx: Transaction, status: Status, fingerprints: Iterable[str]) -> None:
    tx.delete_among(awaited.c.fingerprint, fingerprints, awaited.c.status == status)
