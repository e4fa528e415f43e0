"""The digest, incidents, and asking."""

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from rifflebox.api.arguments import is_ref
from rifflebox.console.pages.base import PLACES, Reading
from rifflebox.console.pages.filters import Picked, filters_for
from rifflebox.console.pages.posted import go_to
from rifflebox.console.parameters import AsOf, Paged, Selected
from rifflebox.schemas.incidents import IncidentDetail
from rifflebox.schemas.selection import Selection
from rifflebox.sinks.render import incidents as wording
from rifflebox.sinks.render.answers import owner_note
from rifflebox.sinks.render.html import context_of, to_html

router = APIRouter()
_AS_A_FILE = 'attachment; filename="digest.html"'


@router.get("/")
def digest(visit: Reading, selection: Picked, times: AsOf, all: bool = False, download: bool = False) -> Response:
    box, selection = visit.caller.box, selection.for_figures
    if visit.request.query_params.keys() <= {"scope"} and (first := box.first_view()) != selection:
        return go_to(visit.within("/", first))
    found = box.digest(selection=selection, **times)
    if download:
        return HTMLResponse(to_html(found, everything=all), headers={"Content-Disposition": _AS_A_FILE})
    context = {"filters": filters_for(visit, selection, times), "marks": box.marks(), "watches": box.watches()}
    return visit.page("front", selection=selection, **context_of(found, everything=all), **context)


@router.get("/ask")
def ask(visit: Reading, selection: Selected, times: AsOf, q: str = "", limit: int = 5) -> Response:
    box, q, selection = visit.caller.box, q.strip(), selection.population
    is_ours = is_ref(q) and q[0] in PLACES
    answer = box.ask(q, limit=limit, selection=selection, **times) if q and visit.summary.head != "k0" else None
    if is_ours and not (answer and answer.with_id):  # a ticket, too, may be called t12
        box.show(q, limit=1)  # an unknown id is refused here, beside the question
        return go_to(visit.within(f"/{PLACES[q[0]]}/{q}", selection))
    return visit.page(
        "ask",
        selection=selection,
        q=q,
        limit=limit,
        is_ours=is_ours,
        answer=answer,
        with_id=box.events_among(answer.with_id, **times) if answer else [],
        owner=answer and answer.owner and owner_note(answer.owner),
    )


@router.get("/incidents")
def incidents(visit: Reading, selection: Selected, window: Paged, times: AsOf) -> Response:
    found = visit.caller.box.incidents(selection=selection, **times)
    return visit.page("incidents", selection=selection, page=window.of(found), wording=wording)


@router.get("/incidents/{id}")
def incident(visit: Reading, id: str, selection: Selected, window: Paged, times: AsOf) -> Response:
    box = visit.caller.box
    detail, own = box.detail(IncidentDetail, id, limit=1, selection=selection, **times), selection.but(incident=id)
    labels = {each.id: each.label for each in box.concepts(selection=Selection(concepts=detail.incident.concepts))}
    page = window.of_messages(box, own, **times)
    return visit.page(
        "incident", selection=selection, detail=detail, own=own, page=page, labels=labels, wording=wording
    )
