"""What the server gives besides the records that commands print."""

from datetime import datetime
from typing import Generic, Literal, TypeVar

from pydantic import Field

from rifflebox.schemas.base import Record
from rifflebox.schemas.records import Admission, Commit, Span
from rifflebox.schemas.vocabulary import State

T = TypeVar("T")


class Page(Record, Generic[T]):
    items: tuple[T, ...]
    next: int | None = Field(description="Pass it as `cursor` for the page after this. Null on the last.")


class Summary(Record):
    head: str
    """The latest commit. Pass it as `seen` with a decision."""
    pending: int
    proposals: int
    held: int
    """The messages that wait to be consolidated, the open proposals, and the messages that wait for review."""


class Excerpt(Record):
    """A span between the words around it. Those are empty when its own are withheld."""

    span: Span
    before: str
    after: str
    rating: float | None
    segments: dict[str, str]
    source: str


class TrendPoint(Record):
    start: datetime
    messages: int
    """The concept's."""
    total: int


class Milestone(Record):
    """A commit that made a concept, or changed its name, state or pin, or applied a proposal to it."""

    commit: Commit
    label: str
    state: State
    pinned: bool
    messages: int
    proposal: str | None


class SegmentValue(Record):
    name: str
    value: str
    messages: int


class Refused(Record):
    position: int
    """In the request, from 1."""
    reason: str


class Receipt(Record):
    """All of it is durable: `received` = `admitted` + `duplicates` + `rejected`."""

    scope: str
    source: str
    received: int
    admitted: int
    edits: int
    """Those of `admitted` that replace an earlier version."""
    duplicates: int
    rejected: int
    rejects: tuple[Refused, ...]
    notes: dict[str, int]
    skipped: dict[str, int]


class Upload(Record):
    id: str
    name: str
    scope: str
    source: str
    by: str
    state: Literal["waiting", "running", "done", "failed"]
    rows: int = 0
    done: int = 0
    """How many of its rows are durable."""
    admissions: tuple[Admission, ...] = ()
    error: str | None = None
