"""What each producer version wrote."""

from collections import Counter, defaultdict
from datetime import datetime

import sqlalchemy as sa

from rifflebox.ledger import tables
from rifflebox.ledger.tables import commits, events, producers, texts
from rifflebox.ledger.transaction import Transaction, same
from rifflebox.ledger.versions import is_current, was_known, with_status
from rifflebox.ledger.written import Role
from rifflebox.schemas.base import commit_ref
from rifflebox.schemas.beliefs import Stratum
from rifflebox.schemas.records import Producer

_KINDS = {
    "placements": (tables.placements, sa.true()),
    "concepts": (tables.concepts, sa.true()),
    "labels": (texts, texts.c.role == "label"),
    "titles": (texts, texts.c.role.in_(Role) & (texts.c.position == 0) & (texts.c.text != "")),
    "appraisals": (tables.appraisals, sa.true()),
    "beliefs": (tables.beliefs, sa.true()),
    "relations": (tables.relations, sa.true()),
    "verdicts": (tables.verdicts, sa.true()),
    "proposals": (tables.proposals, sa.true()),
}


def strata(tx: Transaction) -> list[Stratum]:
    """The latest first."""
    is_known = tx.owns(commits) & (sa.true() if tx.horizon is None else commits.c.number <= tx.horizon)
    written: dict[str, Counter[str]] = defaultdict(Counter)
    in_force: dict[str, Counter[str]] = defaultdict(Counter)
    times: dict[str, list[datetime]] = defaultdict(list)
    numbers = {}

    admitted = sa.select(events.c.producer, sa.func.count(), _count_of(is_current(tx)), *_ends(events.c.received))
    admitted = admitted.select_from(with_status(tx)).where(tx.owns(events), was_known(tx)).group_by(events.c.producer)
    for key, count, current, first, last in tx.rows(admitted):
        written[key]["events"], in_force[key]["events"] = count, current
        times[key] += [first, last]

    made = sa.select(commits.c.producer, sa.func.count(), *_ends(commits.c.number), *_ends(commits.c.time))
    for key, count, first, last, *ends in tx.rows(made.where(is_known).group_by(commits.c.producer)):
        numbers[key] = (commit_ref(first), commit_ref(last), count)
        times[key] += ends
    for kind, (table, which) in _KINDS.items():
        query = sa.select(commits.c.producer, sa.func.count(), _count_of(tx.in_force(table)))
        query = query.join_from(table, commits, same(table, commits, "opened=number")).where(is_known, which)
        for key, count, current in tx.rows(query.group_by(commits.c.producer)):
            written[key][kind], in_force[key][kind] = count, current

    found = []
    for row in tx.rows(sa.select(producers).where(tx.owns(producers))):
        if row.id in times:
            first_commit, last_commit, count = numbers.get(row.id, (None, None, 0))
            found.append(
                Stratum(
                    id=row.id,
                    producer=Producer(**row.body),
                    first=min(times[row.id]),
                    last=max(times[row.id]),
                    first_commit=first_commit,
                    last_commit=last_commit,
                    commits=count,
                    written={kind: written[row.id][kind] for kind in ("events", *_KINDS)},
                    in_force={kind: in_force[row.id][kind] for kind in ("events", *_KINDS)},
                )
            )
    return sorted(found, key=lambda each: (each.last, each.id), reverse=True)


def _count_of(condition: sa.ColumnElement[bool]) -> sa.ColumnElement[int]:
    return sa.func.count(sa.case((condition, 1)))


def _ends(column: sa.ColumnElement[object]) -> tuple[sa.ColumnElement[object], ...]:
    return sa.func.min(column), sa.func.max(column)
