"""A selection as people write it. The command line's options and the query parameters are both made from this."""

import math
from collections.abc import Callable, Iterator, Sequence
from inspect import Parameter
from typing import Annotated, Any

from pydantic import Field
from pydantic.fields import FieldInfo

from rifflebox.api.arguments import checked_choice, checked_ref, checked_time
from rifflebox.schemas.base import Record, concept_ref, incident_ref, theme_ref
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.records import Concept
from rifflebox.schemas.selection import Held, Saying, Selection
from rifflebox.schemas.vocabulary import ENDED, Kind, Reason, Status, Substance, Verdict
from rifflebox.text.clean import storable

_MADE_OF = (Substance.PRAISE, Substance.ABUSE, Substance.COURTESY, Substance.FILLER, Substance.SYMBOLS)


def _option(value: str, about: str) -> Any:
    return Field(title=value, description=about)


class Narrowing(Record):
    """What any figure can be narrowed to. An empty value, as a form sends, is absent."""

    since: Annotated[str | None, _option("TIME", "Start of the range, included. ISO 8601, UTC.")] = None
    until: Annotated[str | None, _option("TIME", "End of the range, not included.")] = None
    last: Annotated[str | None, _option("LENGTH", "In place of since: 36h, 7d or 2w, up to the latest message.")] = None
    segment: Annotated[tuple[str, ...], _option("NAME=VALUE", "Such as version=5.2. Repeat it to narrow more.")] = ()
    source: Annotated[tuple[str, ...], _option("NAME", "From this source. May be repeated.")] = ()
    rating: Annotated[tuple[str, ...], _option("N", "With this rating. May be repeated.")] = ()
    concept: Annotated[tuple[str, ...], _option("ID", "In this concept. May be repeated.")] = ()
    theme: Annotated[str | None, _option("ID", "In this theme.")] = None
    incident: Annotated[str | None, _option("ID", "In this incident.")] = None
    words: Annotated[str | None, _option("TEXT", "With this phrase.")] = None
    kinds: Annotated[
        tuple[str, ...], _option("KIND", "With a problem, request, praise or question in it. May be repeated.")
    ] = ()

    @classmethod
    def parameters(cls, mark: Callable[[str, FieldInfo], object]) -> Iterator[Parameter]:
        """One for each field, annotated with what `mark` makes of its name and its field."""
        for name, field in cls.model_fields.items():
            kind: Any = Annotated[(list[str] if field.default == () else str) | None, mark(name, field)]
            yield Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind)

    def selection(self) -> Selection:
        segments = _named_values([storable(each) for each in self.segment if each])
        sources, ratings = (
            [each for each in (*given, segments.pop(name, "")) if each]
            for name, given in (("source", self.source), ("rating", self.rating))
        )
        return Selection(
            since=checked_time("since", self.since or None),
            until=checked_time("until", self.until or None),
            last=self.last or None,
            segments=segments,
            sources=tuple(map(storable, sources)),
            ratings=tuple(map(_rating, ratings)),
            concepts=tuple(concept_ref(checked_ref("c", each)) for each in self.concept if each),
            theme=theme_ref(checked_ref("t", self.theme)) if self.theme else None,
            incident=incident_ref(checked_ref("i", self.incident)) if self.incident else None,
            words=storable(self.words or "").strip() or None,
            kinds=tuple(checked_choice("kind", Kind, each) for each in self.kinds if each),
        )


class Listing(Narrowing):
    """A list of messages can be narrowed further, to those behind any count."""

    saying: Annotated[str | None, _option("WHAT", f"What they say: {', '.join(Saying)}.")] = None
    verdict: Annotated[str | None, _option("VERDICT", f"What screening found: {', '.join(Verdict)}.")] = None
    status: Annotated[
        str | None, _option("STATUS", f"Those with this status, even if they do not count: {', '.join(Status)}.")
    ] = None
    reason: Annotated[str | None, _option("REASON", "Why they were set aside, such as unmatched or praise.")] = None

    def selection(self) -> Selection:
        choices = {"saying": Saying, "verdict": Verdict, "status": Status}
        chosen = {name: checked_choice(name, kind, it) for name, kind in choices.items() if (it := getattr(self, name))}
        if self.reason and self.reason not in (reasons := dict.fromkeys([*Reason, *_MADE_OF, *Held])):
            raise InputError(f"Unknown reason {self.reason[:40]!r}. Use one of: {', '.join(reasons)}.")
        return super().selection().but(**chosen, reason=self.reason or None)


def side_of(selection: Selection, side: str) -> Selection:
    """With the side's segment, or its range, in place of the selection's own."""
    since, slash, until = side.partition("/")
    if "=" in side:
        own = Narrowing(segment=(side,)).selection()
        sources, ratings = own.sources or selection.sources, own.ratings or selection.ratings
        return selection.but(segments=selection.segments | own.segments, sources=sources, ratings=ratings)
    if not (slash and (since or until)):
        raise InputError("Write a side as a segment, such as platform=ios, or a range, such as 2026-03-01/2026-03-08.")
    own = Narrowing(since=since, until=until).selection()
    return selection.but(since=own.since, until=own.until, last=None)


def _named_values(pairs: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not (name and equals) or found.setdefault(name, value) != value:
            raise InputError("Write a segment as NAME=VALUE, such as version=5.2, and give each name once.")
    return found


def _rating(text: str) -> float:
    try:
        if math.isfinite(rating := float(text)):
            return rating
    except ValueError:
        pass
    raise InputError(f"Cannot read the rating {text[:40]!r}. Give a number, such as 1.")


def concepts_to_list(concepts: Sequence[Concept], *, everything: bool) -> list[Concept]:
    """The most messages first."""
    listed = [each for each in concepts if everything or not (each.boilerplate or each.state in ENDED)]
    return sorted(listed, key=lambda each: -each.messages)
