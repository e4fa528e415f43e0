"""Changes to an item's owner, status and ticket, in words."""

from collections.abc import Iterator

from rifflebox.ledger.assignments import REOPEN, UNREOPEN, AssignmentRow
from rifflebox.schemas.vocabulary import WorkStatus
from rifflebox.text.prose import capitalised, day

_SET = {
    WorkStatus.NEW: "set back to new",
    WorkStatus.ACKNOWLEDGED: "acknowledged",
    WorkStatus.IN_PROGRESS: "marked in progress",
    WorkStatus.IGNORED: "ignored",
}
_DETECTED = {REOPEN: "reopened", UNREOPEN: "set back to fixed"}


def fixed_when(row: AssignmentRow) -> str:
    return f"on {day(row.fixed_at)}" if row.fixed_at and not row.fixed_in else f"in version {row.fixed_in}"


def change(cause: str, old: AssignmentRow, new: AssignmentRow) -> str:
    return capitalised(_DETECTED.get(cause) or ", ".join(_changes(old, new)) or _status(new))


def _changes(old: AssignmentRow, new: AssignmentRow) -> Iterator[str]:
    if (new.status, new.fixed_at, new.fixed_in) != (old.status, old.fixed_at, old.fixed_in):
        yield _status(new)
    if new.owner != old.owner:
        yield f"assigned to {new.owner}" if new.owner else "unassigned"
    if new.ticket != old.ticket:
        yield "linked to a ticket" if new.ticket else "unlinked from its ticket"


def _status(row: AssignmentRow) -> str:
    return _SET.get(row.status) or f"marked fixed {fixed_when(row)}"
