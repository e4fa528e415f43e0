"""The only writes that destroy what people said. Ids and codes stay, so the chain still holds."""

import re
from collections.abc import Iterable
from datetime import datetime

import sqlalchemy as sa

from rifflebox.ledger.rows import NOBODY
from rifflebox.ledger.tables import (
    bookmarks,
    commits,
    events,
    proposals,
    rejects,
    sketches,
    spans,
    texts,
    tombstones,
    vectors,
)
from rifflebox.ledger.transaction import Transaction, chunks

ERASED = "[erased]"
_NAMES = texts.c.role.not_in(("reject", "insight"))
_GONE = ("author", "said", "language", "rating", "subject")


def destroy_events(tx: Transaction, event_ids: Iterable[int]) -> None:
    nobody = NOBODY + sa.cast(events.c.id, sa.Text)
    blank = dict.fromkeys(_GONE) | {"text": "", "segments": {}, "notes": [], "voice": nobody, "claimant": nobody}
    for some in chunks(event_ids, 5_000):
        tx.connection.execute(events.update().where(tx.owns(events), events.c.id.in_(some)).values(blank))
        tx.connection.execute(texts.update().where(tx.owns(texts), texts.c.event_id.in_(some)).values(text=ERASED))
        for table in (spans, vectors, sketches):
            tx.connection.execute(table.delete().where(tx.owns(table), table.c.event_id.in_(some)))


def destroy_rejects(tx: Transaction, reject_ids: Iterable[int], now: datetime) -> None:
    """They are no longer outstanding, so `replay` passes them by."""
    for some in chunks(reject_ids, 500):
        words = texts.delete().where(tx.owns(texts), texts.c.role == "reject", texts.c.owner_id.in_(some))
        tx.connection.execute(words)
        update = rejects.update().where(tx.owns(rejects), rejects.c.id.in_(some))
        tx.connection.execute(update.values(author=None, replayed=now))


def concepts_named_with(tx: Transaction, words: re.Pattern[str]) -> set[int]:
    query = sa.select(*texts.c["owner_id", "text"]).where(tx.in_force(texts), _NAMES)
    return {row.owner_id for row in tx.rows(query) if words.search(row.text)}


def strike_out(tx: Transaction, words: re.Pattern[str], *, from_names: bool) -> None:
    """From what the team itself wrote, and with `from_names` from every name that a concept has had."""
    places: list[tuple[sa.Column[str], sa.ColumnElement[bool]]] = [
        (commits.c.note, sa.true()),
        (proposals.c.note, sa.true()),
    ]
    watching = commits.c.cause.in_(("watch", "unwatch"))
    names = [(proposals.c.label, sa.true()), (texts.c.text, _NAMES), (commits.c.about, watching)]
    names.append((bookmarks.c.name, bookmarks.c.kind == "watch"))
    for column, where in [*places, *names] if from_names else places:
        table = column.table
        for (text,) in tx.rows(sa.select(column).distinct().where(tx.owns(table), where, column.is_not(None))):
            if words.search(text):
                update = table.update().where(tx.owns(table), where, column == text)
                tx.connection.execute(update.values({column: words.sub(ERASED, text)}))


def bury(tx: Transaction, fingerprints: set[str]) -> None:
    tx.insert(tombstones, ({"fingerprint": each} for each in fingerprints - buried(tx, fingerprints)))


def has_buried(tx: Transaction) -> bool:
    return tx.scalar(sa.select(tombstones.c.fingerprint).where(tx.owns(tombstones)).limit(1)) is not None


def buried(tx: Transaction, fingerprints: Iterable[str]) -> set[str]:
    query = sa.select(tombstones.c.fingerprint).where(tx.owns(tombstones))
    return {row.fingerprint for row in tx.rows_among(query, tombstones.c.fingerprint, fingerprints)}
