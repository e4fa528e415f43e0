"""What a question gets back."""

from datetime import datetime

from rifflebox.schemas.base import Record
from rifflebox.schemas.beliefs import Belief, Drift
from rifflebox.schemas.digest import Side
from rifflebox.schemas.records import Concept, Quote
from rifflebox.schemas.selection import EVERYTHING, Selection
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


class Counted(Record):
    """The messages that an answer's count is of."""

    id: str | None = None
    label: str | None = None
    """Of the concept or theme. With neither, they are those that use some words, or all that were asked about."""
    selection: Selection
    command: str
    """It lists them."""


class Answer(Record):
    """Each list has the most relevant first. All are empty when nothing is relevant."""

    question: str
    valid_at: datetime | None = None
    known_at: str | None = None
    clock: datetime | None = None
    """The scope's own present, from which the ages of concepts and messages are counted."""
    selection: Selection = EVERYTHING
    """What was selected, with the period and version that the question names. It narrows all but the beliefs."""
    not_applied: tuple[str, ...] = ()
    """A period or version that it names, and by which the scope's messages cannot be narrowed."""
    beliefs: tuple[FoundBelief, ...] = ()
    concepts: tuple[FoundConcept, ...] = ()
    messages: tuple[FoundMessage, ...] = ()
    matching: int = 0
    counted: Counted | None = None
    """`matching` is the number of these. None when nothing that can be listed answers the question."""
    worded: int = 0
    worded_as: Counted | None = None
    """When a concept or theme is counted, the same for the messages that use the question's very words."""
    with_id: tuple[str, ...] = ()
    """The refs of the messages whose sender's id is the whole question. Those that may be quoted lead `messages`."""
    owner: Owner | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.beliefs or self.concepts or self.messages)
