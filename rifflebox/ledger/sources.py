"""A scope's sources, and which of them are blocked."""

from collections import Counter, defaultdict
from collections.abc import Callable

import sqlalchemy as sa

from rifflebox.ledger.commits import Signature, committing, lock_head
from rifflebox.ledger.tables import blocks, events, sources, statuses, verdicts
from rifflebox.ledger.transaction import Transaction
from rifflebox.ledger.versions import is_current, with_status
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.responses import Source
from rifflebox.schemas.vocabulary import Rule, Status, Verdict


def blocked(tx: Transaction) -> set[str]:
    return {row.source for row in tx.rows(sa.select(blocks.c.source).where(tx.in_force(blocks)))}


def set_blocked(
    tx: Transaction, source: str, signature: Signature, sequel: Callable[[int], None] | None = None, *, to: bool
) -> None:
    """Commits nothing if it is so already. What `sequel` writes is part of the same commit."""
    base = lock_head(tx)
    if (source in blocked(tx)) != to:
        with committing(tx, base, signature, {}) as number:
            write_block(tx, number, source, to=to)
            if sequel:
                sequel(number)


def write_block(tx: Transaction, commit: int, source: str, *, to: bool) -> None:
    tx.close(blocks, commit, [{"source": source}])
    tx.insert(blocks, [{"source": source, "opened": commit}] * to)


def held_by_a_block(tx: Transaction, source: str) -> list[int]:
    query = sa.select(events.c.id, verdicts.c.findings).select_from(with_status(tx))
    query = query.where(tx.owns(events), events.c.source == source, verdicts.c.verdict == Verdict.QUARANTINE)
    return [row.id for row in tx.rows(query) if any(each["rule"] == Rule.BLOCKED_SOURCE for each in row.findings)]


def all_sources(tx: Transaction, policy: Policy) -> list[Source]:
    heard = {row.name: row.heard for row in tx.rows(sa.select(sources).where(tx.owns(sources)))}
    query = sa.select(events.c.source, statuses.c.status, sa.func.count(), sa.func.max(events.c.received))
    query = query.select_from(with_status(tx)).where(tx.owns(events), is_current(tx))
    rows = tx.rows(query.group_by(events.c.source, statuses.c.status))
    counts: dict[str, Counter[Status]] = defaultdict(Counter)
    for name, status, count, _ in rows:
        counts[name][Status(status or Status.PENDING)] = count
    if tx.is_past:
        heard = {name: received for name, _, _, received in sorted(rows, key=lambda row: row[3])}
    stopped = blocked(tx)
    return [
        Source(
            name=name,
            tier=policy.source(name).tier,
            blocked=name in stopped,
            heard=heard.get(name),
            counts={status: counts[name][status] for status in Status},
        )
        for name in sorted({*heard, *stopped, *policy.sources})
    ]
