"""Two segments or periods side by side, and which differences are beyond chance."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from rifflebox.insights.binomial import at_most
from rifflebox.insights.explorer.overview import concepts_with, ends_of, figures
from rifflebox.ledger.queries import tallies
from rifflebox.ledger.queries.selection import count, first_time, resolved
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import ref_number
from rifflebox.schemas.digest import Outcome
from rifflebox.schemas.explorer import Difference, Figures, SideBySide
from rifflebox.schemas.selection import Selection


class Counts(NamedTuple):
    first: int
    second: int
    names: dict[str, Any]
    """The other fields of its `Difference`."""


def judged(rows: Sequence[Counts], totals: tuple[int, int], significance: float) -> list[Difference]:
    """By chance, a topic's messages would fall on the two sides as all messages do.

    Many are tested at once, so `significance` bounds the share of false findings (Benjamini and Hochberg).
    """

    def test(row: Counts) -> tuple[float, Outcome]:
        sides = zip((row.first, row.second), totals, (Outcome.ROSE, Outcome.FELL), strict=True)
        return min((2 * at_most(own, row.first + row.second, total / sum(totals)), it) for own, total, it in sides)

    tests = [test(row) if all(totals) else (1, Outcome.UNCLEAR) for row in rows]
    bar = max((p for rank, (p, _) in enumerate(sorted(tests), 1) if p < significance * rank / len(rows)), default=-1)
    return [
        Difference(
            first=first,
            second=second,
            first_share=round(first / (totals[0] or 1), 5),
            second_share=round(second / (totals[1] or 1), 5),
            outcome=outcome if p <= bar else Outcome.UNCLEAR,
            **names,
        )
        for (first, second, names), (p, outcome) in zip(rows, tests, strict=True)
    ]


def two_periods(tx: Transaction, selection: Selection) -> tuple[Selection, Selection] | None:
    """The time just before a range that has a start, and that range. With no start, its two halves."""
    selection = resolved(tx, selection)
    if not (ends := ends_of(tx, selection)):
        return None
    since, until = ends
    if selection.since and since != first_time(tx):
        length = until - since
        length = timedelta(days=-(-length // timedelta(days=1))) if length > timedelta(days=1) else length
        return selection.but(since=since - length, until=since), selection
    middle = since + (until - since) / 2
    midnight = (middle + timedelta(hours=12)).replace(hour=0, minute=0, second=0, microsecond=0)
    cut = midnight if since < midnight < until else middle.replace(microsecond=0)
    return (selection.but(until=cut), selection.but(since=cut)) if since < cut else None


def side_by_side(
    tx: Transaction, first: Selection, second: Selection, watches: Sequence[str], significance: float
) -> SideBySide:
    both = resolved(tx, first), resolved(tx, second)
    (one, other), sizes = (_figures(tx, each) for each in both), [tallies.by_concept(tx, each) for each in both]
    rows = []
    for it in concepts_with(tx, first, sizes[0] | sizes[1]):
        key = ref_number(it.id)
        rows.append(Counts(sizes[0].get(key, 0), sizes[1].get(key, 0), it.model_dump(exclude={"messages"})))
    for phrase in () if first.words else watches:
        uses = [count(tx, each.but(words=phrase)) for each in both]
        rows.append(Counts(uses[0], uses[1], {"id": None, "label": phrase}))
    can_overlap = _can_overlap(*both)
    found = judged(rows, (one.total, other.total), 0 if can_overlap else significance)
    found.sort(key=lambda it: (it.outcome == Outcome.UNCLEAR, -abs(it.first_share - it.second_share), it.label))
    return SideBySide(first=one, second=other, can_overlap=can_overlap, differences=tuple(found))


def _figures(tx: Transaction, selection: Selection) -> Figures:
    own = tallies.totals(tx, selection)
    return figures(
        selection, [own], [own if selection == selection.population else tallies.totals(tx, selection.population)]
    )


def _can_overlap(first: Selection, second: Selection) -> bool:
    in_turn = any(a.until and b.since and a.until <= b.since for a, b in ((first, second), (second, first)))
    values = [{name: {value.lower()} for name, value in each.segments.items()} for each in (first, second)]
    pairs: list[tuple[set[Any], set[Any]]] = [
        *((values[0][name], values[1][name]) for name in values[0].keys() & values[1].keys()),
        ({*first.sources}, {*second.sources}),
        ({*first.ratings}, {*second.ratings}),
    ]
    return not (in_turn or any(a and b and a.isdisjoint(b) for a, b in pairs))
