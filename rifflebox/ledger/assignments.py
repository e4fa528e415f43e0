"""The owner, status and ticket of concepts and incidents.

Only what was decided about an item itself is stored. What it inherits is worked out on reading, so that undoing a
merge or a rollback has nothing to mend here.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from rifflebox.ledger import incidents
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.tables import assignments
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import concept_ref, ref_number
from rifflebox.schemas.vocabulary import WorkStatus


class AssignmentRow(NamedTuple):
    status: WorkStatus = WorkStatus.NEW
    owner: str | None = None
    ticket: str | None = None
    until: datetime | None = None
    messages: int = 0
    share: float = 0
    """When its status was set: the time of the scope's latest message, and how large the item was."""
    fixed_at: datetime | None = None
    fixed_in: str | None = None
    regressed: datetime | None = None
    """When the messages began that reopened it."""
    opened: int = 0

    @property
    def fields(self) -> dict[str, Any]:
        """As every record of a concept or an incident carries them."""
        return {"owner": self.owner, "status": self.status, "ticket": self.ticket, "regressed": self.regressed}


UNASSIGNED = AssignmentRow()


def stored(tx: Transaction) -> dict[str, AssignmentRow]:
    """By the ref that each was written for, the latest last."""
    query = sa.select(*assignments.c[("kind", "item_id", *AssignmentRow._fields)]).where(tx.in_force(assignments))
    rows = tx.rows(query.order_by(*assignments.c["opened", "kind", "item_id"]))
    return {f"{kind}{key}": AssignmentRow(WorkStatus(status), *rest) for kind, key, status, *rest in rows}


def in_force(tx: Transaction) -> dict[str, AssignmentRow]:
    """A concept with none of its own takes the latest of those that were merged into it."""
    own = stored(tx)
    survivors = evidence.survivors(tx, (ref_number(ref) for ref in own if ref[0] == "c"))
    return {
        concept_ref(to): row for ref, row in own.items() if ref[0] == "c" and (to := survivors[ref_number(ref)])
    } | own


def of_incident(
    held: Mapping[str, AssignmentRow], ref: str, onset: datetime | None, concepts: Iterable[str]
) -> AssignmentRow:
    """With none of its own, it has its leading concept's owner. If it had begun by then, it shares the rest too."""
    if ref in held:
        return held[ref]
    leading = held.get(next(iter(concepts), ""), UNASSIGNED)
    if onset and leading.until and onset <= leading.until and not leading.regressed:
        return leading
    return AssignmentRow(owner=leading.owner)


def of_item(tx: Transaction, ref: str) -> AssignmentRow:
    """Of a concept (c12) or an incident (i3). Anything else has no owner."""
    held = in_force(tx)
    if ref[0] != "i" or ref in held:
        return held.get(ref, UNASSIGNED)
    found = incidents.rows(tx, ids=[ref_number(ref)])
    return of_incident(held, ref, found[0].onset if found else None, map(concept_ref, leading_concept(tx, ref)))


def leading_concept(tx: Transaction, incident: str) -> list[int]:
    """The one that most of its messages are mainly in, if there is any."""
    members = incidents.members(tx, [ref_number(incident)])[ref_number(incident)]
    counts = Counter(sorted(evidence.main_concepts(tx, (each.event for each in members))))
    return [key for key, _ in counts.most_common(1)]


def write(tx: Transaction, commit: int, rows: Mapping[str, AssignmentRow]) -> None:
    keys = {ref: {"kind": ref[0], "item_id": ref_number(ref)} for ref in rows}
    tx.close(assignments, commit, keys.values())
    tx.insert(assignments, (keys[ref] | row._asdict() | {"opened": commit} for ref, row in rows.items()))
