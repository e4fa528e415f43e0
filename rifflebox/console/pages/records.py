"""Messages, residuals, beliefs and the log."""

from collections import defaultdict
from functools import partial
from operator import attrgetter

from fastapi import APIRouter, Response

from rifflebox.console.pages.base import Reading
from rifflebox.console.parameters import AsOf, Paged, Selected
from rifflebox.consolidation.beliefs.records import successors_of
from rifflebox.schemas.beliefs import BeliefDetail
from rifflebox.schemas.records import Diff, EventDetail, Operation
from rifflebox.schemas.vocabulary import Reason, Status

router = APIRouter()
_SAID_AGAINST = 500


@router.get("/events/{id}")
def event(visit: Reading, id: str, selection: Selected, times: AsOf) -> Response:
    box = visit.caller.box
    detail = box.detail(EventDetail, id, **times)
    has_a_topic = any(span.concept or span.reason == Reason.UNMATCHED for span in detail.spans)
    near = (*detail.event.concepts, *(span.nearest for span in detail.spans if span.nearest))
    others = {}
    if has_a_topic and visit.may("curate") and not visit.is_past:
        others = {
            id: title for id, title in box.concept_titles(*near[:1]).items() if id not in detail.event.concepts[:1]
        }
    titles = box.theme_titles(known_at=times["known_at"]) if detail.event.themes else {}
    return visit.page("event", selection=selection, detail=detail, others=others, titles=titles)


@router.get("/residuals")
def residuals(visit: Reading, selection: Selected, window: Paged, reason: Reason | None = None) -> Response:
    box, counts = visit.caller.box, visit.caller.box.residual_counts(selection)
    reason = reason or (Reason.UNMATCHED if Reason.UNMATCHED in counts else next(map(Reason, counts), None))
    page = window.of_messages(box, selection.but(status=Status.RESIDUAL, reason=reason))
    concepts = box.concept_titles() if visit.may("curate") else {}
    return visit.page("residuals", selection=selection, page=page, counts=counts, reason=reason, concepts=concepts)


@router.get("/beliefs")
def beliefs(visit: Reading, window: Paged, times: AsOf, all: bool = False) -> Response:
    return visit.page("beliefs", page=window.of(visit.caller.box.beliefs(everything=all, **times)), everything=all)


@router.get("/beliefs/{id}")
def belief(visit: Reading, id: str, times: AsOf) -> Response:
    box = visit.caller.box
    detail = box.detail(BeliefDetail, id, limit=_SAID_AGAINST, **times)
    return visit.page("belief", detail=detail, successors=successors_of(detail.belief, box.beliefs(everything=True)))


@router.get("/log")
def log(visit: Reading, window: Paged, all: bool = False) -> Response:
    page = window.fetched(partial(visit.caller.box.log_before, people=not all), attrgetter("id"))
    return visit.page("log", page=page, everything=all)


@router.get("/commits/{id}")
def commit(visit: Reading, id: str) -> Response:
    diff = visit.caller.box.detail(Diff, id)
    groups: dict[tuple[str, str], list[Operation]] = defaultdict(list)
    for each in diff.operations:
        groups[each.op, each.concept or str(each.span and each.span.reason)].append(each)
    return visit.page(
        "commit",
        diff=diff,
        groups=sorted(groups.items(), key=lambda it: (it[0][0] == "discard", it[0][0], -len(it[1]))),
    )
