"""Query parameters that the API and the pages share. An empty one, as a form sends, is absent."""

from typing import Annotated, TypedDict

from fastapi import Depends, Query

from rifflebox.api.digests import Asked
from rifflebox.console.callers import Caller
from rifflebox.schemas.digest import Digest, named_values

KnownAt = Annotated[str | None, Query(description="As it stood after this commit (k12), or at this time.")]
ValidAt = Annotated[str | None, Query(description="What held then: nothing said later counts.")]


class Times(TypedDict):
    valid_at: str | None
    known_at: str | None


async def _times(valid_at: ValidAt = None, known_at: KnownAt = None) -> Times:
    return {"valid_at": valid_at or None, "known_at": known_at or None}


AsOf = Annotated[Times, Depends(_times)]


def asked_for(
    times: AsOf,
    since: Annotated[str | None, Query(description="Start of the range, included.")] = None,
    until: Annotated[str | None, Query(description="End of the range, not included.")] = None,
    last: Annotated[str | None, Query(description="In place of `since`: 36h, 7d or 2w.")] = None,
    segment: Annotated[list[str] | None, Query(description="NAME=VALUE. May be repeated.")] = None,
) -> Asked:
    segments = tuple(sorted(named_values(filter(None, segment or ())).items()))
    return Asked("", since or None, until or None, last or None, segments, **times)


Range = Annotated[Asked, Depends(asked_for)]


def digest_for(caller: Caller, asked: Asked, *, exact: bool) -> tuple[Digest, int]:
    own = asked._replace(scope=caller.scope, withholding=caller.is_withheld_from)
    return caller.site.service.digests.get(own, exact=exact)
