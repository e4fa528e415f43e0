"""The shapes in which admit and consolidate talk to the ledger."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np

from rifflebox.schemas.amendments import Amendment
from rifflebox.schemas.records import Finding
from rifflebox.schemas.vocabulary import (
    ENDED,
    Action,
    Decision,
    Kind,
    Reason,
    Review,
    Stance,
    State,
    Status,
    Substance,
    Tier,
    Verdict,
)
from rifflebox.text.know_how import Step
from rifflebox.text.reader import ReadSpan
from rifflebox.text.vectors import Vectors

Origin = dict[str, str | int]
# The rule of a placement that a person chose. Maintenance leaves such a span where it is.
BY_A_PERSON = "placed-by-a-person"
# That of a span which went where a person put one like it. Maintenance leaves these too.
FOLLOWED = "like-a-correction"
DEFINED = "within-a-definition"
THEME_TITLE, PLAYBOOK_LINE = "theme", "playbook"
# Starts the voice of an erased event.
NOBODY = "erased-"
# The details of a status that belongs to a version which is not its message's current one.
# Stores hold these words, so they never change.
SUPERSEDED, EDIT_ROLLED_BACK = "a later version took its place", "an earlier version took its place"
# A defined concept's own words count for this many spans.
_WEIGHT_OF_A_SEED = 5
USUAL_REACH = 0.53


class StoredModel(NamedTuple):
    name: str
    """The name under which the store first met it."""
    probe: bytes
    """Its vector for a fixed sentence, by which it is known under any name."""

    @property
    def tag(self) -> str:
        return hashlib.sha256(self.probe).hexdigest()[:8]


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
    """Who may edit it: new content under the same id and claimant replaces the old. Empty if it is unsigned."""
    author: str | None
    voice: str
    tier: Tier
    said: datetime | None
    language: str | None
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
    steps: Sequence[Step] = ()
    announced_for: datetime | None = None
    rating_scale: float | None = None
    stance: str = Stance.NEUTRAL
    has_lasting_id: bool = False
    """It edits the unsigned message under its id, whatever that says."""


class NewReject(NamedTuple):
    fingerprint: str
    origin: Origin
    reason: str
    text: str
    author: str | None = None


class PendingEvent(NamedTuple):
    """An event in the inbox."""

    id: int
    verdict: Verdict
    replaces: int | None
    outdated: bool
    substances: tuple[Substance | None, ...]
    """Of its spans, by position. None for one that has been replaced."""
    tier: Tier


class Judgement(NamedTuple):
    verdict: Verdict
    risk: float
    findings: tuple[Finding, ...]
    review: Review | None = None
    campaign: int | None = None
    """The id of the campaign's first event."""


class Version(NamedTuple):
    """An event as a response to it needs it."""

    id: int
    source: str
    sender_id: str
    author: str | None
    voice: str
    tier: Tier
    time: datetime
    """When it was said, or else received."""
    replaces: int | None
    replaced_by: int | None
    status: Status | None
    """None when a later version has ended it."""
    detail: str | None
    judgement: Judgement
    text: str
    subject: str | None
    segments: dict[str, str]
    notes: Sequence[str]


class Evidence(NamedTuple):
    """A span with a topic, and who said it."""

    key: SpanKey
    voice: str
    said: datetime | None
    quotable: bool
    main: bool
    kind: Kind
    stance: Stance
    text: str
    """What it is grouped and named by: an LLM's statement if it has one, and otherwise its quote."""
    vector: bytes
    rating: float | None = None
    """Out of five, where its scale is known."""
    language: str | None = None
    corrects: bool = False
    length: int = 0
    """Of its message, or of its statement."""
    quote: str = ""
    """Its author's own words."""
    is_stated: bool = False

    @property
    def side(self) -> int:
        """1 if it speaks well of a thing, and -1 if it finds fault or wants a change. "Fixed now" takes no side."""
        if self.corrects:
            return 0
        return 1 if self.stance == Stance.FOR else -(self.stance == Stance.AGAINST or self.kind == Kind.REQUEST)


class EvidenceLink(NamedTuple):
    """A span as a concept's counts see it."""

    key: SpanKey
    concept_id: int | None
    voice: str
    stance: Stance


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
    event_id: int | None
    """None when a person wrote it."""
    weight: float = 1.0


class Name(NamedTuple):
    label: Phrase
    key_phrases: tuple[Phrase, ...] = ()
    aliases: tuple[Phrase, ...] = ()


