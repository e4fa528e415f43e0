"""Workarounds and the playbook. The panel on other pages is `workaround_parts.html`."""

from typing import Literal

from fastapi import APIRouter, Response

from rifflebox.console.pages.base import Reading
from rifflebox.console.parameters import AsOf, KnownAt, Paged, Selected
from rifflebox.schemas.know_how import KnowHowState

router = APIRouter()


@router.get("/workarounds")
def workarounds(visit: Reading, selection: Selected, times: AsOf, window: Paged) -> Response:
    box = visit.caller.box
    page = window.of(box.workarounds(selection=selection, **times))
    labels = box.labels([each.concept for each in page.items if each.concept], known_at=times["known_at"])
    return visit.page("workarounds", selection=selection, page=page, labels=labels)


@router.get("/workarounds/{id}")
def workaround(
    visit: Reading,
    id: str,
    selection: Selected,
    times: AsOf,
    window: Paged,
    outcome: Literal["", "worked", "failed"] = "",
) -> Response:
    it = visit.caller.box.workaround(id, selection=selection, **times)
    refs = {"": it.refs, "worked": it.worked_refs, "failed": it.failed_refs}[outcome]
    page = window.of_latest(refs[::-1], str)
    events = visit.caller.box.events_among(page.items, **times)
    return visit.page("workaround", selection=selection, it=it, count=len(refs), page=page, events=events)


@router.get("/playbook")
def playbook(visit: Reading, times: AsOf, window: Paged, state: KnowHowState | Literal[""] = "") -> Response:
    lines = visit.caller.box.playbook(**times)
    states = {each: [it for it in lines if it.state == each] for each in KnowHowState}
    state = state or (KnowHowState.PROPOSED if states[KnowHowState.PROPOSED] else KnowHowState.ACCEPTED)
    labels, held = {each.id: each.label for each in lines}, visit.caller.box.held_lines(known_at=times["known_at"])
    return visit.page("playbook", states=states, state=state, page=window.of(states[state]), labels=labels, held=held)


@router.get("/playbook/SKILL.md")
def skill(visit: Reading, known_at: KnownAt = None) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="SKILL.md"'}
    return Response(visit.caller.box.skill(known_at=known_at), 200, headers, "text/markdown")
