"""Which messages a figure is about."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field

from rifflebox.clock import as_utc
from rifflebox.schemas.base import Record
from rifflebox.schemas.vocabulary import Kind, Status, Verdict

_Time = Annotated[datetime, AfterValidator(as_utc)]
_FOR_LISTS = ("saying", "verdict", "status", "reason")


class Saying(StrEnum):
    """What a message says of the selected concepts, or besides them."""

    FOR = "for"
    AGAINST = "against"
    NEUTRAL = "neutral"
    OTHERWISE = "otherwise"
    """It speaks well of a problem, or badly of what is praised."""
    CORRECTION = "correction"
    """It says that the matter is fixed, or happens only in some cases."""
    OTHER = "other"
    """It is in the selected theme, and in none of that theme's concepts."""
    LEAVING = "leaving"
    LOST_DATA = "lost-data"


class Held(StrEnum):
    """As a `reason`, the two parts of the quarantine."""

    FOR_REVIEW = "for-review"
    KEPT_OUT = "kept-out"


class Selection(Record):
    """The messages that meet every condition which is given. Where a field holds several values, any will do.

    Only messages that count are selected, unless a `status` is given: see `ledger.queries.selection`.
    """

    since: _Time | None = None
    until: _Time | None = None
    """On the time said. A range includes its start and excludes its end."""
    last: str | None = None
    """In place of `since`: "36h", "7d" or "2w", counted back from `until` or else from the scope's present."""
    segments: dict[str, str] = Field(default_factory=dict)
    """Values match in any letter case."""
    sources: tuple[str, ...] = ()
    ratings: tuple[float, ...] = ()
    """As the customers gave them."""
    concepts: tuple[Annotated[str, Field(pattern=r"^c[1-9][0-9]{0,17}$")], ...] = ()
    """A message is in a concept if any of its spans is, whichever side it takes."""
    theme: Annotated[str, Field(pattern=r"^t[1-9][0-9]{0,17}$")] | None = None
    incident: Annotated[str, Field(pattern=r"^i[1-9][0-9]{0,17}$")] | None = None
    words: str | None = None
    kinds: tuple[Kind, ...] = ()
    """A message has the kinds of its spans, whether or not they are in a concept."""
    saying: Saying | None = None
    verdict: Verdict | None = None
    status: Status | None = None
    reason: str | None = None
    """Why it was set aside: a residual's reason, or what one with no content is made of, such as "praise".
    For one in quarantine it is a `Held`."""

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def with_value(self, name: str, value: str | None) -> Self:
        """With that one value of a segment, the source or the rating. With None, any will do."""
        values = (value,) if value else ()
        if name == "source":
            return self.but(sources=values)
        if name == "rating":
            return self.but(ratings=tuple(map(float, values)))
        others = {other: it for other, it in self.segments.items() if other != name}
        return self.but(segments=(others | {name: value}) if value else others)

    @property
    def has_range(self) -> bool:
        return bool(self.since or self.until or self.last)

    @property
    def timeless(self) -> Self:
        return self.but(since=None, until=None, last=None)

    @property
    def named_values(self) -> dict[str, str]:
        """Its segments, with its sources and ratings as two more."""
        more = {"source": " or ".join(self.sources), "rating": " or ".join(f"{each:g}" for each in self.ratings)}
        return self.segments | {name: value for name, value in more.items() if value}

    @property
    def for_figures(self) -> Self:
        """Without what narrows only a list of messages."""
        return self.but(**dict.fromkeys(_FOR_LISTS))

    @property
    def population(self) -> Self:
        """What its messages are a share of: who wrote and when, whatever they said."""
        return self.for_figures.but(concepts=(), theme=None, incident=None, words=None, kinds=())

    def as_options(self) -> list[tuple[str, str]]:
        """Named as the command line and the query string both name them."""
        times = {"since": self.since, "until": self.until}
        single = {name: getattr(self, name) for name in ("last", "theme", "incident", "words", *_FOR_LISTS)}
        return [
            *((name, time.isoformat().replace("+00:00", "Z")) for name, time in times.items() if time),
            *(("segment", f"{name}={value}") for name, value in self.segments.items()),
            *(("source", each) for each in self.sources),
            *(("rating", repr(each).removesuffix(".0")) for each in self.ratings),
            *(("concept", each) for each in self.concepts),
            *(("kinds", str(each)) for each in self.kinds),
            *((name, str(value)) for name, value in single.items() if value),
        ]

    def by_option(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, value in self.as_options():
            found.setdefault(name, []).append(value)
        return found


EVERYTHING = Selection()
