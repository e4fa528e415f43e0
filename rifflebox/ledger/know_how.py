"""The know-how that the reader found in each message, and what people have decided about the playbook."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from rifflebox.ledger.commits import Signature, committing, head
from rifflebox.ledger.rows import PLAYBOOK_LINE
from rifflebox.ledger.tables import commits, playbook, steps, store, texts
from rifflebox.ledger.transaction import Transaction, same
from rifflebox.schemas.know_how import KnowHowState
from rifflebox.schemas.vocabulary import Advice
from rifflebox.text.know_how import Step

OF_THE_MODEL = steps.c.model == sa.select(store.c.model).scalar_subquery()


class StepKey(NamedTuple):
    event_id: int
    position: int


class Ruling(NamedTuple):
    state: KnowHowState
    replaces: StepKey | None = None
    text: str | None = None
    """The line as a person reworded it."""
    commit: int = 0
    by: str | None = None


def add(tx: Transaction, model: str, found: Mapping[int, Sequence[Step]]) -> None:
    keyed = ((key, at, step) for key, own in found.items() for at, step in enumerate(own))
    tx.insert(steps, ({"event_id": key, "position": at, "model": model} | step._asdict() for key, at, step in keyed))


def put(tx: Transaction, model: str, found: Mapping[int, Sequence[Step]]) -> None:
    """In place of any that those events have."""
    tx.delete_among(steps.c.event_id, found, steps.c.model == model)
    add(tx, model, found)


def of_events(tx: Transaction, event_ids: Iterable[int]) -> defaultdict[int, list[Step]]:
    query = sa.select(steps.c.event_id, *steps.c[Step._fields]).where(tx.owns(steps), OF_THE_MODEL)
    found = defaultdict(list)
    for key, advice, *columns in tx.rows_among(query.order_by(steps.c.position), steps.c.event_id, event_ids):
        found[key].append(Step(Advice(advice), *columns))
    return found


def rulings(tx: Transaction) -> dict[StepKey, Ruling]:
    its_text = same(playbook, texts, "event_id=owner_id", "position", "opened") & (texts.c.role == PLAYBOOK_LINE)
    joined = playbook.join(commits, same(playbook, commits, "opened=number")).outerjoin(texts, its_text)
    query = sa.select(playbook, texts.c.text, commits.c.actor).select_from(joined).where(tx.in_force(playbook))
    return {
        StepKey(row.event_id, row.position): Ruling(
            KnowHowState(row.state),
            row.replaces_event and StepKey(row.replaces_event, row.replaces_position),
            row.text,
            row.opened,
            row.actor,
        )
        for row in tx.rows(query)
    }


def rule(tx: Transaction, key: StepKey, ruling: Ruling | None, signature: Signature) -> None:
    """Call it with the head locked. None takes the last ruling back."""
    with committing(tx, head(tx), signature, {}) as number:
        own, words = key._asdict(), {"role": PLAYBOOK_LINE, "owner_id": key.event_id, "position": key.position}
        tx.close(playbook, number, [own])
        tx.close(texts, number, [words])
        if ruling:
            replaces = dict(zip(("replaces_event", "replaces_position"), ruling.replaces or (None, None), strict=True))
            tx.insert(playbook, [own | replaces | {"state": ruling.state, "opened": number}])
        if ruling and ruling.text:
            tx.insert(texts, [words | {"event_id": key.event_id, "text": ruling.text, "opened": number}])
