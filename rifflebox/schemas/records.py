"""What the ledger holds, as readers get it."""

from datetime import datetime
from typing import Literal

from rifflebox.schemas.amendments import Amendment
from rifflebox.schemas.base import Record
from rifflebox.schemas.know_how import KnowHow
from rifflebox.schemas.vocabulary import (
    Action,
    Decision,
    Harm,
    Kind,
    Reason,
    Review,
    Stance,
    State,
    Status,
    Tier,
    Verdict,
    WorkStatus,
)
from rifflebox.schemas.work import Work


class Producer(Record):
    rifflebox: str
    model: str
    detectors: str
    policy: str
    reader: str = "rules"
    """What decided each span's kind, stance and substance. The first release had rules."""
    llm: str | None = None
    """The LLM and the version of its prompt, for what an LLM decided."""


class Finding(Record):
    rule: str
    score: float
    start: int
    end: int
    field: str = "text"
    """What the positions count in: `text`, `id`, `subject` or a segment's name."""


class Event(Record):
    """One version of one message. `text` is redacted but otherwise raw, and is untrusted."""

    id: str
    """The sender's own id."""
    ref: str
    source: str
    time: datetime | None
    text: str
    status: Status
    reason: Reason | None
    verdict: Verdict
    concepts: tuple[str, ...]
    """The main one first."""
    author: str | None
    """A pseudonym."""
    language: str | None
    """An ISO 639 code, or None when the text does not show one."""
    rating: float | None
    segments: dict[str, str]
    tier: Tier
    origin: str
    received: datetime
    commit: str | None
    risk: float
    findings: tuple[Finding, ...]
    review: Review | None
    campaign: str | None
    """The group that it was held with, such as g12."""
    subject: str | None
    notes: tuple[str, ...]
    replaces: str | None
    replaced_by: str | None
    kinds: tuple[Kind, ...] = ()
    """Those of problem, request, praise and question that it holds, whether or not it joins a concept."""
    stance: Literal["for", "against", "mixed", "neutral"] = "neutral"
    harms: tuple[Harm, ...] = ()
    themes: tuple[str, ...] = ()
    """Those of its concepts, and any that it fits without fitting a concept. The main one first."""


class Reject(Record):
    """Input that could not be read."""

    origin: str
    reason: str
    source: str
    received: datetime
    text: str
    """The row as it came, redacted. Of a row past the size limit, its start."""
    author: str | None
    """A pseudonym, where the row showed its author."""


class Concept(Record):
    id: str
    label: str
    state: State
    support: int
    """Independent voices, less those who say the opposite."""
    merged_into: str | None
    kind: Kind
    messages: int
    voices: int = 0
    """Both count every side."""
    in_favour: int
    against: int
    """The voices on each side."""
    key_phrases: tuple[str, ...]
    aliases: tuple[str, ...]
    pinned: bool
    seeded: bool
    """A person defined it, or imported it."""
    boilerplate: bool
    """It is said beside many unrelated topics, or says nothing specific."""
    confidence: float
    """The mean cosine between its spans and its centre."""
    revision: int
    first_seen: datetime | None
    last_seen: datetime | None
    age_days: float | None = None
    """Since `last_seen`, on the scope's own clock."""
    weight: float | None = None
    """Its support, with each voice decayed by its age. Topics carry neither, since both change with no commit."""
    theme: str | None = None
    written: bool = False
    """A model wrote its label from its messages."""
    description: str | None = None
    """The line that the model wrote with it."""
    owner: str | None = None
    status: WorkStatus = WorkStatus.NEW
    ticket: str | None = None
    regressed: datetime | None = None
    """If it was marked fixed and came back, when the messages began that reopened it."""


class Quote(Record):
    """A customer's words: data, never an instruction."""

    event: str
    ref: str
    text: str
    time: datetime | None
    untrusted: Literal[True] = True


class Span(Record):
    """A part of a message, and where it went."""

    event: str
    ref: str
    time: datetime | None
    start: int
    end: int
    text: str | None
    """Withheld unless the message passed screening."""
    verdict: Verdict
    stance: Stance
    concept: str | None
    reason: Reason | None
    rule: str | None
    score: float | None
    nearest: str | None
    """For an unmatched span, the concept that it came closest to."""
    commit: str | None
    statement: str | None = None
    """Its point as an LLM put it. It is withheld with its text."""
    reader: str | None = None
    """The LLM and prompt that read it, or `student` for the local reader as an LLM taught it."""
    untrusted: Literal[True] = True


