"""One item's owner, status and ticket, with its notes and how its fix is holding."""

from rifflebox.insights.work.fixes import BeforeAndAfter
from rifflebox.insights.work.wording import change
from rifflebox.ledger import assignments
from rifflebox.ledger.assignments import UNASSIGNED, AssignmentRow
from rifflebox.ledger.proposals import OWN_STEPS
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import commit_ref
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.work import Activity, Work


def work_on(tx: Transaction, policy: Policy, ref: str) -> Work:
    row = assignments.of_item(tx, ref)
    sides = BeforeAndAfter(tx, ref, row.fixed_at, row.fixed_in) if row.fixed_at else None
    return Work(
        **row.fields,
        id=ref,
        fix=sides.fix(row, policy.digest.significance) if sides else None,
        activity=_activity(tx, ref),
        tracker=policy.tracker.kind if policy.tracker else None,
    )


def _activity(tx: Transaction, ref: str) -> tuple[Activity, ...]:
    found, last = [], dict[str, AssignmentRow]()
    for item, commit, row in assignments.steps(tx, assignments.with_those_merged(tx, ref)):
        found.append(
            Activity(
                commit=commit_ref(commit.number),
                time=commit.time,
                by="Rifflebox" if commit.actor in OWN_STEPS else commit.actor,
                item=item,
                change=change(commit.cause, last.get(item, UNASSIGNED), row) if row else "",
                note=commit.note,
            )
        )
        last |= {item: row} if row else {}
    return tuple(reversed(found))
