"""Concepts, and the proposals that would change them."""

from collections.abc import Iterable
from functools import partial
from operator import attrgetter
from typing import Literal, NamedTuple

from fastapi import APIRouter, Response

from rifflebox.api.served import Served
from rifflebox.console.pages.base import Reading
from rifflebox.console.parameters import AsOf, Paged, Selected
from rifflebox.ledger.queries.browse import Passage
from rifflebox.schemas.console import Excerpt
from rifflebox.schemas.digest import Theme
from rifflebox.schemas.errors import NotFoundError
from rifflebox.schemas.limits import ITEMS_IN_A_PAGE
from rifflebox.schemas.records import ConceptDetail, Proposal, ProposalDetail
from rifflebox.schemas.responses import ConceptChange
from rifflebox.schemas.vocabulary import ON_THEMES, Action, Decision, Stance

router = APIRouter()
_EXAMPLES, _EVIDENCE, _PROPOSALS = 4, 20, 15
_UNDER_REVIEW = (Decision.OPEN, Decision.REJECTED)


class ProposalCard(NamedTuple):
    proposal: Proposal
    concepts: dict[str, ConceptChange]
    moving: list[Excerpt]
    staying: list[Excerpt]
    """Of a merge's survivor."""
    passages: list[Passage]


@router.get("/concepts")
def concepts(
    visit: Reading, selection: Selected, window: Paged, times: AsOf, q: str = "", kind: str = "", all: bool = False
) -> Response:
    found = visit.caller.box.find_concepts(q, everything=all, selection=selection, **times)
    found = [each for each in found if kind in ("", each.kind)]
    most = max((each.messages for each in found), default=0)
    exported = selection.but(concepts=tuple(each.id for each in found)) if q or kind else selection
    return visit.page(
        "concepts", selection=selection, exported=exported, page=window.of(found), count=len(found), most=most
    )


@router.get("/concepts/{id}")
def concept(
    visit: Reading, selection: Selected, id: str, window: Paged, times: AsOf, stance: Stance | None = None
) -> Response:
    box = visit.caller.box
    try:
        detail = box.detail(ConceptDetail, id, limit=1, selection=selection, **times)
    except NotFoundError:
        if not visit.is_past:
            raise
        return visit.page("not_yet", 404, concept=box.detail(ConceptDetail, id, limit=1))
    id, excerpts = detail.concept.id, partial(box.excerpts, detail.concept.id, selection=selection, **times)
    return visit.page(
        "concept",
        selection=selection,
        detail=detail,
        trend=box.trend(id, selection=selection, **times),
        sides=box.sides(id, _EXAMPLES - 1, selection=selection, **times),
        page=window._replace(limit=_EVIDENCE).fetched(partial(excerpts, stance=stance), attrgetter("span.ref")),
        history=box.milestones(id, known_at=times["known_at"]),
        relations=box.relations(id, **times),
        titles=box.theme_titles(known_at=times["known_at"]),
        taken_up=box.incidents_taken_up(id, known_at=times["known_at"]),
        is_named=box.is_named_by_a_person(id),
        others=box.neighbours(id) if visit.may("curate") and not visit.is_past else {},
    )


@router.get("/proposals")
def proposals(visit: Reading, window: Paged, state: Decision | Literal["all"] = Decision.OPEN) -> Response:
    box = visit.caller.box
    page = window._replace(limit=_PROPOSALS).of_latest(
        box.proposals(None if state == "all" else state), attrgetter("id")
    )
    cards = [_card(box, each.id, _EXAMPLES if each.state in _UNDER_REVIEW else 0) for each in page.items]
    return visit.page("proposals", page=page, cards=cards, state=state, themes=_themes(box, cards))


@router.get("/proposals/{id}")
def proposal(visit: Reading, id: str) -> Response:
    card = _card(visit.caller.box, id, ITEMS_IN_A_PAGE // 5)
    return visit.page("proposal", card=card, themes=_themes(visit.caller.box, [card]))


def _themes(box: Served, cards: Iterable[ProposalCard]) -> dict[str | None, Theme]:
    is_needed = any(each.proposal.action in ON_THEMES for each in cards)
    return {each.id: each for each in box.themes() if each.id} if is_needed else {}


def _card(box: Served, id: str, examples: int) -> ProposalCard:
    detail = box.detail(ProposalDetail, id, limit=examples or 1)
    found = detail.proposal
    is_an_open_merge = (found.action, found.state) == (Action.MERGE, Decision.OPEN)
    return ProposalCard(
        found,
        {each.id: each for each in box.effect_of(found)},
        box.in_context(detail.evidence[:examples]),
        box.excerpts(found.target, examples) if found.target and is_an_open_merge else [],
        box.moves_of(id) if found.state == Decision.OPEN else [],
    )