@dataclass(frozen=True)
class ConceptRow:
    id: int
    total: Vectors
    """The sum of its spans' vectors."""
    spans: int = 0
    revision: int = 0
    state: State = State.TENTATIVE
    kind: Kind = Kind.PROBLEM
    voices: int = 0
    in_favour: int = 0
    against: int = 0
    messages: int = 0
    first_seen: datetime | None = None
    last_seen: datetime | None = None
    pinned: bool = False
    boilerplate: bool = False
    dormant: bool = False
    """Readers see it as archived. It is still live, and can gain evidence."""
    merged_into: int | None = None
    seed: Vectors | None = None
    reach: float | None = None

    @property
    def side(self) -> int:
        """As a span's."""
        return {Kind.PRAISE: 1, Kind.PROBLEM: -1, Kind.REQUEST: -1}.get(self.kind, 0) if self.spans else 0

    @property
    def support(self) -> int:
        return support_of(self.kind, self.voices, self.in_favour, self.against)

    @property
    def is_live(self) -> bool:
        return self.state not in ENDED

    @property
    def mean(self) -> Vectors:
        """Of its spans, and of its seed if it has one."""
        if self.seed is None:
            return self.total / np.float32(max(self.spans, 1))
        return np.asarray((self.total + _WEIGHT_OF_A_SEED * self.seed) / (self.spans + _WEIGHT_OF_A_SEED), np.float32)


def opposite_of(kind: Kind) -> Stance | None:
    """The stance that says the opposite of a concept of this kind."""
    return {Kind.PROBLEM: Stance.FOR, Kind.PRAISE: Stance.AGAINST}.get(kind)


def support_of(kind: Kind, voices: int, in_favour: int, against: int) -> int:
    """Without the voices that say the opposite. A remark takes no side, so those are its smaller side."""
    neither = min(in_favour, against) if kind == Kind.REMARK else 0
    return voices - {Stance.FOR: in_favour, Stance.AGAINST: against, None: neither}[opposite_of(kind)]


class ThemeRow(NamedTuple):
    id: int
    pinned: bool = False
    merged_into: int | None = None


class Filing(NamedTuple):
    theme_id: int
    pinned: bool = False
    """A person chose it."""


class Answer(NamedTuple):
    concept_id: int
    key: SpanKey
    """The message's span that is most like the concept."""
    is_right: bool
    teaches: bool = True


class Move(NamedTuple):
    """None stands for the residual pool, and as a destination in a split or promotion for the new concept."""

    key: SpanKey
    source: int | None
    destination: int | None = None


@dataclass(frozen=True)
class ProposalRow:
    action: Action
    rationale: str
    """It holds ids and numbers, and no customer's words."""
    concept_id: int | None = None
    target_id: int | None = None
    moves: tuple[Move, ...] = ()
    spans: int = 0
    """How many it affects, which is also the evidence that it rests on."""
    label: str | None = None
    id: int = 0
    state: Decision = Decision.OPEN
    author: str = "maintain"
    decided_by: str | None = None
    note: str | None = None
    opened: int = 0
    belief_id: int | None = None
    successor_id: int | None = None
    theme_id: int | None = None
    target_theme_id: int | None = None
    amendment: Amendment | None = None


@dataclass
class Change:
    """All that one commit does. Whatever it names replaces the row in force."""

    taken: list[int] = field(default_factory=list)
    """Events that leave the inbox."""
    withdrawn: set[int] = field(default_factory=set)
    """Events whose placements and status end."""
    requeued: set[int] = field(default_factory=set)
    """Those of the withdrawn that wait in the inbox again."""
    reworded: set[int] = field(default_factory=set)
    """Events that stay, but have lost some of their words."""
    reinstated: dict[int, int] = field(default_factory=dict)
    """For a message's current version, the other version that becomes the current one."""
    verdicts: dict[int, Judgement] = field(default_factory=dict)
    sketches: dict[int, list[int]] = field(default_factory=dict)
    placements: dict[SpanKey, Placement] = field(default_factory=dict)
    standings: dict[int, Standing] = field(default_factory=dict)
    concepts: dict[int, ConceptRow] = field(default_factory=dict)
    names: dict[int, Name | None] = field(default_factory=dict)
    seed_texts: dict[int, dict[str, tuple[Phrase, ...]]] = field(default_factory=dict)
    """Descriptions and examples, by concept and role."""
    themes: dict[int, ThemeRow] = field(default_factory=dict)
    theme_titles: dict[int, Sequence[Phrase]] = field(default_factory=dict)
    """The best first. The others serve if its message is withdrawn."""
    filings: dict[int, Filing | None] = field(default_factory=dict)
    answers: dict[tuple[int, int], Answer | None] = field(default_factory=dict)
    """By concept and event."""
    proposals: list[ProposalRow] = field(default_factory=list)
