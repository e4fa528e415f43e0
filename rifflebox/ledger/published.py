"""Digests and alerts that were published, kept so that every sink sends the same and none is raised twice."""

import json
import re
from collections.abc import Sequence, Set
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from rifflebox.ledger.commits import lock_counter, set_counter
from rifflebox.ledger.tables import insights, texts
from rifflebox.ledger.transaction import Transaction, same

# Cursors on the commit log, so that the workers share their timers and these outlive them.
ALERTS, DIGEST = "alerts", "digest"
_SHARED = ("digest", "alert", "withdrawal")
_REF = re.compile(r'"([cei][0-9]+)"')
_IS_BODY = texts.c.role == "insight"


class NewInsight(NamedTuple):
    kind: str
    """A "digest", "alert" or "withdrawal", or else `only_for` a webhook."""
    commit: int
    time: datetime
    concepts: Sequence[str]
    """Of an alert: its incident."""
    last_said: datetime | None
    """The time of the latest message that had been read."""
    body: str


def only_for(webhook: str) -> str:
    """The kind of what is made for one webhook: its own digests, and what is assigned to its owners."""
    return f"for {webhook}"


def add(tx: Transaction, new: Sequence[NewInsight]) -> None:
    last_id = lock_counter(tx, "insights")
    for number, each in enumerate(new, last_id + 1):
        row = each._asdict()
        tx.insert(texts, [{"role": "insight", "owner_id": number, "position": 0, "opened": 0, "text": row.pop("body")}])
        tx.insert(insights, [row | {"id": number}])
    set_counter(tx, "insights", last_id + len(new))


def alerted_since(tx: Transaction, onset: datetime) -> set[str]:
    """The incidents of the alerts that were raised with messages from `onset` or later in view."""
    query = sa.select(insights.c.concepts).where(tx.owns(insights), insights.c.kind == "alert")
    return {ref for row in tx.rows(query.where(insights.c.last_said >= onset)) for ref in row.concepts}


def alerted_from(tx: Transaction, commit: int) -> set[str]:
    """The items of the alerts that were raised at that commit or later."""
    query = sa.select(insights.c.concepts).where(tx.owns(insights), insights.c.kind == "alert")
    return {ref for row in tx.rows(query.where(insights.c.commit >= commit)) for ref in row.concepts}


def bodies(tx: Transaction, after: int, last: int, *kinds: str) -> list[str]:
    """Those that have not expired."""
    query = sa.select(texts.c.text).join_from(insights, texts, same(insights, texts, "id=owner_id") & _IS_BODY)
    query = query.where(
        tx.owns(insights), insights.c.id.between(after + 1, last), insights.c.kind.in_(kinds or _SHARED)
    )
    return [row.text for row in tx.rows(query.order_by(insights.c.id))]


def expire(tx: Transaction, before: datetime) -> None:
    """Destroy the words of those published before then."""
    if last := tx.highest(insights.c.id, insights.c.time < before):
        tx.connection.execute(texts.delete().where(tx.owns(texts), _IS_BODY, texts.c.owner_id <= last))


def take_back(tx: Transaction, since: datetime, refs: Set[str]) -> list[str]:
    """Destroy what was published since then, but of the alerts only those that name one of these refs. Returns ids.

    Such an alert is raised again if it still stands.
    """
    query = sa.select(*insights.c["id", "kind"], texts.c.text).where(tx.owns(insights), insights.c.time >= since)
    query = query.join_from(insights, texts, same(insights, texts, "id=owner_id") & _IS_BODY)
    taken = {
        row.id: json.loads(row.text)["id"]
        for page in tx.pages(query.order_by(insights.c.id), 20)
        for row in page
        if row.kind != "withdrawal" and (row.kind != "alert" or not refs.isdisjoint(_REF.findall(row.text)))
    }
    tx.delete_among(texts.c.owner_id, taken, _IS_BODY)
    tx.update_among(insights.c.id, taken, concepts=[])
    return list(taken.values())
