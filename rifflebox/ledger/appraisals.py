"""How much a model thought each one-off message worth a look, from 0 to 1."""

from collections.abc import Collection, Mapping

import sqlalchemy as sa

from rifflebox.ledger.rows import SpanKey
from rifflebox.ledger.tables import appraisals
from rifflebox.ledger.transaction import Transaction


def worths(tx: Transaction) -> dict[SpanKey, float]:
    """By the span that made the message stand out."""
    query = sa.select(*appraisals.c["event_id", "position", "worth"]).where(tx.in_force(appraisals))
    return {SpanKey(event_id, at): worth for event_id, at, worth in tx.rows(query)}


def write(tx: Transaction, commit: int, new: Mapping[SpanKey, float]) -> None:
    tx.insert(appraisals, (key._asdict() | {"worth": worth, "opened": commit} for key, worth in new.items()))


def lapse(tx: Transaction, commit: int, event_ids: Collection[int]) -> None:
    tx.close(appraisals, commit, ({"event_id": key} for key in event_ids))


def destroy(tx: Transaction, event_ids: Collection[int]) -> None:
    tx.update_among(appraisals.c.event_id, event_ids, worth=0)
