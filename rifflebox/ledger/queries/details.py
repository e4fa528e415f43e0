"""One concept, event or commit, with its evidence and the reasons."""

import sqlalchemy as sa

from rifflebox.ledger import versions, written
from rifflebox.ledger.queries import reads
from rifflebox.ledger.queries.selection import among, count
from rifflebox.ledger.tables import (
    IS_A_LABEL,
    beliefs,
    concepts,
    events,
    placements,
    producers,
    spans,
    statuses,
    texts,
    verdicts,
)
from rifflebox.ledger.transaction import Transaction, same
from rifflebox.schemas.base import belief_ref, concept_ref, event_ref, ref_number
from rifflebox.schemas.records import Concept, ConceptDetail, Diff, Event, EventDetail, Operation, Producer, Span
from rifflebox.schemas.selection import EVERYTHING, Saying, Selection
from rifflebox.schemas.vocabulary import Reason, Stance, State, Status

_OTHER_SIDE = 5
_ENDINGS = {State.RETRACTED: "retract", State.MERGED: "merge", State.ARCHIVED: "dissolve", State.STALE: "stale"}


def concept_detail(tx: Transaction, concept: Concept, limit: int | None, selection: Selection) -> ConceptDetail:
    """The evidence comes latest first."""
    concept_id = ref_number(concept.id)
    revisions = sa.select(sa.func.min(concepts.c.opened), sa.func.max(concepts.c.opened))
    revisions = revisions.where(concepts.c.opened <= tx.known_at) if tx.known_at else revisions
    first, last = tx.rows(revisions.where(tx.owns(concepts), concepts.c.id == concept_id))[0]
    label = reads.phrases(tx, "label", [concept_id]).get(concept_id)
    own, is_in_it = selection.but(concepts=(concept.id,)), placements.c.concept_id == concept_id
    is_in_it &= sa.true() if selection == EVERYTHING else among(tx, own, placements.c.event_id)
    evidence = reads.placed_spans(tx, is_in_it, placements.c.event_id.desc(), limit=limit)
    sides = {side: count(tx, own.but(saying=Saying(side))) for side in (Stance.AGAINST, Stance.FOR)}
    sided = is_in_it & (spans.c.stance == min(sides, key=sides.__getitem__))
    description = reads.phrases(tx, "description", [concept_id]).get(concept_id)
    return ConceptDetail(
        sides=sides,
        other_side=tuple(reads.placed_spans(tx, sided, placements.c.event_id.desc(), limit=_OTHER_SIDE)),
        description=description[0].text if description else concept.description,
        concept=concept,
        evidence=tuple(evidence),
        named_from=event_ref(label[0].event_id)
        if label and label[0].event_id and label[0].text == concept.label
        else None,
        added_by=reads.log(tx, number=first)[0],
        producer=reads.log(tx, number=last)[0].producer,
    )


def last_stood(tx: Transaction, event_id: int) -> tuple[Event | None, Transaction]:
    """A version that was edited is shown as it last stood. Returns the view that it was read in, too."""
    event, ended = reads.event(tx, event_id), versions.last_standings(tx, [event_id]).get(event_id)
    if event and event.replaced_by and ended and (closed := ended[1]) and closed <= (tx.known_at or closed):
        tx = tx.as_of(closed - 1)
        event = reads.event(tx, event_id)
    return event, tx


def event_detail(tx: Transaction, event_id: int) -> EventDetail | None:
    event, tx = last_stood(tx, event_id)
    if event is None:
        return None
    placed = reads.placed_spans(tx, placements.c.event_id == event_id)
    made_by = sa.select(producers.c.body).join_from(events, producers, same(events, producers, "producer=id"))
    producer = Producer(**tx.scalar(made_by.where(tx.owns(events), events.c.id == event_id)))
    judged = sa.select(verdicts.c.opened).where(tx.owns(verdicts), verdicts.c.event_id == event_id)
    numbers = {row.opened for row in tx.rows(judged)}
    if event.commit and event.status in (Status.RETRACTED, Status.ERASED):
        numbers.add(ref_number(event.commit))
    decisions = tuple(reads.log(tx, number=n)[0] for n in sorted(numbers) if n <= (tx.known_at or n))
    return EventDetail(
        event=event, spans=tuple(placed), labels=_labels_for(tx, placed), producer=producer, decisions=decisions
    )


