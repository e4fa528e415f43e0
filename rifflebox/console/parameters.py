"""Query parameters that the API and the pages share. An empty one, as a form sends, is absent."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Annotated, Any, NamedTuple, TypeVar, Unpack

from fastapi import Depends, Query
from pydantic import AfterValidator

from rifflebox.api.actions import with_signature
from rifflebox.api.arguments import AsOfTimes
from rifflebox.api.records import Records
from rifflebox.api.selections import Listing, Narrowing
from rifflebox.schemas.base import ref_number
from rifflebox.schemas.console import Page
from rifflebox.schemas.limits import ITEMS_IN_A_PAGE
from rifflebox.schemas.records import Event
from rifflebox.schemas.selection import Selection

_Optional = Annotated[str | None, AfterValidator(lambda text: text or None)]
KnownAt = Annotated[_Optional, Query(description="As it stood after this commit (k12), or at this time.")]
ValidAt = Annotated[_Optional, Query(description="What held then: nothing said later counts.")]


async def _times(valid_at: ValidAt = None, known_at: KnownAt = None) -> AsOfTimes:
    return {"valid_at": valid_at, "known_at": known_at}


AsOf = Annotated[AsOfTimes, Depends(_times)]


def _selection(written: type[Narrowing]) -> Any:
    async def make(**given: Any) -> Selection:
        return written(**{name: value for name, value in given.items() if value}).selection()

    return Depends(with_signature(make, written.parameters(lambda _, it: Query(description=it.description)), None))


Selected = Annotated[Selection, _selection(Narrowing)]
Listed = Annotated[Selection, _selection(Listing)]
T = TypeVar("T")


class Window(NamedTuple):
    limit: int
    cursor: int | None

    def of(self, items: Sequence[T]) -> Page[T]:
        start = self.cursor or 0
        end = start + self.limit
        return Page(items=tuple(items[start:end]), next=end if end < len(items) else None)

    def of_latest(self, items: Sequence[T], ref: Callable[[T], str]) -> Page[T]:
        """For a whole list that has the latest first."""
        return self.fetched(lambda _, before: [e for e in items if not before or ref_number(ref(e)) < before], ref)

    def of_messages(self, box: Records, selection: Selection, **times: Unpack[AsOfTimes]) -> Page[Event]:
        def fetch(limit: int, before: int | None) -> list[Event]:
            return list(box.messages(selection=selection, limit=limit, before=before, **times))

        return self.fetched(fetch, attrgetter("ref"))

    def fetched(self, fetch: Callable[[int, int | None], Sequence[T]], ref: Callable[[T], str]) -> Page[T]:
        """`fetch` takes how many, and the number that they must come before."""
        found = fetch(self.limit + 1, self.cursor)
        last = ref_number(ref(found[self.limit - 1])) if len(found) > self.limit else None
        return Page(items=tuple(found[: self.limit]), next=last)


async def _window(
    limit: Annotated[int, Query(ge=1, le=ITEMS_IN_A_PAGE, description=f"A page holds up to {ITEMS_IN_A_PAGE}.")] = 50,
    cursor: Annotated[int | None, Query(ge=0, le=2**62, description="The `next` of the page before.")] = None,
) -> Window:
    return Window(limit, cursor)


Paged = Annotated[Window, Depends(_window)]
