"""Lists, a page at a time. In one that grows at its head, the cursor is an id, so nothing is repeated or missed."""

from collections.abc import Callable, Sequence
from typing import Annotated, NamedTuple, TypeVar

from fastapi import Depends, Query

from rifflebox.schemas.base import ref_number
from rifflebox.schemas.browsing import Page
from rifflebox.schemas.limits import ITEMS_IN_A_PAGE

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

    def fetched(self, fetch: Callable[[int, int | None], Sequence[T]], ref: Callable[[T], str]) -> Page[T]:
        """`fetch` takes how many, and the number that they must come before."""
        found = fetch(self.limit + 1, self.cursor)
        last = ref_number(ref(found[self.limit - 1])) if len(found) > self.limit else None
        return Page(items=tuple(found[: self.limit]), next=last)


async def _window(
    limit: Annotated[int, Query(ge=1, le=ITEMS_IN_A_PAGE)] = 50,
    cursor: Annotated[int | None, Query(ge=0, le=2**62, description="The `next` of the page before.")] = None,
) -> Window:
    return Window(limit, cursor)


Paged = Annotated[Window, Depends(_window)]
