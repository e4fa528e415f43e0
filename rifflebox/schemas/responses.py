"""What a security reviewer gets back."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from rifflebox.schemas.base import Record
from rifflebox.schemas.beliefs import BeliefChange
from rifflebox.schemas.records import Finding, Proposal, Quote
from rifflebox.schemas.vocabulary import State, Status, Tier, Verdict


class Scan(Record):
    """One row of a file, screened and not stored. A row that cannot be read has an `error` and no verdict."""

    id: str
    """The sender's own, or else the row's number."""
    verdict: Verdict | None
    risk: float | None
    findings: tuple[Finding, ...]
    excerpts: tuple[str, ...]
    """The redacted text at each finding."""
    origin: str
    error: str | None = None
    untrusted: Literal[True] = True


class ConceptOutline(Record):
    label: str
    state: State
    support: int
    messages: int


class ConceptChange(Record):
    id: str
    before: ConceptOutline | None
    after: ConceptOutline


class Impact(Record):
    """What a command changed, or in a dry run would change."""

    cause: str
    about: str
    dry_run: bool
    commit: str | None
    """None in a dry run, and when there was nothing to do."""
    events: tuple[str, ...] = ()
    """The refs of the event versions that it acted on."""
    before: dict[Status, int] = Field(default_factory=dict)
    after: dict[Status, int] = Field(default_factory=dict)
    """The statuses of those among them that are current versions."""
    verdicts: dict[Verdict, int] = Field(default_factory=dict)
    """The new verdicts that it gave."""
    restored: tuple[str, ...] = ()
    """Earlier versions that count again, since the edit which replaced them was retracted."""
    rejects: int = 0
    notes: int = 0
    """How many notes, watched phrases and names lose words."""
    titles: int = 0
    """How many titles that an LLM wrote lapse, because it was shown these messages."""
    amendments: tuple[str, ...] = ()
    """The accepted proposals whose screening rule or allowed phrase leaves the policy with these messages."""
    caution: str | None = None
    """What may have been missed, such as an author whose name is spelt another way."""
    samples: tuple[Quote, ...] = ()
    """In a dry run of an erasure, some of what would be destroyed. Of a redaction, how some messages would read."""
    concepts: tuple[ConceptChange, ...] = ()
    """The largest change first."""
    merges_reviewed: int = 0
    beliefs: tuple[BeliefChange, ...] = ()
    proposals: tuple[Proposal, ...] = ()
    """To take apart the merges that no longer stand, and to review the beliefs that are withheld."""
    scopes: "dict[str, Impact]" = Field(default_factory=dict)
    """For several scopes, each one that it changes. This record then has their sums, `scope/ref`s and no commit."""

    @property
    def is_empty(self) -> bool:
        return not (self.events or self.rejects or self.notes or self.scopes or self.concepts or self.beliefs)


class Compaction(Record):
    """The rows that were deleted, or in a dry run would be."""

    dry_run: bool
    up_to: str | None
    """The earliest commit at which the scope can still be read. None if there was nothing to compact."""
    placements: int
    """Of erased messages."""
    revisions: int
    """Of concepts, where only their counts changed."""
    phrases: int
    """Key phrases and aliases that concepts no longer have."""

    @property
    def is_empty(self) -> bool:
        return not self.up_to


class Source(Record):
    name: str
    tier: Tier
    blocked: bool
    heard: datetime | None
    counts: dict[Status, int]


class Tally(Record):
    messages: int
    quarantined: int
    suspect: int


class Trial(Record):
    """One set of labelled messages, screened with the weights in force and with the new ones."""

    name: str
    injections: bool
    before: Tally
    after: Tally


class Training(Record):
    id: str
    time: datetime
    trials: tuple[Trial, ...]
    failures: tuple[str, ...]
    """Why it cannot be accepted. Empty when it passed the golden sets."""
    in_force: bool = False
