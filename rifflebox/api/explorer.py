"""Exploring a selection."""

from collections.abc import Sequence

from rifflebox.api.arguments import Time
from rifflebox.api.digest import Digests
from rifflebox.api.selections import side_of
from rifflebox.insights.explorer.sides import side_by_side, two_periods
from rifflebox.ledger import bookmarks
from rifflebox.ledger.bookmarks import Bookmark
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.explorer import SideBySide
from rifflebox.schemas.selection import EVERYTHING, Selection


class Explorer(Digests):
    def side_by_side(
        self,
        sides: Sequence[str] = (),
        *,
        selection: Selection = EVERYTHING,
        valid_at: Time = None,
        known_at: Time = None,
    ) -> SideBySide:
        """Each concept and watched phrase in two parts of the selection.

        Each of the two `sides` is a segment, such as "platform=ios", or a range, such as "2026-03-01/2026-03-08".
        With none, a range is set beside the time just before it, and a selection with no start is cut in half.
        """
        if len(sides) not in (0, 2):
            raise InputError("Give two sides, such as platform=ios and platform=android, or none.")
        with self._read(known_at, valid_at) as tx:
            both = [side_of(selection, each) for each in sides] or two_periods(tx, selection)
            if not both:
                raise InputError("These messages have no times to part them by. Give two segments as the sides.")
            watches = list(bookmarks.of_kind(tx, Bookmark.WATCH))
            found = side_by_side(tx, both[0], both[1], watches, self._policy_for(tx).digest.significance)
        named = {"sides": tuple(sides or map(as_a_side, both))}
        return found.model_copy(update={"differences": tuple(it.model_copy(update=named) for it in found.differences)})


def as_a_side(period: Selection) -> str:
    ends = dict(period.as_options())
    return "/".join(ends.get(name, "").removesuffix("T00:00:00Z") for name in ("since", "until"))
