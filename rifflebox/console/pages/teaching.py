"""Defining a concept, marking its matches, and auditing its count."""

from fastapi import APIRouter, Response

from rifflebox.console.pages.base import Curating, Reading, Visit
from rifflebox.console.pages.posted import go_to
from rifflebox.schemas.records import ConceptDetail
from rifflebox.schemas.vocabulary import ENDED

router = APIRouter()


@router.get("/define")
def define(visit: Curating) -> Response:
    return visit.page("define", titles=visit.caller.box.theme_titles())


@router.get("/concepts/{id}/definition")
def definition(visit: Reading, id: str) -> Response:
    box = visit.caller.box
    return _if_ended(visit, id) or visit.page("definition", found=box.definition(id), titles=box.theme_titles())


@router.get("/concepts/{id}/audit")
def audit(visit: Reading, id: str, size: int = 20) -> Response:
    return _if_ended(visit, id) or visit.page("audit", found=visit.caller.box.audit(id, size=size), sample=size)


def _if_ended(visit: Visit, id: str) -> Response | None:
    """Undoing a definition ends the concept whose page is open."""
    concept = visit.caller.box.detail(ConceptDetail, id, limit=1).concept
    return go_to(visit.url(f"/concepts/{concept.id}")) if concept.state in ENDED else None
