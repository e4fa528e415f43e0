"""Incidents, their messages and their titles."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from rifflebox.ledger import written
from rifflebox.ledger.commits import Head, Signature, committing
from rifflebox.ledger.queries.reads import SENDER_ID
from rifflebox.ledger.queries.selection import COUNTS
from rifflebox.ledger.rows import Phrase
from rifflebox.ledger.tables import events, incident_events, incidents, texts
from rifflebox.ledger.transaction import Transaction, same
from rifflebox.ledger.versions import VERDICT, is_current, with_status
from rifflebox.schemas.incidents import Course
from rifflebox.schemas.vocabulary import Verdict

WORDS = "incident"
VERSION = events.c.segments["version"].as_string()


class IncidentRow(NamedTuple):
    id: int
    course: str
    onset: datetime
    ended: datetime | None
    found: datetime
    alerted: datetime | None
    anchors: list[int]
    one_version: bool
    was: float
    evidence: float
    titled_from: int
    """How many messages it had when it was given its title."""


class Member(NamedTuple):
    event: int
    own_id: str
    voice: str
    said: datetime
    version: str | None


class IncidentChange(NamedTuple):
    row: IncidentRow
    members: Collection[int] | None
    words: Sequence[Phrase] | None
    """Its title, and then its key words. With None, these or the members stay as they are."""


def rows(tx: Transaction, ended_after: datetime | None = None, ids: Collection[int] | None = None) -> list[IncidentRow]:
    query = sa.select(*incidents.c[IncidentRow._fields]).where(tx.in_force(incidents)).order_by(incidents.c.id)
    if ended_after:
        query = query.where(incidents.c.ended.is_(None) | (incidents.c.ended > ended_after))
    return [IncidentRow(*row) for row in tx.rows(query if ids is None else query.where(incidents.c.id.in_(ids)))]


def last_id(tx: Transaction) -> int:
    return tx.highest(incidents.c.id)


def members(tx: Transaction, ids: Iterable[int]) -> defaultdict[int, list[Member]]:
    """Only those that count, so that a rollback or an erasure needs to mend nothing here."""
    query = sa.select(incident_events.c.incident_id, events.c.id, SENDER_ID, *events.c["voice", "said"], VERSION)
    query = query.select_from(with_status(tx).join(incident_events, same(events, incident_events, "id=event_id")))
    query = query.where(tx.in_force(incident_events), is_current(tx), COUNTS, events.c.said.is_not(None))
    found = defaultdict[int, list[Member]](list)
    # Asked for this order, SQLite would read every event of the scope.
    for key, *member in sorted(tx.rows_among(query, incident_events.c.incident_id, ids), key=lambda row: row[1]):
        found[key].append(Member(*member))
    return found


def holding(tx: Transaction, event_ids: Iterable[int]) -> set[int]:
    query = sa.select(incident_events.c.incident_id).where(tx.in_force(incident_events))
    return {row[0] for row in tx.rows_among(query, incident_events.c.event_id, event_ids)}


def words(tx: Transaction, ids: Iterable[int]) -> defaultdict[int, list[Phrase]]:
    """Each one's title and key words, without those taken from a message that no longer counts or is suspect."""
    query = sa.select(texts.c.owner_id, *texts.c[Phrase._fields]).where(tx.in_force(texts), texts.c.role == WORDS)
    query = query.select_from(with_status(tx).join(texts, same(events, texts, "id=event_id")))
    query = query.where(COUNTS, VERDICT.in_([Verdict.PASS.value])).order_by(texts.c.position)
    found = defaultdict[int, list[Phrase]](list)
    for key, *phrase in tx.rows_among(query, texts.c.owner_id, ids):
        found[key].append(Phrase(*phrase))
    return found


def turning_points(tx: Transaction, incident_id: int) -> list[int]:
    """The commits that gave it another course, alert or title."""
    query = sa.select(incidents.c.opened, *incidents.c["course", "alerted", "titled_from"])
    query = query.where(tx.owns(incidents), incidents.c.id == incident_id).order_by(incidents.c.opened)
    steps = tx.rows(query if tx.known_at is None else query.where(incidents.c.opened <= tx.known_at))
    changed = [step[0] for at, step in enumerate(steps) if not at or step[1:] != steps[at - 1][1:]]
    rewritten = written.turning_points(tx, written.Role.INCIDENT, incident_id)
    return sorted({*changed, *rewritten})


def commit(tx: Transaction, base: Head, changes: Sequence[IncidentChange], signature: Signature) -> None:
    withdrawn = sum(each.row.course == Course.WITHDRAWN for each in changes)
    counts = {"incidents": len(changes) - withdrawn} | ({"withdrawn": withdrawn} if withdrawn else {})
    with committing(tx, base, signature, counts) as number:
        opened = {"opened": number}
        tx.close(incidents, number, ({"id": each.row.id} for each in changes))
        tx.insert(incidents, (each.row._asdict() | opened for each in changes))
        for (key, *_), new, phrases in changes:
            if new is not None:
                linked = sa.select(incident_events.c.event_id).where(incident_events.c.incident_id == key)
                old = {row[0] for row in tx.rows(linked.where(tx.in_force(incident_events)))}
                tx.close(incident_events, number, ({"incident_id": key, "event_id": it} for it in old - set(new)))
                tx.insert(incident_events, ({"incident_id": key, "event_id": it} | opened for it in set(new) - old))
            if phrases is not None:
                own = {"role": WORDS, "owner_id": key}
                tx.close(texts, number, [own])
                tx.insert(texts, (own | opened | {"position": at} | it._asdict() for at, it in enumerate(phrases)))
