"""What a team does about a concept or an incident."""

from datetime import datetime
from enum import StrEnum

from rifflebox.schemas.base import Record
from rifflebox.schemas.vocabulary import WorkStatus


class Assigned(Record):
    owner: str | None = None
    status: WorkStatus = WorkStatus.NEW
    ticket: str | None = None
    regressed: datetime | None = None
    """If it was marked fixed and came back, when the messages began that reopened it."""


class FixOutcome(StrEnum):
    UNCLEAR = "unclear"
    FELL = "fell"
    CAME_BACK = "came-back"
    NEVER_FELL = "never-fell"


class Reports(Record):
    """The voices that reported an item, among all the messages of a period."""

    since: datetime | None
    voices: int
    messages: int

    @property
    def share(self) -> float:
        return self.voices / max(self.messages, 1)


class Fix(Record):
    """An item before and after it was marked fixed."""

    at: datetime
    version: str | None
    """With one, `after` is the messages on it and on later ones, whenever they were said."""
    outcome: FixOutcome
    before: Reports
    after: Reports
    back: Reports | None
    """The part of `after` in which it came back."""
    stragglers: int
    """The voices that reported it after `at` on an earlier version, or on none."""


class Activity(Record):
    commit: str
    time: datetime
    by: str
    item: str
    """The item itself, or a concept that was merged into it."""
    change: str
    """In words. It is empty for a note alone."""
    note: str | None


class Work(Assigned):
    id: str
    fix: Fix | None
    activity: tuple[Activity, ...]
    """The changes and notes, the latest first."""
    tracker: str | None
    """The kind of issue tracker that the policy names."""


class InboxItem(Assigned):
    id: str
    label: str
    written: bool
    """A model wrote its label from its messages."""
    messages: int
    why: str


class Inbox(Record):
    """What waits for a person."""

    owner: str | None
    regressed: tuple[InboxItem, ...]
    new: tuple[InboxItem, ...]
    """Recent incidents, and then the largest problems and requests that were first raised lately."""
    more_new: int
    """How many more are new than are listed."""
    mine: tuple[InboxItem, ...]
    """The owner's that are neither fixed nor ignored."""
    unowned: tuple[InboxItem, ...]
    """The largest of the older problems and requests that nobody has taken up."""
    fixed: tuple[InboxItem, ...]
    """The latest to be marked fixed."""


class IssueLink(Record):
    url: str