def diff(tx: Transaction, number: int) -> Diff | None:
    """A diff is not stored twice: it is the rows that its commit opened."""
    found = reads.log(tx, number=number)
    if not found:
        return None
    then = tx.as_of(number)
    is_new = placements.c.opened == number
    moved = sa.select(placements.c.event_id).where(tx.owns_most_of(placements), is_new).correlate(None)
    placed = reads.placed_spans(then, is_new & placements.c.event_id.in_(moved))
    labels = _labels_for(then, placed)
    revised = tx.rows(sa.select(concepts).where(tx.owns(concepts), concepts.c.opened == number))
    added = {concept_ref(row.id) for row in revised if row.revision == 1}
    operations = [
        Operation(
            op="discard" if span.concept is None else "add" if span.concept in added else "update",
            rule=span.rule or "",
            concept=span.concept,
            label=labels.get(span.concept or ""),
            span=span,
        )
        for span in placed
    ]
    named = sa.select(texts.c.owner_id).where(tx.owns_most_of(texts), texts.c.opened == number, IS_A_LABEL)
    refined = {row.owner_id for row in tx.rows(named)} | written.written_by(tx, written.Role.CONCEPT, number).keys()
    operations += [
        Operation(op="update", rule="refine", concept=concept_ref(key), label=label)
        for key, label in sorted(reads.labels(then, refined).items())
        if concept_ref(key) not in added
    ]
    operations += [
        Operation(op="update", rule="archive" if row.dormant else _ENDINGS[row.state], concept=concept_ref(row.id))
        for row in sorted(revised, key=lambda row: row.id)
        if row.state in _ENDINGS
    ]
    judged = sa.select(*statuses.c["event_id", "status", "reason"])
    rows = tx.rows(judged.where(tx.owns_most_of(statuses), statuses.c.opened == number).order_by(statuses.c.event_id))
    changed = sa.select(beliefs.c.id).where(tx.owns(beliefs), beliefs.c.opened == number)
    return Diff(
        commit=found[0],
        operations=tuple(operations),
        quarantined=tuple(event_ref(row.event_id) for row in rows if row.status == Status.QUARANTINED),
        retracted=tuple(event_ref(row.event_id) for row in rows if row.status == Status.RETRACTED),
        erased=tuple(event_ref(row.event_id) for row in rows if row.status == Status.ERASED),
        failed=tuple(event_ref(row.event_id) for row in rows if row.reason == Reason.FAILED),
        replaced=tuple(event_ref(event_id) for event_id in _replaced_in(tx, number)),
        beliefs=tuple(belief_ref(row.id) for row in tx.rows(changed.order_by(beliefs.c.id))),
    )


def _replaced_in(tx: Transaction, number: int) -> list[int]:
    def touched(edge: str) -> set[int]:
        query = sa.select(statuses.c.event_id).where(tx.owns_most_of(statuses), statuses.c[edge] == number)
        return {row.event_id for row in tx.rows(query)}

    ended = versions.among(tx, touched("closed") - touched("opened"))
    if tx.horizon is not None:
        return sorted(versions.successors_then(tx, (each.id for each in ended)))
    return [each.id for each in ended if each.replaced_by]


def _labels_for(tx: Transaction, placed: list[Span]) -> dict[str, str]:
    wanted = {ref_number(ref) for span in placed for ref in (span.concept, span.nearest) if ref}
    return {concept_ref(concept_id): label for concept_id, label in reads.labels(tx, wanted).items()}
