"""The explorer: a selection's messages with their chart, and two parts of it side by side."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Response

from rifflebox.api.arguments import checked_time
from rifflebox.api.explorer import as_a_side
from rifflebox.console.pages import chart
from rifflebox.console.pages.base import Reading
from rifflebox.console.pages.filters import Picked, filters_for
from rifflebox.console.parameters import AsOf, Listed, Paged
from rifflebox.schemas.selection import Selection

router = APIRouter()
_DIFFERENCES = 25
Several = Annotated[list[str] | None, Query()]


@router.get("/messages")
def messages(
    visit: Reading, selection: Picked, times: AsOf, window: Paged, measure: chart.Measure = chart.Measure.MESSAGES
) -> Response:
    box = visit.caller.box
    found = box.overview(selection, **times)
    return visit.page(
        "messages",
        selection=selection,
        filters=filters_for(visit, selection, times),
        found=found,
        chart=chart.chart_of(found, measure),
        drawing=chart,
        page=window.of_messages(box, selection, **times),
    )


@router.get("/exceptions/{ref}")
def exception(visit: Reading, ref: str, selection: Listed, times: AsOf, window: Paged, kind: str = "") -> Response:
    """Detection chose these messages, so no selection lists them."""
    items, refs = visit.caller.box.item_messages(ref, kind=kind or None, selection=selection, **times)
    page = window.of_latest(refs, str)
    events = visit.caller.box.events_among(page.items, **times)
    return visit.page("exception", selection=selection, items=items, count=len(refs), page=page, events=events)


@router.get("/compare")
def compare(
    visit: Reading,
    selection: Picked,
    times: AsOf,
    window: Paged,
    side: Several = None,
    first: Several = None,
    second: Several = None,
    mark: str = "",
    days: float = 14,
) -> Response:
    """`first` and `second` are each a period's first and last day, as a person picks them."""
    box, selection, sides = visit.caller.box, selection.for_figures, side or []
    if mark:
        sides = list(map(as_a_side, box.around(mark, days, known_at=times["known_at"])))
    elif first and second:
        sides = [as_a_side(_days(each[0], each[-1])) for each in (first, second)]
    can_be_parted = sides or box.has_two_periods(selection, **times)
    found = box.side_by_side(sides, selection=selection, **times) if can_be_parted else None
    return visit.page(
        "compare",
        selection=selection,
        filters=filters_for(visit, selection, times),
        found=found,
        sides=sides,
        mark=mark,
        marks=box.marks(known_at=times["known_at"]),
        period=chart.period,
        instant=timedelta(microseconds=1),
        page=window._replace(limit=_DIFFERENCES).of(found.differences if found else ()),
    )


def _days(first: str, last: str) -> Selection:
    since, through = checked_time("the first day", first or None), checked_time("the last day", last or None)
    return Selection(since=since, until=through and through + timedelta(days=1))
