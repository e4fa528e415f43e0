"""What a question gets back."""

from datetime import datetime

from rifflebox.schemas.base import Record
from rifflebox.schemas.beliefs import Belief, Drift
from rifflebox.schemas.digest import Side
from rifflebox.schemas.records import Concept, Quote
from rifflebox.schemas.vocabulary import Tier


class FoundBelief(Record):
    """A belief in force, with all that qualifies it."""

    score: float
    belief: Belief
    passage: str
    """Its statement, or of a long one the sentences that answer."""
    citations: tuple[Quote, ...]
    history: tuple[Belief, ...]
    """Those on its matter that are superseded, outranked or yet to come, the latest first."""
    conflicts: tuple[Belief, ...]
    """Others in force that an open proposal sets against it."""
    drifting: int
    drift: tuple[Drift, ...]
    """How many messages say otherwise, and the most relevant of them."""


class FoundConcept(Record):
    score: float
    concept: Concept
    citations: tuple[Quote, ...]
    minority: Side | None
    corrections: Side | None


class FoundMessage(Record):
    """What one voice said, which no concept in the answer covers."""

    score: float
    quote: Quote
    source: str
    tier: Tier
    age_days: float | None


class Owner(Record):
    """The question is about a fact that another system owns."""

    fact: str
    system: str | None


class Answer(Record):
    """Each list has the most relevant first. All are empty when nothing is relevant."""

    question: str
    valid_at: datetime | None = None
    known_at: str | None = None
    clock: datetime | None = None
    """The scope's own present, from which the ages of concepts and messages are counted."""
    beliefs: tuple[FoundBelief, ...] = ()
    concepts: tuple[FoundConcept, ...] = ()
    messages: tuple[FoundMessage, ...] = ()
    matching: int = 0
    """An estimate of how many messages match closely, whether or not they are listed."""
    owner: Owner | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.beliefs or self.concepts or self.messages)
