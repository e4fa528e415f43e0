"""Items that a person has dealt with. One returns only if it grows again.

For a concept or an incident, that is any status but new. A message or a belief has no status, and gets a bookmark.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

import polars as pl

from rifflebox.insights.binomial import at_least
from rifflebox.insights.view import View
from rifflebox.ledger import assignments, bookmarks
from rifflebox.ledger.assignments import UNASSIGNED, AssignmentRow
from rifflebox.ledger.bookmarks import Bookmark
from rifflebox.schemas.base import Record
from rifflebox.schemas.digest import Digest, DigestException
from rifflebox.schemas.vocabulary import WorkStatus
from rifflebox.text.prose import percent

_REMEMBERED = 1_000
# An item is known again by this many of its concepts.
_LEADING_CONCEPTS = 3
# An outage that is most of the traffic cannot gain share, so a count this many times larger ends an acknowledgement.
_MANY_TIMES = 5
_GROWN, _FEWEST_NEW, _BY_CHANCE = 1.5, 5, 0.01


State = Literal["acknowledged", "muted"]


class DealtWith(Record):
    """An item as it stood when a person dealt with it."""

    state: State
    share: float
    until: datetime | None
    """The time of the latest message then."""
    messages: int


class Seen(DealtWith):
    """With what it is known again by."""

    kind: str
    ref: str
    concepts: tuple[str, ...]
    events: tuple[str, ...]
    named: str | None = None
    """The id that the person gave."""


def as_seen(item: DigestException, named: str, state: State, digest: Digest) -> Seen:
    return Seen(
        state=state,
        kind=family(item.kind),
        ref=item.ref,
        concepts=item.concepts[:_LEADING_CONCEPTS],
        events=item.events[-_REMEMBERED:],
        share=item.share or len(item.events) / max(digest.messages, 1),
        until=digest.last,
        named=named,
        messages=len(item.events),
    )


def family(kind: str) -> str:
    return "rise" if kind in ("new", "spike") else kind


def is_named(item: DigestException, ref: str) -> bool:
    """An incident also answers to its leading concept and to its messages."""
    return ref == item.ref or (family(item.kind) == "rise" and ref in (*item.concepts[:1], *item.refs))


def has_a_status(item: DigestException) -> bool:
    return item.ref[0] in "ci"


def quieted(view: View, items: Sequence[DigestException]) -> list[DigestException]:
    """Each with its owner and status, and its `state` or else a word on why it is back."""
    seen = [Seen(**body) for body in bookmarks.of_kind(view.tx, Bookmark.SEEN).values()]
    held, found = assignments.in_force(view.tx), []
    for item in items:
        row = held.get(item.ref, UNASSIGNED)
        row = assignments.of_incident(held, item.ref, item.onset, item.concepts) if item.ref[0] == "i" else row
        then = next((each for each in reversed(seen) if _is_same(item, each)), None)
        found.append(_judged(view, item.model_copy(update=row.fields), _as_dealt_with(row) or then))
    return found


def _as_dealt_with(row: AssignmentRow) -> DealtWith | None:
    state: State = "muted" if row.status == WorkStatus.IGNORED else "acknowledged"
    dealt = DealtWith(state=state, share=row.share, until=row.until, messages=row.messages)
    return None if row.status == WorkStatus.NEW else dealt


def _is_same(item: DigestException, seen: Seen) -> bool:
    if family(item.kind) != seen.kind:
        return False
    shared = len(set(item.events).intersection(seen.events))
    if shared * 2 >= min(len(item.events), len(seen.events)) > 0:
        return True
    is_another_rise = item.onset and seen.until and item.onset > seen.until
    return bool(item.concepts) and item.concepts[0] in seen.concepts[:1] and not is_another_rise


def _judged(view: View, item: DigestException, seen: DealtWith | None) -> DigestException:
    if seen is None:
        return item
    count, how = len(item.events), None
    if count >= max((_MANY_TIMES if seen.until else 2) * seen.messages, seen.messages + _FEWEST_NEW):
        how = f"{count:,} messages, against {seen.messages:,} then" if seen.state != "muted" or not seen.until else None
    if seen.until:
        since = view.counted.filter("shown", pl.col("said") > seen.until)
        new = since.filter(pl.col("own_id").is_in(list(item.events)))["voice"].n_unique()
        is_more = new >= max(_FEWEST_NEW, _GROWN * seen.share * len(since))
        if is_more and at_least(new, len(since), seen.share) < _BY_CHANCE:
            how = f"{percent(new / len(since))} of messages since, against {percent(seen.share)} then"
    if how and item.kind != "drop":
        was = seen.state if item.status == WorkStatus.NEW else item.status.replace("-", " ")
        return item.model_copy(update={"why": f"{item.why} It was {was}, and has grown again: {how}."})
    return item.model_copy(update={"state": seen.state, "alert": False})
