"""Two segments or periods side by side, and which differences are beyond chance."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from scipy.special import bdtr

from rifflebox.insights.explorer.overview import concepts_with, ends_of, figures
from rifflebox.ledger.queries import tallies
from rifflebox.ledger.queries.selection import count, first_time, resolved
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import ref_number
from rifflebox.schemas.digest import Outcome
from rifflebox.schemas.explorer import Difference, Figures, SideBySide
from rifflebox.schemas.selection import Selection


class Judge(NamedTuple):
    totals: tuple[int, int]
    """All messages on each side."""
    significance: float

    def difference(self, first: int, second: int, **names: Any) -> Difference:
        """By chance, a topic's messages would fall on the two sides as all messages do."""
        outcome = Outcome.UNCLEAR
        if all(self.totals):
            for fewer, own, total in ((Outcome.ROSE, first, self.totals[0]), (Outcome.FELL, second, self.totals[1])):
                if bdtr(own, first + second, total / sum(self.totals)) < self.significance:
                    outcome = fewer
        return Difference(
            first=first,
            second=second,
            first_share=round(first / (self.totals[0] or 1), 5),
            second_share=round(second / (self.totals[1] or 1), 5),
            outcome=outcome,
            **names,
        )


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
    rows: list[tuple[list[int], dict[str, Any]]] = [
        ([each.get(ref_number(it.id), 0) for each in sizes], it.model_dump(include={"id", "label", "kind", "written"}))
        for it in concepts_with(tx, first, sizes[0] | sizes[1])
    ]
    for phrase in () if first.words else watches:
        rows.append(([count(tx, each.but(words=phrase)) for each in both], {"id": None, "label": phrase}))
    can_overlap = _can_overlap(*both)
    judge = Judge((one.total, other.total), 0 if can_overlap else significance / max(len(rows), 1))
    found = [judge.difference(*counts, **names) for counts, names in rows]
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
