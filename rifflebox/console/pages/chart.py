"""Where a chart over time puts its bars, its axes and its releases. Across it is in percent, so it fits any width."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from rifflebox.schemas.digest import Mark
from rifflebox.schemas.explorer import Figures, Overview, Step
from rifflebox.schemas.selection import Selection
from rifflebox.text.prose import counted, day, days, percent

FEW = 20
"""A share or a mean of fewer messages says more about chance, so its bar is pale and sets no scale."""
_LINES, _DATES = 4, 6
_ROOM_FOR_A_NAME = 14


class Measure(StrEnum):
    MESSAGES = "messages"
    SHARE = "share"
    RATING = "rating"


class Bar(NamedTuple):
    left: float
    height: float
    """From 0 to 1."""
    is_pale: bool
    when: str
    values: str
    date: str | None
    """For the axis."""
    figures: Figures


class Flag(NamedTuple):
    left: float
    mark: Mark
    has_room: bool


class Chart(NamedTuple):
    measure: Measure
    width: float
    bars: list[Bar]
    lines: list[tuple[float, str]]
    flags: list[Flag]


def measures_of(found: Overview) -> list[Measure]:
    has = (True, found.whole.messages != found.whole.total, found.whole.rating is not None)
    return [each for each, is_there in zip(Measure, has, strict=True) if is_there]


def chart_of(found: Overview, measure: Measure) -> Chart | None:
    if not any(each.messages for each in found.series):
        return None
    measure = measure if measure in measures_of(found) else Measure.MESSAGES
    values = [max(getattr(each, measure) or 0, 0) for each in found.series]
    pale = [{Measure.SHARE: each.total, Measure.RATING: each.messages}.get(measure, FEW) < FEW for each in found.series]
    peak = max((it for it, is_pale in zip(values, pale, strict=True) if not is_pale), default=0) or max(values) or 1
    gap = _round_up(max(peak / _LINES, measure == Measure.MESSAGES))
    lines, width, every = math.ceil(peak / gap), 100 / len(values), math.ceil(len(values) / _DATES)
    bars = [
        Bar(
            left=at * width,
            height=min(values[at] / (lines * gap), 1),
            is_pale=pale[at],
            when=period(each.selection),
            values=_values(each),
            date=None if at % every else _date(each.selection.since, found.step),
            figures=each,
        )
        for at, each in enumerate(found.series)
    ]
    scale = [
        (n / lines, f"{100 * n * gap:g}%" if measure == Measure.SHARE else f"{n * gap:,.10g}") for n in range(lines + 1)
    ]
    return Chart(measure, width, bars, scale, list(_flags(found, width)))


def period(selection: Selection) -> str:
    """Its range in words, with the last day that it includes."""
    since, until = selection.since, selection.until
    in_hours = any(each and (each.hour or each.minute) for each in (since, until))
    if since and until and in_hours:
        end = f"{until:%H:%M} UTC" if until - since < timedelta(days=1) else day(until, hour=True)
        return f"{day(since, hour=True).removesuffix(' UTC')} to {end}"
    if since and until:
        return days(since, until - timedelta(microseconds=1))
    if since:
        return f"since {day(since, hour=in_hours)}"
    return f"before {day(until, hour=in_hours)}" if until else "at any time"


def _values(of: Figures) -> str:
    share = f"{percent(of.share)} of all" if of.messages not in (0, of.total) else None
    rating = f"rated {of.rating:.1f}" if of.rating is not None else None
    return " · ".join(filter(None, (counted(of.messages, "message"), share, rating)))


def _date(time: datetime | None, step: Step) -> str | None:
    forms = {Step.HOUR: "{0.day} {0:%b %H:%M}", Step.MONTH: "{0:%b %Y}", Step.YEAR: "{0:%Y}"}
    return forms.get(step, "{0.day} {0:%b}").format(time) if time else None


def _round_up(value: float) -> float:
    power = 10.0 ** math.floor(math.log10(value))
    return next(each * power for each in (1, 2, 5, 10) if each * power >= value)


def _flags(found: Overview, width: float) -> Iterator[Flag]:
    named = -math.inf
    for at, each in enumerate(found.series):
        since, until = each.selection.since, each.selection.until
        for mark in found.marks:
            if since and until and since <= mark.time < until:
                left = (at + (mark.time - since) / (until - since)) * width
                named = left if left - named >= _ROOM_FOR_A_NAME else named
                yield Flag(left, mark, named == left)
