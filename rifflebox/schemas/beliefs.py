"""What the organisation accepts, and how things relate."""

from datetime import datetime
from typing import Literal

from rifflebox.schemas.base import Record
from rifflebox.schemas.records import Commit, Producer, Proposal, Quote
from rifflebox.schemas.vocabulary import Basis, BeliefState, Lapse, RelationType, Tier

RECORDED = "recorded facts"
"""The source of the messages that hold what people have recorded as beliefs."""


class Belief(Record):
    id: str
    subject: str | None
    statement: str | None
    """Both are None while the message that they come from is quarantined or suspect, and once it is erased."""
    state: BeliefState
    lapse: Lapse | None
    """Why it is withheld or retracted."""
    authority: Tier
    source: str | None
    promoted_by: str | None
    made: Literal["stated", "inferred"]
    """Stated in one message, or inferred from a concept's many."""
    concept: str | None
    basis: tuple[str, ...]
    """The events that it rests on."""
    valid_from: datetime
    dated: bool
    """False when its message has no time, so that it holds from when it was received."""
    valid_until: datetime | None
    age_days: float | None
    """Since `valid_from`. None before then."""
    supersedes: tuple[str, ...]
    superseded_by: str | None
    outranked_by: str | None
    """A belief of higher authority that already held on its subject, so that this one never did."""
    conflicts_with: tuple[str, ...]
    """Those that an open proposal sets it against."""
    disputed_by_customers: int = 0
    disputed_by_staff: int = 0
    """How many of their messages said otherwise while it held."""
    retract_if: str
    commit: str
    """The one that last changed it."""


class Drift(Record):
    """A message of lower authority that says otherwise than a belief."""

    belief: str
    source: str
    tier: Tier
    difference: Literal["quantity", "date", "polarity", "wording"]
    quote: Quote


class BeliefDetail(Record):
    belief: Belief
    evidence: tuple[Quote, ...]
    history: tuple[Belief, ...]
    """The others on its subject, and those that it replaced or gave way to, the latest first."""
    drift: tuple[Drift, ...]
    proposals: tuple[Proposal, ...]
    added_by: Commit
    producer: Producer


class BeliefChange(Record):
    id: str
    subject: str | None
    statement: str | None
    before: BeliefState | None
    after: BeliefState


class Relation(Record):
    """Read it as: source, type, target."""

    id: str | None
    """Only one that a person made has an id. The others come and go with their evidence."""
    source: str | None
    """A concept, belief or event. None where customers name it in their own words, which are the `phrase`."""
    phrase: str | None
    type: RelationType
    target: str
    basis: Basis
    labels: dict[str, str]
    voices: int
    evidence: tuple[str, ...]
    """Events, the latest first."""
    last_seen: datetime | None
    author: str | None
    untrusted: Literal[True] = True


class Stratum(Record):
    """What one producer version wrote."""

    id: str
    producer: Producer
    first: datetime
    last: datetime
    first_commit: str | None
    last_commit: str | None
    commits: int
    written: dict[str, int]
    in_force: dict[str, int]
    """Rows by kind: all that it wrote, and those that nothing has replaced."""
