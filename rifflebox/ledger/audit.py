"""Checks that the ledger agrees with itself. Each yields a sentence for every mismatch."""

from collections.abc import Iterator

import numpy as np
import sqlalchemy as sa

from rifflebox.ledger import checkpoints
from rifflebox.ledger.commits import Head, chained, hash_of, head
from rifflebox.ledger.projections.counts import Counts, count_links
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.tables import (
    IS_CURRENT_SPAN,
    commits,
    concepts,
    counters,
    events,
    inbox,
    placements,
    spans,
    statuses,
    vectors,
)
from rifflebox.ledger.transaction import Transaction, same
from rifflebox.ledger.versions import with_status
from rifflebox.schemas.base import commit_ref, concept_ref, event_ref
from rifflebox.schemas.vocabulary import Reason, Status
from rifflebox.text.vectors import unpack


def chain_problems(tx: Transaction) -> Iterator[str]:
    previous, compacted, total = Head(), checkpoints.latest(tx), 0
    for row in tx.rows(sa.select(commits).where(tx.owns(commits)).order_by(commits.c.number)):
        if row.number != previous.number + 1 or row.previous_hash != previous.hash:
            yield f"Commit {commit_ref(row.number)} does not follow {commit_ref(previous.number)}."
        elif previous.time and row.time <= previous.time:
            yield f"Commit {commit_ref(row.number)} is not later than the one before."
        parts = chained(tx, row._asdict())
        if row.number <= compacted.number:
            total += checkpoints.weight(row.number, parts)
        elif hash_of(parts) != row.hash:
            yield f"Commit {commit_ref(row.number)} does not match its hash: it or its rows were changed."
        previous = Head(row.number, row.hash, row.time)
    is_in_the_chain = not compacted.number or compacted.number < compacted.opened <= previous.number
    if checkpoints.as_seal(total) != compacted.seal or not is_in_the_chain:
        yield f"The compacted history up to {commit_ref(compacted.number)} does not match its seal: it was changed."
    if previous != head(tx):
        yield f"The log ends at {commit_ref(previous.number)}, which is not the scope's head."


def event_count(tx: Transaction) -> int:
    return tx.count(events, events.c.replaced_by.is_(None))


def event_problems(tx: Transaction) -> Iterator[str]:
    stored = tx.count(events)
    if stored != (admitted := tx.highest(counters.c.events)):
        yield f"{admitted} event versions were admitted, but {stored} are stored."

    def count(table: sa.Table, *where: sa.ColumnElement[bool]) -> sa.ScalarSelect[int]:
        rows = sa.select(sa.func.count()).select_from(table).where(same(table, events, "event_id=id"), *where)
        return rows.correlate(events).scalar_subquery()

    is_open = placements.c.closed.is_(None)
    query = sa.select(
        events.c.id,
        *statuses.c["status", "reason"],
        (count(inbox) + count(statuses, statuses.c.closed.is_(None))).label("standings"),
        count(spans, IS_CURRENT_SPAN).label("spans"),
        count(placements, is_open).label("placed"),
        count(placements, is_open, placements.c.reason.is_(None)).label("linked"),
    )
    for page in tx.pages(query.select_from(with_status(tx)).where(tx.owns(events), events.c.replaced_by.is_(None))):
        for row in page:
            is_placed = row.status in (Status.ATTACHED, Status.RESIDUAL) and row.reason != Reason.FAILED
            if row.standings != 1:
                yield f"Event {event_ref(row.id)} has {row.standings} statuses."
            elif row.placed != (row.spans if is_placed else 0) or (row.status == Status.ATTACHED) != bool(row.linked):
                yield f"Event {event_ref(row.id)} is {row.status or Status.PENDING}, which its spans do not bear out."


def concept_problems(tx: Transaction) -> Iterator[str]:
    """Counts and centroids are kept up batch by batch; here they are derived afresh from the links."""
    for row in tx.rows(sa.select(concepts).where(tx.in_force(concepts))):
        found = count_links(evidence.links_of_concept(tx, row.id)).get(row.id, Counts())
        live = evidence.live_concepts(tx, [row.id]).get(row.id)
        counted = Counts(row.voices, row.in_favour, row.against, row.messages)
        if counted != found or (live and row.support != live.support):
            yield (
                f"Concept {concept_ref(row.id)} counts {row.support} voices in {row.messages} messages "
                f"({row.in_favour} in favour, {row.against} against), but its evidence has {found.voices} in "
                f"{found.messages} ({found.in_favour} and {found.against})."
            )
        elif found.messages and not (live and _is_sum_of_links(tx, row.id, live.total)):
            yield f"The centroid of {concept_ref(row.id)} is not that of its evidence."
    known = sa.select(concepts.c.id).where(tx.in_force(concepts))
    linked = sa.select(placements.c.concept_id).distinct().where(tx.in_force(placements), placements.c.reason.is_(None))
    for row in tx.rows(linked.where(placements.c.concept_id.not_in(known))):
        yield f"Evidence is linked to {concept_ref(row.concept_id)}, which does not exist."


def _is_sum_of_links(tx: Transaction, concept_id: int, total: np.ndarray) -> bool:
    query = sa.select(vectors.c.vector).join_from(
        placements, vectors, same(placements, vectors, "event_id", "position") & evidence.OF_THE_MODEL
    )
    derived = np.zeros(len(total))
    for page in tx.pages(query.where(tx.in_force(placements), placements.c.concept_id == concept_id), 5_000):
        if any(len(row.vector) != len(total) for row in page):
            return False
        derived += unpack([row.vector for row in page]).sum(axis=0)
    return bool(np.linalg.norm(derived - total) <= 0.01 * np.linalg.norm(derived))
