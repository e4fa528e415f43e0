"""What the look for campaigns reads: busy voices, and messages that share a band."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

import sqlalchemy as sa

from rifflebox.ledger.tables import events, sketches, verdicts
from rifflebox.ledger.transaction import Transaction

LOOK_BACK = 20_000
"""How many events before a batch are looked through for copies."""


def busy_voices(tx: Transaction, voices: Iterable[str], fewest: int) -> list[str]:
    query = sa.select(events.c.voice).where(tx.owns(events)).group_by(events.c.voice).having(sa.func.count() >= fewest)
    return [row.voice for row in tx.rows_among(query, events.c.voice, voices)]


def latest_of_voice(tx: Transaction, voice: str, last: int, count: int) -> list[int]:
    query = sa.select(events.c.id).where(tx.owns(events), events.c.voice == voice)
    return sorted(row.id for row in tx.rows(query) if row.id <= last)[-count:]


def first_heard(tx: Transaction, voices: Iterable[str]) -> dict[str, datetime]:
    first = sa.func.min(sa.func.coalesce(events.c.said, events.c.received))
    query = sa.select(events.c.voice, first).where(tx.owns(events)).group_by(events.c.voice)
    return {row[0]: row[1] for row in tx.rows_among(query, events.c.voice, voices)}


def sharing_bands(tx: Transaction, bands: Iterable[int], after: int) -> dict[int, set[int]]:
    query = sa.select(*sketches.c["band", "event_id"]).where(tx.owns(sketches), sketches.c.event_id > after)
    found = defaultdict(set)
    for band, event_id in tx.rows_among(query, sketches.c.band, bands):
        found[band].add(event_id)
    return found


def judged_again(tx: Transaction, event_ids: Iterable[int]) -> set[int]:
    query = sa.select(verdicts.c.event_id).where(tx.in_force(verdicts))
    return {row.event_id for row in tx.rows_among(query, verdicts.c.event_id, event_ids)}


def known_authors(tx: Transaction, pseudonyms: Iterable[str]) -> set[str]:
    query = sa.select(events.c.author).distinct().where(tx.owns(events))
    return {row.author for row in tx.rows_among(query, events.c.author, pseudonyms)}
