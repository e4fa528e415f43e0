"""A selection's total, its course over time and its largest concepts."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from rifflebox.insights.digest.build import marks_in
from rifflebox.ledger import written
from rifflebox.ledger.queries import evidence, reads, tallies
from rifflebox.ledger.queries.selection import concept_ids, plausible_times, resolved
from rifflebox.ledger.transaction import Row, Transaction
from rifflebox.schemas.base import concept_ref
from rifflebox.schemas.digest import ThemePart
from rifflebox.schemas.explorer import Figures, Overview, Step
from rifflebox.schemas.selection import Selection

_MOST_STEPS = 100  # each is a bar that a person can point at
_LENGTHS = {
    Step.HOUR: timedelta(hours=1),
    Step.DAY: timedelta(days=1),
    Step.WEEK: timedelta(weeks=1),
    Step.MONTH: timedelta(days=31),
    Step.YEAR: timedelta(days=366),
}


def overview(tx: Transaction, selection: Selection) -> Overview:
    selection = resolved(tx, selection)
    ends = ends_of(tx, selection)
    fitting = (step for step, length in _LENGTHS.items() if not ends or ends[1] - ends[0] <= _MOST_STEPS * length)
    step = next(fitting, Step.YEAR)
    own = everyone = tallies.over_time(tx, selection, hourly=step == Step.HOUR)
    if selection != selection.population and not selection.status:
        everyone = tallies.over_time(tx, selection.population, hourly=step == Step.HOUR)
    edges = list(_edges(*ends, step)) if ends else []
    steps = (
        selection.but(since=max(since, selection.since or since), until=min(until, selection.until or until))
        for since, until in pairwise(edges)
    )
    return Overview(
        whole=figures(selection, own, everyone),
        step=step,
        series=tuple(map(figures, steps, _in_each_step(own, edges), _in_each_step(everyone, edges))),
        marks=tuple(each for each in marks_in(tx) if edges and edges[0] <= each.time < edges[-1]),
        concepts=tuple(concepts_with(tx, selection, tallies.by_concept(tx, selection))),
    )


def figures(selection: Selection, own: Sequence[Row], everyone: Sequence[Row]) -> Figures:
    rated = sum(row.rated for row in own)
    return Figures(
        selection=selection,
        messages=sum(row.messages for row in own),
        total=sum(row.messages for row in everyone),
        rating=round(sum(row.stars for row in own) / rated, 2) if rated else None,
    )


def concepts_with(tx: Transaction, selection: Selection, sizes: Mapping[int, int]) -> list[ThemePart]:
    """The largest first. A selection that names concepts is about those alone."""
    live, labels, titled = evidence.live_concepts(tx), reads.labels(tx), written.titles(tx, written.Role.CONCEPT)
    wanted = concept_ids(tx, selection) or [key for key, each in live.items() if not each.boilerplate]
    return [
        ThemePart(
            id=concept_ref(key), label=labels[key], messages=sizes[key], kind=live[key].kind, written=key in titled
        )
        for key in sorted(sizes.keys() & live.keys() & {*wanted}, key=lambda key: (-sizes[key], key))
    ]


def ends_of(tx: Transaction, selection: Selection) -> tuple[datetime, datetime] | None:
    """The part of its range in which the scope has messages, with the end left out. Stray dates do not stretch it."""
    if not (times := plausible_times(tx)):
        return None
    end = times.last + timedelta(microseconds=1)
    since, until = max(times.first, selection.since or times.first), min(end, selection.until or end)
    return (since, until) if since < until else None


def _edges(since: datetime, until: datetime, step: Step) -> Iterator[datetime]:
    yield (edge := _start_of(since, step))
    while edge < until:
        yield (edge := _start_of(edge + _LENGTHS[step], step))


def _start_of(time: datetime, step: Step) -> datetime:
    hour = time.replace(minute=0, second=0, microsecond=0)
    day = hour.replace(hour=0)
    return {
        Step.HOUR: hour,
        Step.DAY: day,
        Step.WEEK: day - timedelta(days=day.weekday()),
        Step.MONTH: day.replace(day=1),
        Step.YEAR: day.replace(month=1, day=1),
    }[step]


def _in_each_step(rows: Sequence[Row], edges: Sequence[datetime]) -> list[list[Row]]:
    found: list[list[Row]] = [[] for _ in range(len(edges) + 1)]
    for row in rows:
        if row.start:
            found[bisect_right(edges, datetime.fromisoformat(row.start).replace(tzinfo=UTC))].append(row)
    return found[1:-1]
