"""Messages for a person to judge a concept by, and what their answers show."""

from rifflebox.schemas.base import Record
from rifflebox.schemas.records import Proposal, Quote


class Case(Record):
    quote: Quote
    is_counted: bool
    """It is among the concept's messages now."""
    answer: bool | None
    """Whether a person has said that it belongs there."""


class Definition(Record):
    """Where a concept begins and ends."""

    id: str
    label: str
    theme: str | None
    messages: int
    matches: tuple[Case, ...]
    """The clearest that nobody has marked."""
    borderline: tuple[Case, ...]
    """From both sides of its boundary. To mark these teaches it most."""
    change: Proposal | None = None
    """What was just done to it, which `undo` takes."""


class Estimate(Record):
    """Each range is a 95% interval."""

    judged: int
    near_misses_judged: int
    precision: float
    """The share of the concept's messages that belong in it."""
    precision_range: tuple[float, float]
    messages: int
    """How many really say it: those that belong, with the near misses that do, if any were judged."""
    messages_range: tuple[int, int]


class Audit(Record):
    id: str
    label: str
    messages: int
    near_misses: int
    """How many messages, of those closest to the concept and not in it, the second sample is drawn from."""
    cases: tuple[Case, ...]
    """A random sample of its messages, and then one of its near misses."""
    estimate: Estimate | None
    """None until one of its messages has been judged."""
