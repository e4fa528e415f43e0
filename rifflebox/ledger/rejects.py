"""Input that could not be read. A reject that is later admitted stays on record as replayed."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from rifflebox.ledger.commits import lock_counter, set_counter
from rifflebox.ledger.queries.reads import describe
from rifflebox.ledger.rows import NewReject, Origin
from rifflebox.ledger.tables import commits, rejects, texts
from rifflebox.ledger.transaction import Transaction, same
from rifflebox.schemas.records import Reject

_OUTSTANDING = rejects.c.replayed.is_(None)


class Rejected(NamedTuple):
    """A reject without its text."""

    id: int
    fingerprint: str
    source: str
    origin: Origin
    reason: str
    received: datetime


def add(tx: Transaction, source: str, new: Sequence[NewReject], now: datetime) -> None:
    """One that is already held takes the latest reason."""
    if not new:
        return
    last_id, unseen = lock_counter(tx, "rejects"), {each.fingerprint: each for each in new}
    query = sa.select(*rejects.c["id", "fingerprint", "reason"]).where(tx.owns(rejects))
    for held in tx.rows_among(query, rejects.c.fingerprint, unseen):
        if (reason := unseen.pop(held.fingerprint).reason) != held.reason:
            tx.connection.execute(rejects.update().where(tx.owns(rejects), rejects.c.id == held.id), {"reason": reason})
    fresh = list(enumerate(unseen.values(), last_id + 1))
    shared = {"source": source, "received": now}
    tx.insert(
        rejects,
        (shared | {"id": n} | {key: value for key, value in r._asdict().items() if key != "text"} for n, r in fresh),
    )
    tx.insert(texts, ({"role": "reject", "owner_id": n, "position": 0, "opened": 0, "text": r.text} for n, r in fresh))
    set_counter(tx, "rejects", last_id + len(fresh))


def mark_replayed(tx: Transaction, fingerprints: Iterable[str], now: datetime) -> None:
    tx.update_among(rejects.c.fingerprint, fingerprints, _OUTSTANDING, replayed=now)


def count(tx: Transaction) -> int:
    if tx.horizon is not None:
        return int(tx.scalar(sa.select(commits.c.rejects).where(tx.owns(commits), commits.c.number == tx.horizon)) or 0)
    return tx.count(rejects, _OUTSTANDING)


def outstanding(tx: Transaction) -> Iterator[Reject]:
    return (reject for _, _, reject in _with_text(tx, _OUTSTANDING))


def all_held(tx: Transaction) -> Iterator[tuple[int, str, Reject]]:
    """Replayed ones too, each with its id and fingerprint."""
    return _with_text(tx, sa.true())


def _with_text(tx: Transaction, where: sa.ColumnElement[bool]) -> Iterator[tuple[int, str, Reject]]:
    joined = rejects.join(texts, same(rejects, texts, "id=owner_id") & (texts.c.role == "reject"))
    query = sa.select(rejects, texts.c.text).select_from(joined).where(tx.owns(rejects), where)
    for page in tx.pages(query.order_by(rejects.c.id)):
        for row in page:
            plain = {name: getattr(row, name) for name in ("reason", "source", "received", "text", "author")}
            yield row.id, row.fingerprint, Reject(origin=describe(row.origin), **plain)


def between(tx: Transaction, after: int, last: int) -> list[Rejected]:
    """Those still outstanding among the ids after `after`, up to and with `last`."""
    query = sa.select(*rejects.c[Rejected._fields]).where(tx.owns(rejects), _OUTSTANDING)
    return [
        Rejected(*row) for row in tx.rows(query.where(rejects.c.id.between(after + 1, last)).order_by(rejects.c.id))
    ]
