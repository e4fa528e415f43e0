"""What people have said of messages: that one is, or is not, what a concept says."""

import sqlalchemy as sa

from rifflebox.ledger.rows import Answer, SpanKey
from rifflebox.ledger.tables import answers, statuses
from rifflebox.ledger.transaction import Query, Transaction, built_once, same
from rifflebox.schemas.vocabulary import Status

_MOST_LESSONS = 2_000


def about(tx: Transaction, concept_id: int) -> dict[int, Answer]:
    """By event."""
    return {each.key.event_id: each for each in _answers(tx, _in_force(tx).where(answers.c.concept_id == concept_id))}


def given_in(tx: Transaction, commit: int) -> list[Answer]:
    """Those of its answers that no later one has replaced."""
    return _answers(tx, _in_force(tx).where(answers.c.opened == commit))


def lessons(tx: Transaction) -> list[Answer]:
    """The answers that teach, about messages that still stand, the latest first."""
    return _answers(tx, _lessons(tx))


@built_once
def _lessons(tx: Transaction) -> Query:
    query = _in_force(tx).join_from(answers, statuses, same(answers, statuses, "event_id") & tx.in_force(statuses))
    query = query.where(answers.c.teaches, statuses.c.status.in_((Status.ATTACHED, Status.RESIDUAL)))
    return query.order_by(answers.c.opened.desc(), *answers.c["concept_id", "event_id"]).limit(_MOST_LESSONS)


def _in_force(tx: Transaction) -> Query:
    query = sa.select(*answers.c["concept_id", "event_id", "position", "is_right", "teaches"])
    return query.where(tx.in_force(answers))


def _answers(tx: Transaction, query: Query) -> list[Answer]:
    return [Answer(concept_id, SpanKey(event_id, at), *rest) for concept_id, event_id, at, *rest in tx.rows(query)]
