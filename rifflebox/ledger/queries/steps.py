"""Steps, with their words and their messages."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from rifflebox.ledger.know_how import OF_THE_MODEL, StepKey
from rifflebox.ledger.queries.evidence import between
from rifflebox.ledger.queries.selection import STANDS, among, selected
from rifflebox.ledger.tables import events, placements, statuses, steps, verdicts
from rifflebox.ledger.transaction import Query, Transaction, same
from rifflebox.ledger.versions import VERDICT, is_current, was_known, with_status
from rifflebox.schemas.selection import Selection
from rifflebox.schemas.vocabulary import WAYS_OF_WORKING, Advice, Status, Verdict


class Found(NamedTuple):
    """A step, with its words and its message."""

    event_id: int
    position: int
    advice: Advice
    vector: bytes
    about: bytes
    text: str
    sentence: str
    sender_id: str
    voice: str
    said: datetime | None
    length: int
    is_quotable: bool
    stands: bool

    @property
    def key(self) -> StepKey:
        return StepKey(self.event_id, self.position)


def tried(tx: Transaction, selection: Selection, latest: int) -> list[Found]:
    """The steps of workarounds, in their order of arrival."""
    query = _found(tx).where(selected(tx, selection), steps.c.advice.not_in(WAYS_OF_WORKING))
    query = query.order_by(steps.c.event_id.desc(), steps.c.position.desc()).limit(latest)
    return [Found(*row) for row in reversed(tx.rows(query))]


def ways_of_working(tx: Transaction) -> list[Found]:
    """Of every version of each message, in their order of arrival."""
    query = _found(tx).where(steps.c.advice.in_(WAYS_OF_WORKING), was_known(tx), tx.was_said(events))
    return [Found(*row) for row in tx.rows(query.order_by(*steps.c["event_id", "position"]))]


def held_ways_of_working(tx: Transaction) -> list[int]:
    """The messages with one that screening has doubts about, and that nobody has reviewed."""
    own = sa.select(steps.c.event_id).where(tx.owns(steps), steps.c.advice.in_(WAYS_OF_WORKING))
    query = sa.select(events.c.id).select_from(with_status(tx)).where(tx.owns(events), events.c.id.in_(own))
    is_doubted = VERDICT.not_in([Verdict.PASS.value]) & verdicts.c.review.is_(None)
    query = query.where(is_current(tx), is_doubted, STANDS | (statuses.c.status == Status.QUARANTINED))
    return [row.id for row in tx.rows(query.order_by(events.c.id))]


def concepts_of(tx: Transaction, event_ids: Iterable[int]) -> defaultdict[int, set[int]]:
    query = sa.select(*placements.c["event_id", "concept_id"])
    query, found = query.where(tx.in_force(placements), placements.c.reason.is_(None)), defaultdict(set)
    for event_id, concept_id in tx.rows_among(query, placements.c.event_id, event_ids):
        found[event_id].add(concept_id)
    return found


def commonest_concept(tx: Transaction, selection: Selection) -> int | None:
    own = tx.in_force(placements), placements.c.reason.is_(None), among(tx, selection, placements.c.event_id)
    query = sa.select(placements.c.concept_id).where(*own).group_by(placements.c.concept_id)
    found: int | None = tx.scalar(query.order_by(sa.func.count().desc(), placements.c.concept_id).limit(1))
    return found


def _found(tx: Transaction) -> Query:
    query = sa.select(
        *steps.c["event_id", "position", "advice", "vector", "about"],
        between(steps.c.start, steps.c.stop),
        between(steps.c.sentence_start, steps.c.sentence_stop),
        *events.c["sender_id", "voice", "said"],
        sa.func.length(events.c.text),
        VERDICT.in_([Verdict.PASS.value]),
        STANDS,
    )
    joined = with_status(tx).join(steps, same(events, steps, "id=event_id"))
    return query.select_from(joined).where(tx.owns(steps), OF_THE_MODEL)
