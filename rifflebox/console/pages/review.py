"""The quarantine, and the sources that can be blocked or rolled back."""

from collections import Counter

from fastapi import APIRouter, Response

from rifflebox.console.pages.base import Guarding
from rifflebox.console.parameters import Paged
from rifflebox.sinks.render.review import in_groups

router = APIRouter()


@router.get("/quarantine")
def quarantine(visit: Guarding, window: Paged, all: bool = False, source: str = "", rule: str = "") -> Response:
    held = visit.caller.box.quarantined(decided=all)
    rules = {each.ref: {finding.rule for finding in each.findings} for each in held}
    chosen = [each for each in held if source in ("", each.source) and rule in {"", *rules[each.ref]}]
    page = window.of_latest(in_groups(chosen), lambda group: group[0].ref)
    return visit.page(
        "quarantine",
        page=page,
        count=len(chosen),
        sources=Counter(each.source for each in held).most_common(),
        rules=Counter(name for names in rules.values() for name in sorted(names)).most_common(),
        covered={key: visit.caller.box.held_together(key) for group in page.items if (key := group[0].campaign)},
    )


@router.get("/campaigns/{id}")
def campaign(visit: Guarding, id: str, window: Paged) -> Response:
    events = visit.caller.box.whole_campaign(id)
    return visit.page("campaign", id=id, events=events, size=visit.caller.box.covered_by(id), page=window.of(events))


@router.get("/sources")
def sources(visit: Guarding) -> Response:
    return visit.page("sources", sources=visit.caller.box.sources())


@router.get("/rejects")
def rejects(visit: Guarding, window: Paged) -> Response:
    return visit.page("rejects", page=window.of(list(visit.caller.box.rejects())))
