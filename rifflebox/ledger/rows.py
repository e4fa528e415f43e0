"""The shapes in which admit and consolidate talk to the ledger."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from rifflebox.schemas.records import Finding
from rifflebox.schemas.vocabulary import Kind, Reason, State, Status, Substance, Tier, Verdict
from rifflebox.text.reading import ReadSpan
from rifflebox.text.vectors import Vectors

Origin = dict[str, str | int]


class StoredModel(NamedTuple):
    name: str
    """The name under which the store first met it."""
    probe: bytes
    """Its vector for a fixed sentence, by which it is known under any name."""


class SpanKey(NamedTuple):
    event_id: int
    position: int


class NewSpan(NamedTuple):
    read: ReadSpan
    vector: bytes | None


@dataclass(frozen=True)
class NewEvent:
    sender_id: str
    content_hash: str
    claimant: str
    """Who may edit it: new content under the same id and claimant replaces the old."""
    author: str | None
    voice: str
    tier: Tier
    said: datetime | None
    rating: float | None
    segments: dict[str, str]
    origin: Origin
    notes: tuple[str, ...]
    verdict: Verdict
    risk: float
    findings: tuple[Finding, ...]
    subject: str | None
    text: str
    spans: tuple[NewSpan, ...]


class NewReject(NamedTuple):
    fingerprint: str
    origin: Origin
    reason: str
    text: str


class Waiting(NamedTuple):
    """An event in the inbox."""

    id: int
    verdict: Verdict
    replaces: int | None
    outdated: bool
    substances: tuple[Substance, ...]


class Evidence(NamedTuple):
    """A span with a topic, and who said it."""

    key: SpanKey
    voice: str
    said: datetime | None
    quotable: bool
    leads: bool
    kind: Kind
    text: str
    vector: bytes


class Placement(NamedTuple):
    key: SpanKey
    rule: str
    concept_id: int | None = None
    reason: Reason | None = None
    score: float | None = None
    nearest_id: int | None = None


class Standing(NamedTuple):
    status: Status
    reason: Reason | None = None
    detail: str | None = None


class Phrase(NamedTuple):
    text: str
    event_id: int
    weight: float = 1.0


class Name(NamedTuple):
    label: Phrase
    key_phrases: tuple[Phrase, ...]


@dataclass(frozen=True)
class ConceptRow:
    id: int
    total: Vectors
    """The sum of its spans' vectors."""
    spans: int = 0
    revision: int = 0
    state: State = State.TENTATIVE
    kind: Kind = Kind.REMARK
    support: int = 0
    messages: int = 0
    first_seen: datetime | None = None
    last_seen: datetime | None = None


@dataclass
class Change:
    """All that one commit does. Whatever it names replaces the row in force."""

    taken: list[int] = field(default_factory=list)
    """Events that leave the inbox."""
    withdrawn: set[int] = field(default_factory=set)
    """Earlier versions of edited events."""
    placements: dict[SpanKey, Placement] = field(default_factory=dict)
    standings: dict[int, Standing] = field(default_factory=dict)
    concepts: dict[int, ConceptRow] = field(default_factory=dict)
    names: dict[int, Name | None] = field(default_factory=dict)
