"""Before and after a mark."""

from datetime import datetime
from enum import StrEnum

from rifflebox.schemas.base import Record
from rifflebox.schemas.digest import Mark
from rifflebox.schemas.records import Quote


class Outcome(StrEnum):
    FELL = "fell"
    ROSE = "rose"
    UNCLEAR = "unclear"


class Affected(Record):
    segment: str
    voices: int
    messages: int
    """All from that segment since the mark."""


class Compared(Record):
    id: str | None
    """None for a phrase."""
    label: str
    outcome: Outcome
    onset: datetime | None
    """If it rose before the mark, "before" starts here."""
    before: int
    after: int
    """Voices."""
    share_before: float
    share_after: float
    still_affected: tuple[Affected, ...]
    quotes: tuple[Quote, ...]
    """From after the mark."""
    trend: tuple[float, ...]


class Comparison(Record):
    mark: Mark
    first: datetime
    last: datetime
    before: int
    after: int
    """All messages on each side."""
    concepts: tuple[Compared, ...]
    """The clearest change first."""
    notes: tuple[str, ...]
