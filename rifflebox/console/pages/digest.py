"""The digest, incidents, comparing around a mark, and asking."""

from datetime import UTC, datetime, time, timedelta
from itertools import groupby
from operator import attrgetter

from fastapi import APIRouter, Response

from rifflebox.api.arguments import REF, checked_time
from rifflebox.console.pages.base import PLACES, Reading, go_to
from rifflebox.console.parameters import AsOf, Listed, Paged, Selected
from rifflebox.schemas.incidents import IncidentDetail
from rifflebox.schemas.selection import Selection
from rifflebox.sinks.render import incidents as wording
from rifflebox.sinks.render.answers import owner_note
from rifflebox.sinks.render.html import context_of

router = APIRouter()


@router.get("/")
def digest(visit: Reading, selection: Selected, times: AsOf, through: str = "", all: bool = False) -> Response:
    """`through` is the range's last day, as a person picks it."""
    if last_day := checked_time("the last day", through or None):
        selection = selection.but(until=datetime.combine(last_day.date() + timedelta(days=1), time(), UTC))
    if selection.since:  # the picker keeps its preset in a hidden field
        selection = selection.but(last=None)
    box = visit.caller.box
    found = box.digest(selection=selection, **times)
    menus = groupby(box.segment_values(selection=found.selection, **times), attrgetter("name"))
    values = {name: list(some) for name, some in menus}
    choices = {name: some for name, some in values.items() if len(some) > 1 or name in found.segments}
    context = {"asked": selection, "choices": choices, "marks": box.marks(), "watches": box.watches()}
    shown = context_of(found, everything=all)
    return visit.page("front", selection=found.selection, ends=box.plausible_times(), **shown, **context)


@router.get("/exceptions/{ref}")
def exception(visit: Reading, ref: str, selection: Listed, times: AsOf, window: Paged, kind: str = "") -> Response:
    items, refs = visit.caller.box.item_messages(ref, kind=kind or None, selection=selection, **times)
    page = window.of_latest(refs, str)
    events = visit.caller.box.events_among(page.items, **times)
    return visit.page("messages", selection=selection, items=items, count=len(refs), page=page, events=events)


@router.get("/messages")
def messages(visit: Reading, selection: Listed, times: AsOf, window: Paged) -> Response:
    page, count = (
        window.of_messages(visit.caller.box, selection, times),
        visit.caller.box.count(selection=selection, **times),
    )
    return visit.page("messages", selection=selection, items=(), count=count, page=page, events=page.items)


@router.get("/compare")
def compare(visit: Reading, mark: str = "", days: float = 14) -> Response:
    return visit.page("compare", found=visit.caller.box.compare(mark or None, days=days), days=days)


@router.get("/ask")
def ask(visit: Reading, times: AsOf, q: str = "") -> Response:
    if REF.fullmatch(q := q.strip()) and q[0] in PLACES:
        return go_to(visit.url(f"/{PLACES[q[0]]}/{q}"))
    answer = visit.caller.box.ask(q, **times) if q and visit.summary.head != "k0" else None
    return visit.page("ask", q=q, answer=answer, owner=answer and answer.owner and owner_note(answer.owner))


@router.get("/incidents")
def incidents(visit: Reading, selection: Selected, window: Paged, times: AsOf) -> Response:
    found = visit.caller.box.incidents(selection=selection, **times)
    return visit.page("incidents", selection=selection, page=window.of(found), wording=wording)


@router.get("/incidents/{id}")
def incident(visit: Reading, id: str, selection: Selected, window: Paged, times: AsOf) -> Response:
    box = visit.caller.box
    detail, own = box.detail(IncidentDetail, id, limit=1, selection=selection, **times), selection.but(incident=id)
    labels = {each.id: each.label for each in box.concepts(selection=Selection(concepts=detail.incident.concepts))}
    page = window.of_messages(box, own, times)
    return visit.page(
        "incident", selection=selection, detail=detail, own=own, page=page, labels=labels, wording=wording
    )
