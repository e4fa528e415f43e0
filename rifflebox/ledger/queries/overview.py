"""What waits in several scopes, in one query each. These read counts and times, and nothing that was said."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from rifflebox.ledger.cursors import Log
from rifflebox.ledger.inbox import Backlog
from rifflebox.ledger.tables import cursors, events, heads, inbox, policies, sources
from rifflebox.ledger.transaction import Transaction, same


class Lag(NamedTuple):
    scope: str
    cursor: str
    position: int
    unread: int
    oldest_unread: datetime | None


def all_scopes(tx: Transaction) -> list[str]:
    return sorted(row.scope for row in tx.rows(sa.select(heads.c.scope)))


def policy_versions(tx: Transaction) -> dict[str, str]:
    query = sa.select(*policies.c["scope", "version"]).where(policies.c.closed.is_(None))
    return {row.scope: row.version for row in tx.rows(query.order_by(policies.c.scope))}


def backlogs(tx: Transaction, scopes: Collection[str]) -> dict[str, Backlog]:
    query = sa.select(inbox.c.scope, sa.func.count(), sa.func.min(inbox.c.received)).group_by(inbox.c.scope)
    found = {scope: Backlog(*rest) for scope, *rest in tx.rows_among(query, inbox.c.scope, scopes)}
    return {scope: found.get(scope, Backlog(0, None)) for scope in scopes}


def lags(tx: Transaction, scopes: Collection[str], log: Log, names: Collection[str]) -> list[Lag]:
    """Of the cursors with these names, which read this log."""
    entries = sa.select().where(same(log.table, cursors)).correlate(cursors)
    end = entries.add_columns(sa.func.coalesce(sa.func.max(log.number), 0)).scalar_subquery()
    oldest = entries.add_columns(log.time).where(log.number == cursors.c.position + 1).scalar_subquery()
    query = sa.select(*cursors.c["scope", "name", "position"], end - cursors.c.position, oldest)
    return [Lag(*row) for row in tx.rows_among(query.where(cursors.c.name.in_(names)), cursors.c.scope, scopes)]


def last_heard(tx: Transaction, scopes: Collection[str]) -> dict[tuple[str, str], datetime]:
    """When each scope last admitted a new message from each of its sources."""
    return {(row.scope, row.name): row.heard for row in tx.rows_among(sa.select(sources), sources.c.scope, scopes)}


def last_offset(tx: Transaction, scope: str, topic: str, partition: int) -> int | None:
    """Of the partition's record that was admitted last. If there is none, this reads the whole scope."""
    origin = events.c.origin
    is_from_there = (origin["topic"].as_string() == topic) & (origin["partition"].as_integer() == partition)
    found = tx.scalar(
        sa.select(origin).where(events.c.scope == scope, is_from_there).order_by(events.c.id.desc()).limit(1)
    )
    return int(found["offset"]) if found else None
