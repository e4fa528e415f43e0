"""The map of the code. Its panel on other pages is `code_panel.html`."""

from typing import Annotated

from fastapi import APIRouter, Response

from rifflebox.console.pages.base import Visit, visit_with
from rifflebox.console.parameters import AsOf, Paged, Selected
from rifflebox.schemas.access import Right

router = APIRouter()


@router.get("/code")
def code(
    visit: Annotated[Visit, visit_with(Right.SEE_CODE)],
    selection: Selected,
    window: Paged,
    times: AsOf,
    symbol: str = "",
) -> Response:
    box, known_at = visit.caller.box, times["known_at"]
    if symbol:
        return visit.page("code_dependents", symbol=symbol, page=window.of(box.dependents(symbol, known_at=known_at)))
    repositories = box.repositories(known_at=known_at)
    return visit.page(
        "code",
        selection=selection,
        repositories=repositories,
        location=box.locate(selection=selection, **times) if repositories else None,
        spread=box.spread(selection=selection, **times) if repositories else [],
    )
