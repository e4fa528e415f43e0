"""What people have said of messages: that one is, or is not, what a concept says."""

from collections.abc import Iterable

import sqlalchemy as sa

from rifflebox.ledger.queries.evidence import OF_THE_MODEL
from rifflebox.ledger.rows import Answer, Lesson, SpanKey
from rifflebox.ledger.tables import answers, statuses, vectors
from rifflebox.ledger.transaction import Query, Transaction, built_once, same
from rifflebox.schemas.vocabulary import Status

_MOST_LESSONS = 2_000


def about(tx: Transaction, concept_id: int) -> dict[int, Answer]:
    """By event."""
    return {each.key.event_id: each for each in _answers(tx, answers.c.concept_id == concept_id)}


def given_in(tx: Transaction, commit: int) -> list[Answer]:
    """Those of its answers that no later one has replaced."""
    return _answers(tx, answers.c.opened == commit)


def lessons(tx: Transaction, concept_ids: Iterable[int] | None = None) -> list[Lesson]:
    """The latest answers that teach, about messages that still stand."""
    query = _lessons(tx) if concept_ids is None else _lessons(tx).where(answers.c.concept_id.in_(concept_ids))
    return [Lesson(*row) for row in tx.rows(query)]


@built_once
def _lessons(tx: Transaction) -> Query:
    joined = answers.join(vectors, same(answers, vectors, "event_id", "position") & OF_THE_MODEL)
    query = sa.select(*answers.c["concept_id", "is_right"], vectors.c.vector).limit(_MOST_LESSONS)
    query = query.select_from(joined.join(statuses, same(answers, statuses, "event_id") & tx.in_force(statuses)))
    query = query.where(tx.in_force(answers), answers.c.teaches)
    query = query.where(statuses.c.status.in_((Status.ATTACHED, Status.RESIDUAL)))
    return query.order_by(answers.c.opened.desc(), *answers.c["concept_id", "event_id"])


def _answers(tx: Transaction, where: sa.ColumnElement[bool]) -> list[Answer]:
    query = sa.select(*answers.c["concept_id", "event_id", "position", "is_right", "teaches"])
    found = tx.rows(query.where(tx.in_force(answers), where))
    return [Answer(concept_id, SpanKey(event_id, at), *rest) for concept_id, event_id, at, *rest in found]
