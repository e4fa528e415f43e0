"""Which concepts and events a run of commits changed."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from rifflebox.ledger.tables import commits, concepts, statuses
from rifflebox.ledger.transaction import Transaction, same
from rifflebox.schemas.vocabulary import Status


class Touch(NamedTuple):
    """The last commit to change it, which may come after the run."""

    commit: int
    hash: str
    time: datetime


def touched_concepts(tx: Transaction, after: int, last: int) -> dict[int, Touch]:
    return _touched(tx, concepts, concepts.c.id, sa.true(), after, last)


def touched_events(tx: Transaction, status: Status, after: int, last: int) -> dict[int, Touch]:
    """Those that gained or lost this status."""
    return _touched(tx, statuses, statuses.c.event_id, statuses.c.status == status, after, last)


def _touched(
    tx: Transaction, table: sa.Table, key: sa.Column[int], which: sa.ColumnElement[bool], after: int, last: int
) -> dict[int, Touch]:
    keys = {
        row[0]
        for edge in (table.c.opened, table.c.closed)
        for row in tx.rows(sa.select(key).where(tx.owns(table), which, edge.between(after + 1, last)))
    }
    changed_by = same(table, commits) & (commits.c.number == sa.func.coalesce(table.c.closed, table.c.opened))
    query = sa.select(key, *commits.c["number", "hash", "time"]).join_from(table, commits, changed_by)
    rows = tx.rows_among(query.where(tx.owns(table), which), key, keys)
    return {row[0]: Touch(*row[1:]) for row in sorted(rows, key=lambda row: (row[0], row.number))}