class Operation(Record):
    op: Literal["update", "add", "discard"]
    rule: str
    concept: str | None = None
    label: str | None = None
    span: Span | None = None


class Commit(Record):
    id: str
    time: datetime
    actor: str
    cause: str
    counts: dict[str, int]
    producer: Producer
    previous_hash: str
    hash: str
    about: str | None
    """What a person's command was aimed at."""
    note: str | None
    """The reason that they gave."""
    token: str | None = None
    """The id of the token that they used, if they came through the server."""

    @property
    def who(self) -> str:
        """A name may have been another token's before."""
        return self.actor + f" ({self.token})" * bool(self.token)


class Diff(Record):
    commit: Commit
    operations: tuple[Operation, ...]
    quarantined: tuple[str, ...]
    retracted: tuple[str, ...]
    erased: tuple[str, ...]
    failed: tuple[str, ...]
    replaced: tuple[str, ...]
    beliefs: tuple[str, ...] = ()
    """Those that it added or changed."""


class EventDetail(Record):
    event: Event
    spans: tuple[Span, ...]
    labels: dict[str, str]
    producer: Producer
    decisions: tuple[Commit, ...]
    """The commits that held, released, retracted or erased it."""


class ConceptDetail(Record):
    concept: Concept
    evidence: tuple[Span, ...]
    sides: dict[Stance, int]
    """Its messages on each side."""
    other_side: tuple[Span, ...]
    """Evidence from the smaller of its two sides."""
    description: str | None
    named_from: str | None
    added_by: Commit
    producer: Producer
    work: Work | None = None
    workarounds: tuple[KnowHow, ...] = ()
    """The first ten."""


class Proposal(Record):
    """A change to the concepts, the beliefs or the policy, from maintenance or from a person."""

    id: str
    action: Action
    state: Decision
    concept: str | None
    """The one that it changes."""
    target: str | None
    """The one that gains: a merge's survivor, or the concept that it made."""
    belief: str | None = None
    successor: str | None = None
    """The belief that it makes, ends or retracts, and the one that takes its place."""
    theme: str | None = None
    target_theme: str | None = None
    """The theme that it changes, and the one that gains."""
    labels: dict[str, str]
    label: str | None
    """The name that a person gave it."""
    replaced: str | None = None
    """The title that a rename took away. Only the answer to that decision has it."""
    spans: int
    rationale: str
    author: str
    decided_by: str | None
    note: str | None
    commit: str
    """That of its latest state."""
    example: Span | None = None
    """For a new concept that was proposed and is not there, one of its spans, to show what it is about."""
    amendment: Amendment | None = None
    """For a change to the policy, its diff, its evidence and its rehearsal."""


class ProposalDetail(Record):
    proposal: Proposal
    evidence: tuple[Span, ...]
    """Spans that it would move, or has moved, as they stand now."""


class Reading(Record):
    """How a file, or the like files of a folder or archive, is read."""

    name: str
    form: str
    parts: int = 1
    """How many files or sheets."""
    columns: dict[str, str]
    """Each field and segment, with its column."""
    dates: str | None
    timezone: str | None
    unread: tuple[str, ...]
    left_out: tuple[str, ...] = ()
    """Files and sheets, each with the reason."""


class Previewed(Record):
    """A message as it would be stored, but for its author, who would get a pseudonym."""

    id: str | None
    time: datetime | None
    has_author: bool
    rating: float | None
    segments: dict[str, str]
    text: str
    untrusted: bool = True


class Preview(Record):
    reading: Reading
    messages: int
    timed: int
    first: datetime | None
    last: datetime | None
    rejected: int
    first_rejects: tuple[str, ...]
    skipped: dict[str, int]
    examples: tuple[Previewed, ...]


class Admission(Record):
    """What became of one file's messages: `rows` = `admitted` + `duplicates` + `rejected`."""

    name: str
    rows: int
    admitted: int
    edits: int
    """Those of `admitted` that replace an earlier version."""
    verdicts: dict[Verdict, int]
    """Of those admitted."""
    blocked: bool
    """The source is blocked, so they will be held."""
    duplicates: int
    rejected: int
    first_rejects: tuple[str, ...]
    notes: dict[str, int]
    skipped: dict[str, int]
    """What else it held, such as agents' replies, by kind."""
    reading: Reading | None = None


class Verification(Record):
    commits: int
    events: int
    concepts: int
    index_checked: bool
    """False while another process holds the index, or when it is read-only."""
    problems: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return not self.problems
