"""Themes, with their concepts and the messages that fit none of those."""

from fastapi import APIRouter, Response

from rifflebox.console.pages.base import Reading
from rifflebox.console.pages.chart import period
from rifflebox.console.pages.filters import Picked, filters_for
from rifflebox.console.pages.treemap import treemap
from rifflebox.console.parameters import AsOf, Paged, Selected
from rifflebox.schemas.selection import Saying

router = APIRouter()
_OTHER_MESSAGES = 20
_MAPS = {"level": (1_020, 620), "upright": (340, 900)}  # the style sheet shows the one that suits the screen


@router.get("/themes")
def themes(visit: Reading, selection: Picked, window: Paged, times: AsOf) -> Response:
    selection = selection.for_figures.but(concepts=())  # no link could list the messages that two concepts share
    found = visit.caller.box.theme_map(selection, **times)
    return visit.page(
        "themes",
        selection=selection,
        filters=filters_for(visit, selection, times),
        found=found,
        maps={name: treemap(found.themes, *size) for name, size in _MAPS.items()},
        period=period,
        page=window.of(found.themes),
    )


@router.get("/themes/{id}")
def theme(visit: Reading, selection: Selected, id: str, window: Paged, times: AsOf) -> Response:
    box, selection = visit.caller.box, selection.but(concepts=(), theme=None)
    found = box.theme(id, selection=selection, **times)
    other = selection.but(theme=found.id, saying=Saying.OTHER)
    return visit.page(
        "theme",
        selection=selection,
        theme=found,
        page=window._replace(limit=_OTHER_MESSAGES).of_messages(box, other, **times),
        titles=box.theme_titles() if visit.may("curate") and not visit.is_past else {},
    )
