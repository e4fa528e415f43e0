"""The bar that narrows a page: what it sends, and what it offers."""

from datetime import UTC, datetime, time, timedelta
from itertools import groupby
from operator import attrgetter
from typing import Annotated, NamedTuple

from fastapi import Depends

from rifflebox.api.arguments import AsOfTimes, checked_time
from rifflebox.console.pages.base import Visit
from rifflebox.console.parameters import Listed
from rifflebox.schemas.console import SegmentValue
from rifflebox.schemas.selection import Selection


async def _picked(selection: Listed, through: str = "") -> Selection:
    """`through` is the range's last day, as a person picks it."""
    if last_day := checked_time("the last day", through or None):
        selection = selection.but(until=datetime.combine(last_day.date() + timedelta(days=1), time(), UTC))
    return selection.but(last=None) if selection.since else selection  # the bar keeps its preset in a hidden field


Picked = Annotated[Selection, Depends(_picked)]


class Filters(NamedTuple):
    selection: Selection
    menus: dict[str, list[SegmentValue]]
    """Each segment, the source and the rating, if there is a choice of values."""
    themes: dict[str, str]
    titles: dict[str, str]
    """The titles of all themes, and of whatever the selection names."""

    @property
    def last_day(self) -> str | None:
        """None if the range ends within a day."""
        until = self.selection.until
        return "" if not until else None if until.time() != time() else (until - timedelta(days=1)).date().isoformat()


def filters_for(visit: Visit, selection: Selection, times: AsOfTimes) -> Filters:
    box = visit.caller.box
    # What does not count may be withheld, so its segments are not offered.
    values = box.segment_values(selection=selection.for_figures if selection.status else selection, **times)
    menus = {name: list(some) for name, some in groupby(values, attrgetter("name"))}
    menus.get("rating", []).sort(key=lambda each: -float(each.value))
    return Filters(
        selection,
        {name: some for name, some in menus.items() if len(some) > 1},
        box.theme_titles(known_at=times["known_at"]),
        visit.titles(selection),
    )
