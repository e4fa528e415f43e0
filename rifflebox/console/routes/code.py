"""Routes that read the map of the code."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from rifflebox.console.callers import Caller, program_with
from rifflebox.console.parameters import AsOf, KnownAt, Paged, Selected
from rifflebox.schemas.access import Right
from rifflebox.schemas.code import Dependent, Location, Repository, Spread
from rifflebox.schemas.console import Page
from rifflebox.schemas.limits import ITEMS_IN_A_PAGE

router = APIRouter(tags=["Code"])
Engineer = Annotated[Caller, Depends(program_with(Right.SEE_CODE))]


@router.get("/code")
def repositories(caller: Engineer, window: Paged, known_at: KnownAt = None) -> Page[Repository]:
    """The repositories that are mapped."""
    return window.of(caller.box.repositories(known_at=known_at))


@router.get("/code/where")
def locate(
    caller: Engineer,
    selection: Selected,
    times: AsOf,
    id: Annotated[str | None, Query(description="A message, concept, theme or incident.")] = None,
    limit: Annotated[int, Query(ge=1, le=ITEMS_IN_A_PAGE)] = 10,
) -> Location:
    """Where a complaint lives, from the texts and stack frames that it quotes."""
    return caller.box.locate(id, selection=selection, limit=limit, **times)


@router.get("/code/dependents")
def dependents(
    caller: Engineer, symbol: str, window: Paged, depth: int = 2, known_at: KnownAt = None
) -> Page[Dependent]:
    """What depends on a symbol or a file, the nearest first."""
    return window.of(caller.box.dependents(symbol, depth=depth, known_at=known_at))


@router.get("/code/spread")
def spread(caller: Engineer, selection: Selected, window: Paged, times: AsOf) -> Page[Spread]:
    """The problems, logic and texts that lie in several areas which otherwise share little."""
    return window.of(caller.box.spread(selection=selection, **times))
