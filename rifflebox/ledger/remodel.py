"""Reading stored messages again: with a second model, whose vectors wait beside the store's own, or in a language
that could not be read before."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from rifflebox.ledger import know_how
from rifflebox.ledger.queries.evidence import OF_THE_MODEL
from rifflebox.ledger.rows import NewSpan, StoredModel
from rifflebox.ledger.tables import (
    IS_CURRENT_SPAN,
    WAITING,
    concepts,
    events,
    placements,
    spans,
    statuses,
    steps,
    store,
    vectors,
)
from rifflebox.ledger.transaction import Transaction, same
from rifflebox.schemas.vocabulary import Status, Tier
from rifflebox.text.know_how import Step
from rifflebox.text.reader import Reading, ReadSpan, cues_of
from rifflebox.text.vectors import Vectors, unpack


class Stored(NamedTuple):
    id: int
    text: str
    rating: float | None
    rating_scale: float | None
    tier: Tier
    spans: list[ReadSpan]
    admitted: list[ReadSpan]
    """The first of those: the ones that it had before any later reading."""
    steps: list[Step]


def last_embedded(tx: Transaction, model: str) -> int:
    """Events are embedded in order, so this is how far an earlier attempt came."""
    return tx.highest(vectors.c.event_id, vectors.c.model == model)


def count_after(tx: Transaction, after: int) -> int:
    return tx.count(events, events.c.id > after)


def events_after(tx: Transaction, after: int, count: int) -> list[Stored]:
    return _stored(tx, events.c.id > after, count)


def among(tx: Transaction, event_ids: Collection[int]) -> list[Stored]:
    return _stored(tx, events.c.id.in_(event_ids), len(event_ids))


def add_vectors(tx: Transaction, model: str, embedded: Mapping[int, Sequence[NewSpan]]) -> None:
    tx.insert(
        vectors,
        (
            {"event_id": event_id, "position": position, "model": model, "vector": span.vector}
            for event_id, own in embedded.items()
            for position, span in enumerate(own)
            if span.vector
        ),
    )


def switch(tx: Transaction, model: StoredModel) -> None:
    """For every scope at once. Until now its vectors went by its tag, since the old model may have the same name."""
    tx.connection.execute(store.update().values(model=model.name, probe=model.probe))
    for table in (vectors, steps):
        tx.connection.execute(table.delete().where(table.c.model != model.tag))
        tx.connection.execute(table.update().values(model=model.name))


def totals(tx: Transaction, width: int) -> dict[int, Vectors]:
    """Each concept's sum of vectors, from its links."""
    query = sa.select(placements.c.concept_id, vectors.c.vector).where(
        tx.in_force(placements), placements.c.reason.is_(None)
    )
    query = query.join_from(placements, vectors, same(placements, vectors, "event_id", "position") & OF_THE_MODEL)
    sums: dict[int, Vectors] = defaultdict(lambda: np.zeros(width, dtype=np.float32))
    for page in tx.pages(query, 5_000):
        for row, vector in zip(page, unpack([row.vector for row in page]), strict=True):
            sums[row.concept_id] += vector
    return sums


def ever_seeded(tx: Transaction) -> Iterator[int]:
    query = sa.select(concepts.c.id).where(tx.in_force(concepts), concepts.c.seed.is_not(None))
    yield from (row.id for row in tx.rows(query))


def waiting(tx: Transaction, count: int) -> list[Stored]:
    """Current events with a span that was set aside for its language."""
    unread = sa.select(spans.c.event_id).where(tx.owns(spans), WAITING, IS_CURRENT_SPAN)
    is_retracted = sa.exists().where(
        tx.in_force(statuses), statuses.c.event_id == events.c.id, statuses.c.status == Status.RETRACTED
    )
    if not tx.rows(unread.limit(1)):  # as is usual, and then no event is read
        return []
    return _stored(tx, events.c.id.in_(unread) & ~is_retracted & events.c.replaced_by.is_(None), count)


def reread(tx: Transaction, model: str, event_id: int, own: Sequence[NewSpan], reading: Reading) -> None:
    for table in (vectors, spans):
        tx.delete_among(table.c.event_id, [event_id])
    tx.insert(spans, ({"event_id": event_id, "position": at} | each.read._asdict() for at, each in enumerate(own)))
    add_vectors(tx, model, {event_id: own})
    known = know_how.of_events(tx, [event_id])[event_id]  # these keep their places, which are their ids
    new = [each for each in reading.steps if all(each.sentence_start != it.sentence_start for it in known)]
    know_how.put(tx, model, {event_id: known + new})
    cues = cues_of([each.read for each in own])
    tx.update_among(events.c.id, [event_id], language=reading.language, stance=reading.stance, **cues)


def _stored(tx: Transaction, where: sa.ColumnElement[bool], count: int) -> list[Stored]:
    query = sa.select(*events.c["id", "text", "rating", "rating_scale", "tier"]).where(tx.owns(events), where)
    found = {
        row.id: Stored(row.id, row.text, row.rating, row.rating_scale, Tier(row.tier), [], [], [])
        for row in tx.rows(query.order_by(events.c.id).limit(count))
    }
    query = sa.select(*spans.c["event_id", "reader"], *spans.c[ReadSpan._fields]).where(tx.owns(spans))
    for event_id, reader, *columns in tx.rows_among(query.order_by(spans.c.position), spans.c.event_id, found):
        found[event_id].spans.append(span := ReadSpan(*columns))
        found[event_id].admitted.extend([span] * (reader is None))
    for event_id, own in know_how.of_events(tx, found).items():
        found[event_id].steps.extend(own)
    return list(found.values())
