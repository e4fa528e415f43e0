"""The inbox, opening an issue, and the senders behind an item."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from rifflebox.console.pages.base import Reading
from rifflebox.console.parameters import AsOf, Paged
from rifflebox.insights.work.fixes import selection_of
from rifflebox.schemas.incidents import IncidentDetail
from rifflebox.schemas.records import ConceptDetail

router = APIRouter()


@router.get("/inbox")
def inbox(visit: Reading, owner: str = "") -> Response:
    return visit.page("inbox", inbox=visit.caller.box.inbox(owner.strip() or visit.caller.token.name))


@router.get("/work/{id}/issue")
def issue(visit: Reading, id: str) -> Response:
    """Made when it is asked for, since it reads the item's quotes."""
    return RedirectResponse(visit.caller.box.issue_link(id), 303)


@router.get("/work/{id}/senders")
def senders(visit: Reading, id: str, window: Paged, times: AsOf) -> Response:
    box = visit.caller.box
    if id.startswith("i"):
        it = box.detail(IncidentDetail, id, limit=1, **times).incident.model_dump()
    else:
        it = box.detail(ConceptDetail, id, limit=1, **times).concept.model_dump()
    own = selection_of(it["id"])
    return visit.page("senders", it=it, own=own, page=window.of_messages(box, own, **times))
