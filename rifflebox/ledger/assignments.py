"""The owner, status and ticket of concepts and incidents.

What an item inherits is worked out on reading, so that undoing a merge or a rollback has nothing to mend here.
"""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from rifflebox.ledger.queries import evidence
from rifflebox.ledger.tables import assignments, commits, concepts, incident_events, incidents, placements, spans
from rifflebox.ledger.transaction import Row, Transaction, same
from rifflebox.schemas.base import concept_ref, incident_ref, ref_number
from rifflebox.schemas.vocabulary import WorkStatus

# The causes of commits. Detection makes the last two.
ASSIGN, NOTE, REOPEN, UNREOPEN = "assign", "note", "reopen", "undo-reopen"


class AssignmentRow(NamedTuple):
    status: WorkStatus = WorkStatus.NEW
    owner: str | None = None
    ticket: str | None = None
    """With None, either is inherited. It is empty if a person has cleared it."""
    until: datetime | None = None
    messages: int = 0
    share: float = 0
    """When its status was set: the time of the scope's latest message, and how large the item was."""
    fixed_at: datetime | None = None
    fixed_in: str | None = None
    regressed: datetime | None = None
    """When the messages began that reopened it."""

    @property
    def fields(self) -> dict[str, Any]:
        """As every record of a concept or an incident carries them."""
        given = {"owner": self.owner or None, "ticket": self.ticket or None}
        return given | {"status": self.status, "regressed": self.regressed}

    def over(self, inherited: "AssignmentRow") -> "AssignmentRow":
        return self._replace(
            owner=inherited.owner if self.owner is None else self.owner,
            ticket=inherited.ticket if self.ticket is None else self.ticket,
        )

    def with_status(self, status: WorkStatus, **more: Any) -> "AssignmentRow":
        """With nothing left of an earlier fix."""
        return AssignmentRow(status, self.owner, self.ticket, **more)


UNASSIGNED = AssignmentRow()


class Step(NamedTuple):
    ref: str
    commit: Row
    row: AssignmentRow | None
    """None for a note alone."""


def in_force(tx: Transaction) -> dict[str, AssignmentRow]:
    """By ref, the latest last. A concept takes what it lacks from those that were merged into it."""
    own = {ref: row for ref, _, row in _rows(tx, tx.in_force(assignments))}
    survivors, found = evidence.survivors(tx, (ref_number(ref) for ref in own if ref[0] == "c")), dict(own)
    for ref, row in own.items():
        if ref[0] == "c" and (key := survivors[ref_number(ref)]) and (to := concept_ref(key)) != ref:
            found[to] = found[to].over(row) if to in own else row.over(found.get(to, UNASSIGNED))
    return found


def of_incident(
    held: Mapping[str, AssignmentRow], ref: str, onset: datetime | None, concepts: Iterable[str]
) -> AssignmentRow:
    """It takes its leading concept's owner. If it had begun when that concept got its status, it takes the rest too."""
    leading = held.get(next(iter(concepts), ""), UNASSIGNED)
    inherited = leading if onset and leading.until and onset <= leading.until else AssignmentRow(owner=leading.owner)
    inherited = inherited.with_status(WorkStatus.NEW) if inherited.regressed else inherited  # that is told of once
    return held[ref].over(inherited) if ref in held else inherited


def of_item(tx: Transaction, ref: str) -> AssignmentRow:
    """Of a concept (c12) or an incident (i3). Anything else has no owner."""
    held = in_force(tx)
    if ref[0] != "i":
        return held.get(ref, UNASSIGNED)
    onset = tx.scalar(sa.select(incidents.c.onset).where(tx.in_force(incidents), incidents.c.id == ref_number(ref)))
    return of_incident(held, ref, onset, leading_concepts(tx, [ref]).values())


def leading_concepts(tx: Transaction, refs: Iterable[str]) -> dict[str, str]:
    """For each incident, the concept that most of its messages are mainly in, if there is any."""
    keys = incident_events.c.incident_id, placements.c.concept_id
    joined = evidence.PLACED_SPANS.join(incident_events, same(placements, incident_events, "event_id"))
    query = sa.select(*keys, sa.func.count()).select_from(joined).group_by(*keys)
    query = query.where(tx.in_force(incident_events), tx.in_force(placements), spans.c.main, keys[1].is_not(None))
    rows = sorted(tx.rows_among(query, keys[0], map(ref_number, refs)), key=lambda row: (row[2], -row[1]))
    return {incident_ref(incident): concept_ref(concept) for incident, concept, _ in rows}


def with_those_merged(tx: Transaction, ref: str) -> list[str]:
    """It, and every concept that it stands for."""
    found, latest = [ref], [ref_number(ref)] if ref[0] == "c" else []
    query = sa.select(concepts.c.id).where(tx.in_force(concepts))
    while latest := [row.id for row in tx.rows_among(query, concepts.c.merged_into, latest)]:
        found += map(concept_ref, latest)
    return found


def steps(tx: Transaction, refs: Collection[str]) -> list[Step]:
    """Every change to these, and every note on them, the earliest first."""
    is_theirs = (assignments.c.kind + sa.cast(assignments.c.item_id, sa.Text)).in_(refs)
    changed = {commit: (ref, row) for ref, commit, row in _rows(tx, tx.owns(assignments) & is_theirs)}
    is_a_note = (commits.c.cause == NOTE) & commits.c.about.in_(refs)
    query = sa.select(*commits.c["number", "time", "actor", "cause", "about", "note"]).order_by(commits.c.number)
    query = query.where(tx.owns(commits), is_a_note | commits.c.number.in_(changed))
    found = []
    for commit in tx.rows(query if tx.known_at is None else query.where(commits.c.number <= tx.known_at)):
        ref, row = changed.get(commit.number, (commit.about, None))
        found.append(Step(ref, commit, row))
    return found


def changed_after(tx: Transaction, commit: int) -> set[str]:
    return {ref for ref, *_ in _rows(tx, tx.in_force(assignments) & (assignments.c.opened > commit))}


def write(tx: Transaction, commit: int, rows: Mapping[str, AssignmentRow]) -> None:
    keys = {ref: {"kind": ref[0], "item_id": ref_number(ref)} for ref in rows}
    tx.close(assignments, commit, keys.values())
    tx.insert(assignments, (keys[ref] | row._asdict() | {"opened": commit} for ref, row in rows.items()))


def _rows(tx: Transaction, where: sa.ColumnElement[bool]) -> list[tuple[str, int, AssignmentRow]]:
    """Each with its ref and the commit that wrote it."""
    keys = assignments.c["opened", "kind", "item_id"]
    rows = tx.rows(sa.select(*keys, *assignments.c[AssignmentRow._fields]).where(where).order_by(*keys))
    return [
        (f"{kind}{key}", opened, AssignmentRow(WorkStatus(status), *rest)) for opened, kind, key, status, *rest in rows
    ]
