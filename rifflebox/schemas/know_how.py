"""Know-how: customers' workarounds, and the lines of a team's playbook."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from rifflebox.schemas.base import Record


class KnowHowState(StrEnum):
    UNVERIFIED = "unverified"
    """Every workaround is. The other states are those of a line of the playbook."""
    PROPOSED = "proposed"
    ACCEPTED = "accepted"
    REPLACED = "replaced"
    REJECTED = "rejected"


class KnowHow(Record):
    """A workaround, or a line of the playbook."""

    id: str
    """Such as h12-1, for the first piece of know-how in the message e12."""
    label: str
    """The step or the line. It is empty if only suspect messages give it."""
    kind: Literal["workaround", "procedure", "preference"]
    state: KnowHowState
    events: tuple[str, ...]
    """The senders' own ids of its messages."""
    refs: tuple[str, ...]
    quote: str
    """The sentence that its label was taken from."""
    concept: str | None = None
    """The problem that a workaround is for."""
    worked: int = 0
    failed: int = 0
    """Voices. Each counts once, for what it said last."""
    worked_refs: tuple[str, ...] = ()
    failed_refs: tuple[str, ...] = ()
    said: datetime | None = None
    """When a line of the playbook was written."""
    replaces: str | None = None
    """The line that this one has replaced, or would if it were accepted."""
    decided_by: str | None = None


def know_how_ref(event: int, position: int) -> str:
    return f"h{event}-{position + 1}"
