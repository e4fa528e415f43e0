"""Routes that read workarounds and the playbook."""

from fastapi import APIRouter

from rifflebox.console.callers import Reader
from rifflebox.console.parameters import AsOf, Paged, Selected
from rifflebox.schemas.console import Page
from rifflebox.schemas.know_how import KnowHow

router = APIRouter(tags=["Know-how"])


@router.get("/workarounds")
def workarounds(caller: Reader, selection: Selected, window: Paged, times: AsOf) -> Page[KnowHow]:
    """What customers say they tried, with those that helped most voices first. It is unverified."""
    return window.of(caller.box.workarounds(selection=selection, **times))


@router.get("/playbook")
def playbook(caller: Reader, window: Paged, times: AsOf) -> Page[KnowHow]:
    """The team's ways of working, in all states."""
    return window.of(caller.box.playbook(**times))
