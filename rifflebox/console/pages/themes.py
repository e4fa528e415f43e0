"""Themes, with their concepts and the messages that fit none of those."""

from fastapi import APIRouter, Response

from rifflebox.console.pages.base import Reading
from rifflebox.console.parameters import AsOf, Paged, Selected
from rifflebox.schemas.selection import Saying

router = APIRouter()
_OTHER_MESSAGES = 20


@router.get("/themes")
def themes(visit: Reading, selection: Selected, window: Paged, times: AsOf) -> Response:
    selection = selection.but(concepts=())  # no link could list the messages that two concepts share
    found = visit.caller.box.themes(selection=selection, **times)
    return visit.page("themes", selection=selection, page=window.of(found), count=len(found))


@router.get("/themes/{id}")
def theme(visit: Reading, selection: Selected, id: str, window: Paged, times: AsOf) -> Response:
    box, selection = visit.caller.box, selection.but(concepts=(), theme=None)
    found = box.theme(id, selection=selection, **times)
    other = selection.but(theme=found.id, saying=Saying.OTHER)
    return visit.page(
        "theme",
        selection=selection,
        theme=found,
        page=window._replace(limit=_OTHER_MESSAGES).of_messages(box, other, times),
        titles=box.theme_titles() if visit.may("curate") and not visit.is_past else {},
    )
