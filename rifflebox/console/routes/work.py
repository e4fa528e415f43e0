"""Reading owners, statuses and the inbox. `/assign` is an action."""

from fastapi import APIRouter

from rifflebox.console.callers import Reader
from rifflebox.console.parameters import AsOf, KnownAt
from rifflebox.schemas.work import Inbox, IssueLink, Work

router = APIRouter(tags=["Reading"])


@router.get("/inbox")
def inbox(caller: Reader, owner: str | None = None, known_at: KnownAt = None) -> Inbox:
    """What has regressed, what is new, and what an owner has to do. By default, that is the token's name."""
    return caller.box.inbox(owner or caller.token.name, known_at=known_at)


@router.get("/work/{id}")
def work(caller: Reader, id: str, times: AsOf) -> Work:
    """A concept's or an incident's owner, status, ticket and notes, and how its fix is holding."""
    return caller.box.work(id, **times)


@router.get("/work/{id}/issue")
def issue(caller: Reader, id: str) -> IssueLink:
    """The address of a filled-in issue in the tracker that the policy names."""
    return IssueLink(url=caller.box.issue_link(id))
