"""Which concepts and events a run of commits changed."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from rifflebox.ledger import proposals, tables
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.tables import assignments, commits, concepts, filings, statuses, texts
from rifflebox.ledger.transaction import Transaction, same
from rifflebox.ledger.written import Role
from rifflebox.schemas.base import concept_ref, ref_number
from rifflebox.schemas.errors import StaleError
from rifflebox.schemas.vocabulary import ENDED, Status


class Touch(NamedTuple):
    """The last commit to change it, which may come after the run."""

    commit: int
    hash: str
    time: datetime


def touched_concepts(tx: Transaction, after: int, last: int) -> dict[int, Touch]:
    """Revised, or filed under another theme or assigned or titled by a model, which make no revision."""
    keys, is_a_title = (concepts.c.id, filings.c.concept_id), texts.c.role == Role.CONCEPT
    others = (texts.c.owner_id, is_a_title), (assignments.c.item_id, assignments.c.kind == "c")
    return _last_touches(tx, [*((key, sa.true()) for key in keys), *others], after, last)


def touched_events(tx: Transaction, status: Status, after: int, last: int) -> dict[int, Touch]:
    """Those that gained or lost this status."""
    return _last_touches(tx, [(statuses.c.event_id, statuses.c.status == status)], after, last)


def _last_touches(
    tx: Transaction, places: Sequence[tuple[sa.Column[int], sa.ColumnElement[bool]]], after: int, last: int
) -> dict[int, Touch]:
    """Each place is a table's key, and which of its rows count."""
    keys = {
        row[0]
        for key, which in places
        for edge in key.table.c["opened", "closed"]
        for row in tx.rows(sa.select(key).where(tx.owns(key.table), which, edge.between(after + 1, last)))
    }
    rows = []
    for key, which in places:
        table = key.table
        changed_by = same(table, commits) & (commits.c.number == sa.func.coalesce(table.c.closed, table.c.opened))
        query = sa.select(key, *commits.c["number", "hash", "time"]).join_from(table, commits, changed_by)
        rows += tx.rows_among(query.where(tx.owns(table), which), key, keys)
    return {row[0]: Touch(*row[1:]) for row in sorted(rows, key=lambda row: (row[0], row.number))}


_NAMED = 5
POLICY = "the policy"
_COLUMNS = {
    "p": tables.proposals.c.id,
    "b": tables.beliefs.c.id,
    "t": tables.themes.c.id,
    "e": tables.verdicts.c.event_id,
    "g": tables.verdicts.c.campaign,
}


def require_unchanged(tx: Transaction, refs: Iterable[str], seen: int) -> None:
    changed = {ref: number for ref in refs if (number := _last_change(tx, ref, seen))}
    if changed:
        told = [_told(tx, ref, number) for ref, number in list(changed.items())[:_NAMED]]
        more = f" And {len(changed) - _NAMED:,} more changed." * (len(changed) > _NAMED)
        raise StaleError(" ".join(told) + more, tuple(changed))


def _told(tx: Transaction, ref: str, number: int) -> str:
    (commit,) = reads.log(tx, number=number)
    who = "Rifflebox" if commit.actor in proposals.OWN_STEPS else commit.actor
    now = ""
    if ref[0] == "c" and (key := evidence.survivors(tx, [ref_number(ref)])[ref_number(ref)]):
        label = reads.labels(tx, [key]).get(key)
        now = (
            f" It is now “{label}”." if key == ref_number(ref) else f" It now stands for {concept_ref(key)}, “{label}”."
        )
    return f"{who} changed {ref} after you looked at it ({commit.id}, {commit.cause}).{now}"


def _last_change(tx: Transaction, ref: str, seen: int) -> int | None:
    if ref == POLICY:
        return _opened_after(tx, tables.policies, sa.true(), seen)
    number = ref_number(ref)
    if ref[0] != "c":
        column = _COLUMNS[ref[0]]
        return _opened_after(tx, column.table, column == number, seen)
    if decided := [each for each in proposals.applied_to(tx, number, seen) if each.decided_by != proposals.APPLY]:
        return decided[0].opened
    if _outline(tx, number) == _outline(tx.as_of(seen), number):
        return None
    named = texts.c.role.in_(("label", Role.CONCEPT)) & (texts.c.owner_id == number)
    revised = tables.concepts.c.id == number
    return _opened_after(tx, texts, named, seen) or _opened_after(tx, tables.concepts, revised, seen)


def _outline(tx: Transaction, concept_id: int) -> list[tuple[object, ...]]:
    return [(each.label, each.pinned, each.state in ENDED) for each in reads.all_concepts(tx, [concept_id])]


def _opened_after(tx: Transaction, table: sa.Table, where: sa.ColumnElement[bool], seen: int) -> int | None:
    latest = sa.select(sa.func.max(table.c.opened)).where(tx.owns(table), table.c.opened > seen, where)
    found: int | None = tx.scalar(latest)
    return found
