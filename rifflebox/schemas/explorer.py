"""A selection's figures: over time, by theme, and beside another's."""

from enum import StrEnum

from rifflebox.schemas.base import Record
from rifflebox.schemas.digest import Mark, Outcome, Theme, ThemePart
from rifflebox.schemas.selection import Selection
from rifflebox.schemas.vocabulary import Kind


class Step(StrEnum):
    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    YEAR = "year"


class Figures(Record):
    selection: Selection
    """It lists the `messages`."""
    messages: int
    total: int
    """All messages of the same time, segments, sources and ratings, whatever they say."""
    rating: float | None

    @property
    def share(self) -> float:
        return self.messages / (self.total or 1)


class Overview(Record):
    whole: Figures
    step: Step
    series: tuple[Figures, ...]
    """One for each step of the range. Messages with no time, or a stray one, are in none."""
    marks: tuple[Mark, ...]
    concepts: tuple[ThemePart, ...]
    """The largest first."""


class Difference(Record):
    """One concept, theme or watched phrase on two sides."""

    id: str | None
    """None for a phrase."""
    label: str
    kind: Kind | None = None
    first: int
    second: int
    first_share: float
    second_share: float
    """Of all messages on that side."""
    outcome: Outcome
    """From the first side to the second. It is unclear within chance, and if the sides can share messages."""
    sides: tuple[str, ...] = ()
    """The first and the second, as a side is written."""
    written: bool = False
    """A model wrote its label from its messages."""


class SideBySide(Record):
    first: Figures
    second: Figures
    can_overlap: bool
    differences: tuple[Difference, ...]
    """Those beyond chance first, and then by their size."""


class ThemeMap(Record):
    themes: tuple[Theme, ...]
    earlier: Selection | None
    later: Selection | None
    """The two periods of `changes`. None if either has no messages."""
    changes: dict[str, Difference]
    """By the id of a theme or concept."""
