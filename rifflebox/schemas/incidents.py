"""Rises, as they are recorded."""

from datetime import datetime
from enum import StrEnum

from rifflebox.schemas.base import Record
from rifflebox.schemas.know_how import KnowHow
from rifflebox.schemas.records import Commit, Event
from rifflebox.schemas.vocabulary import WorkStatus
from rifflebox.schemas.work import Work


class Course(StrEnum):
    ONGOING = "ongoing"
    ENDED = "ended"
    """Its share came at least halfway back."""
    SETTLED = "settled"
    """It did not come back down: its level became the usual one, or a steeper rise took over."""
    WITHDRAWN = "withdrawn"
    """The messages that stand no longer show a rise, or another incident has come to hold them."""


class Incident(Record):
    """One rise in the share of messages that say a thing."""

    id: str
    label: str
    course: Course
    why: str
    onset: datetime
    ended: datetime | None
    found: datetime
    """When the message was said that first showed it beyond chance."""
    alerted: datetime | None
    """When it became steep enough to interrupt someone, by the messages' times."""
    messages: int
    voices: int
    share: float
    was: float
    """Its share of all messages while it lasted, and that of like messages before."""
    version: str | None
    """If it shows only among the messages on one version. `share` is then of those."""
    key_words: tuple[str, ...]
    concepts: tuple[str, ...]
    """Those that its messages are mainly in, the commonest first."""
    events: tuple[str, ...]
    refs: tuple[str, ...]
    """Its messages, by their senders' ids and by ours."""
    written: bool = False
    """A model wrote its label from its messages."""
    description: str | None = None
    """The line that the model wrote with it."""
    owner: str | None = None
    status: WorkStatus = WorkStatus.NEW
    ticket: str | None = None
    regressed: datetime | None = None
    """If it was marked fixed and came back, when the messages began that reopened it."""


class IncidentStep(Record):
    commit: Commit
    label: str
    course: Course
    is_alert: bool
    messages: int


class IncidentDetail(Record):
    incident: Incident
    latest: tuple[Event, ...]
    history: tuple[IncidentStep, ...]
    """The commits that found, renamed, raised or ended it, the latest first."""
    work: Work | None = None
    workarounds: tuple[KnowHow, ...] = ()
    """The first ten."""
