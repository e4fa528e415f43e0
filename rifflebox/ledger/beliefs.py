"""Beliefs, their words and their bases."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from rifflebox.ledger.queries import reads
from rifflebox.ledger.queries.evidence import OF_THE_MODEL, POINT_TEXT
from rifflebox.ledger.tables import bases, beliefs, events, spans, texts, vectors
from rifflebox.ledger.transaction import Row, Transaction, same
from rifflebox.schemas.vocabulary import Lapse, Tier
from rifflebox.text.vectors import Vectors, unit, unpack

# Words that screening has doubts about are quoted to nobody.
UNQUOTABLE = (Lapse.QUARANTINED, Lapse.SUSPECT, Lapse.ERASED)


@dataclass(frozen=True)
class BeliefRow:
    id: int
    authority: Tier
    valid_from: datetime
    dated: bool = True
    event_id: int | None = None
    concept_id: int | None = None
    promoted_by: str | None = None
    needs: int = 1
    """How many voices of its basis must stand."""
    valid_until: datetime | None = None
    superseded_by: int | None = None
    outranked_by: int | None = None
    lapse: Lapse | None = None


@dataclass(frozen=True)
class Held:
    """A belief with its words."""

    row: BeliefRow
    subject: str | None
    statement: str
    message: tuple[str, str, int] | None = None
    """The source, id and ordinal of the message that states it. The message's other versions share them."""
    opened: int = 0


class NewBelief(NamedTuple):
    held: Held
    basis: Mapping[int, int | None]
    """Events, each with the position of its span, or None for the whole message."""


class Statement(NamedTuple):
    """A message that may state a belief."""

    id: int
    message: tuple[str, str, int]
    tier: Tier
    time: datetime
    dated: bool
    subject: str | None
    text: str


def exist(tx: Transaction) -> bool:
    return tx.scalar(sa.select(beliefs.c.id).where(tx.in_force(beliefs)).limit(1)) is not None


def last_id(tx: Transaction) -> int:
    return tx.highest(beliefs.c.id)


def held(tx: Transaction, ids: Sequence[int] | None = None) -> dict[int, Held]:
    """In any state, by id."""
    query = sa.select(beliefs, *events.c["source", "sender_id", "ordinal"]).where(tx.in_force(beliefs))
    query = query.select_from(beliefs.outerjoin(events, same(beliefs, events, "event_id=id"))).order_by(beliefs.c.id)
    rows = tx.rows(query) if ids is None else tx.rows_among(query, beliefs.c.id, ids)
    subjects, words = (reads.phrases(tx, role, ids) for role in ("subject", "statement")) if rows else ({}, {})
    return {
        row.id: Held(
            _row(row),
            subjects[row.id][0].text if row.id in subjects else None,
            words[row.id][0].text,
            (row.source, row.sender_id, row.ordinal) if row.event_id and not row.concept_id else None,
            row.opened,
        )
        for row in rows
    }


def statements(tx: Transaction, ids: Iterable[int]) -> dict[int, str]:
    """Of those that may be quoted."""
    return {key: each.statement for key, each in held(tx, list(ids)).items() if each.row.lapse not in UNQUOTABLE}


def add(tx: Transaction, commit: int, new: Sequence[NewBelief]) -> None:
    """Their words and bases, which never change. `write` adds the rows."""
    tx.insert(
        texts,
        (
            {"role": role, "owner_id": each.row.id, "position": 0, "opened": commit}
            | {"event_id": each.row.event_id, "text": text}
            for each, _ in new
            for role, text in (("subject", each.subject), ("statement", each.statement))
            if text
        ),
    )
    tx.insert(
        bases,
        (
            {"belief_id": each.row.id, "event_id": event_id, "position": position, "opened": commit}
            for each, basis in new
            for event_id, position in basis.items()
        ),
    )


def write(tx: Transaction, commit: int, rows: Sequence[BeliefRow]) -> None:
    tx.close(beliefs, commit, ({"id": each.id} for each in rows))
    tx.insert(beliefs, (vars(each) | {"opened": commit} for each in rows))


def added_in(tx: Transaction, belief_id: int) -> int:
    return int(tx.scalar(sa.select(sa.func.min(beliefs.c.opened)).where(tx.owns(beliefs), beliefs.c.id == belief_id)))


def bases_of(tx: Transaction, ids: Iterable[int]) -> dict[int, list[int]]:
    query = sa.select(*bases.c["belief_id", "event_id"]).where(tx.in_force(bases)).order_by(bases.c.event_id)
    found = defaultdict(list)
    for belief_id, event_id in tx.rows_among(query, bases.c.belief_id, ids):
        found[belief_id].append(event_id)
    return found


def resting_on(tx: Transaction, event_ids: Iterable[int]) -> set[int]:
    query = sa.select(bases.c.belief_id).where(tx.in_force(bases))
    return {row.belief_id for row in tx.rows_among(query, bases.c.event_id, event_ids)}


def statements_among(tx: Transaction, event_ids: Iterable[int], *tiers: Tier) -> list[Statement]:
    query = sa.select(events).where(tx.owns(events), events.c.tier.in_(tiers)).order_by(events.c.id)
    return [
        Statement(
            row.id,
            (row.source, row.sender_id, row.ordinal),
            Tier(row.tier),
            row.said or row.announced_for or row.received,
            bool(row.said or row.announced_for),
            row.subject,
            row.text,
        )
        for row in tx.rows_among(query, events.c.id, event_ids)
    ]


def spans_of(tx: Transaction, ids: Iterable[int]) -> dict[int, list[tuple[str, bytes]]]:
    """The raw text and the vector of each span of each one's basis."""
    is_its_span = bases.c.position.is_(None) | (bases.c.position == vectors.c.position)
    joined = bases.join(vectors, same(bases, vectors, "event_id") & is_its_span & OF_THE_MODEL)
    joined = joined.join(spans, same(vectors, spans, "event_id", "position"))
    joined = joined.join(events, same(spans, events, "event_id=id"))
    query = sa.select(bases.c.belief_id, POINT_TEXT, vectors.c.vector).select_from(joined).where(tx.in_force(bases))
    found = defaultdict(list)
    for key, text, vector in tx.rows_among(query.order_by(*spans.c["event_id", "position"]), bases.c.belief_id, ids):
        found[key].append((text, vector))
    return found


def vectors_of(tx: Transaction, wanted: Mapping[int, Held]) -> dict[int, Vectors]:
    """A stated belief has its message's spans' vectors, and an inferred one the mean of its basis's."""
    own = {key: unpack([vector for _, vector in some]) for key, some in sorted(spans_of(tx, wanted).items())}
    return {
        key: unit(some.mean(axis=0, keepdims=True)) if wanted[key].row.concept_id else some for key, some in own.items()
    }


def _row(row: Row) -> BeliefRow:
    plain = BeliefRow(**{each.name: getattr(row, each.name) for each in fields(BeliefRow)})
    return replace(plain, authority=Tier(row.authority), lapse=row.lapse and Lapse(row.lapse))
