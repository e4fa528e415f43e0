"""Did the fix work? Shares before and after a mark, and who is still affected."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property

import polars as pl

from rifflebox.insights.binomial import at_least, at_most
from rifflebox.insights.detect.afresh import matched_afresh
from rifflebox.insights.detect.timeline import Timeline
from rifflebox.insights.digest.watches import latest_quotes, saying
from rifflebox.insights.view import View
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import concept_ref
from rifflebox.schemas.digest import Affected, Compared, Comparison, Mark, Outcome
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.policy import DigestPolicy
from rifflebox.schemas.selection import Selection
from rifflebox.schemas.vocabulary import Kind
from rifflebox.text.prose import counted, day

_FEWEST = 5
_MOST_AFFECTED, _MORE_THAN_ITS_SHARE = 4, 1.5
_A_SWING = 0.03


def compare(
    tx: Transaction,
    policy: DigestPolicy,
    mark: Mark,
    named: Sequence[int | str],
    watches: Sequence[str],
    days: float,
    among: Selection,
) -> Comparison:
    """`named` are concepts or phrases. With none, the watched phrases and each problem that enough voices raised."""
    view = View.load(
        tx, policy, among.but(since=mark.time - timedelta(days=days), until=mark.time + timedelta(days=days))
    )
    sides = _Sides(view, mark)
    if sides.before.is_empty() or sides.after.is_empty():
        side = "before" if sides.before.is_empty() else "after"
        raise InputError(
            f"No message is dated in the {days:g} days {side} {day(mark.time, hour=True)}. Try more --days."
        )
    subjects = list(named) or [*watches, *sides.problems()]
    found = [sides.compared(each, policy.significance / (1 if named else len(subjects))) for each in subjects]
    first, last = sides.before["said"].sort()[0], sides.after["said"].sort()[-1]
    is_short = last - mark.time < timedelta(days=days - 1)
    ranked = sorted(found, key=lambda pair: (pair[1].outcome == Outcome.UNCLEAR, pair[0], pair[1].label))
    return Comparison(
        mark=mark,
        first=first,
        last=last,
        before=len(sides.before),
        after=len(sides.after),
        concepts=tuple(each for _, each in ranked),
        notes=(f"Only {counted(len(sides.after), 'message')} since the mark so far, up to {day(last)}.",) * is_short,
    )


class _Sides:
    def __init__(self, view: View, mark: Mark) -> None:
        self._view, self._is_after, self._events = view, pl.col("said") >= mark.time, view.counted.filter("shown")
        self.before, self.after = self._events.filter(~self._is_after), self._events.filter(self._is_after)

    def problems(self) -> list[int]:
        large = {key: some for key, some in self._groups.items() if some["voice"].n_unique() >= _FEWEST}
        return [key for key in large if self._view.concepts[key].kind == Kind.PROBLEM]

    def compared(self, subject: int | str, bar: float) -> tuple[float, Compared]:
        """With the chance of so large a change."""
        view, is_after = self._view, self._is_after
        if isinstance(subject, str):
            whole = saying(view, subject).filter("shown")
        else:
            whole = self._groups.get(subject, view.spans.clear())
        # The calm days before an incident would make any fix look like a rise.
        found = self._timeline.onset(whole.filter(~is_after), view.policy.growth)
        onset = found[0] if found and self._timeline.end_of(found[1].stop) is None else None
        own, events = (rows.filter(pl.col("said") >= onset) if onset else rows for rows in (whole, self._events))
        still = own.filter(is_after)
        hits = [some["voice"].n_unique() for some in (own.filter(~is_after), still)]
        # An outage takes share from everything else, so a change must also stand without other topics that swung.
        others = set().union(*(some for key, some in self._swings.items() if key != subject)) - set(own["event"])
        calm = events.filter(~pl.col("event").is_in(others))
        both = (p_values(hits, some.select(is_after.mean()).item() or 0) for some in (events, calm))
        fewer, more = (max(pair) for pair in zip(*both, strict=True))
        return min(fewer, more), Compared(
            id=None if isinstance(subject, str) else concept_ref(subject),
            label=subject if isinstance(subject, str) else view.labels[subject],
            outcome=Outcome.FELL if fewer < bar else Outcome.ROSE if more < bar else Outcome.UNCLEAR,
            onset=onset,
            before=hits[0],
            after=hits[1],
            share_before=round(hits[0] / (len(events) - len(self.after)), 5),
            share_after=round(hits[1] / len(self.after), 5),
            still_affected=_affected(view, still, self.after),
            quotes=latest_quotes(view, still, subject) if isinstance(subject, str) else view.quotes(still, subject, 3),
            trend=view.trend(whole),
        )

    @cached_property
    def _groups(self) -> dict[int, pl.DataFrame]:
        spans = matched_afresh(self._view, self._view.spans.filter("shown"))
        return {key[0]: some for key, some in spans.partition_by("concept", as_dict=True).items()}

    @cached_property
    def _timeline(self) -> Timeline:
        return Timeline(self.before)

    @cached_property
    def _swings(self) -> dict[int, set[int]]:
        def swing(spans: pl.DataFrame) -> float:
            was, now = (spans.filter(side)["event"].n_unique() for side in (~self._is_after, self._is_after))
            return abs(now / len(self.after) - was / len(self.before))

        return {key: set(some["event"]) for key, some in self._groups.items() if swing(some) >= _A_SWING}


def p_values(hits: Sequence[int], share_after: float) -> tuple[float, float]:
    """Of so few after the mark, and of so many, if the reports fell on its two sides as all messages do."""
    total = sum(hits)
    return at_most(hits[1], total, share_after), at_least(hits[1], total, share_after)


def _affected(view: View, still: pl.DataFrame, after: pl.DataFrame) -> tuple[Affected, ...]:
    """The versions that they are on, and then other segments that have more than their share of the reports."""
    values = view.segments.filter(pl.col("event").is_in(after["event"].implode()))
    totals = values.group_by("name", "value").agg(messages=pl.len())
    totals = totals.filter(pl.len().over("name") > 1).with_columns(
        usual=pl.col("messages") / pl.col("messages").sum().over("name")
    )
    own = values.filter(pl.col("event").is_in(still["event"].implode())).group_by("name", "value")
    joined = own.agg(voices=pl.col("voice").n_unique()).join(totals, on=["name", "value"])
    expected, is_version = pl.col("usual") * pl.col("voices").sum().over("name"), pl.col("name") == "version"
    stands_out = (pl.col("voices") > 1) & (pl.col("voices") >= _MORE_THAN_ITS_SHARE * expected)
    joined = joined.filter(is_version | stands_out).sort(~is_version, -pl.col("voices").cast(pl.Int64), "name", "value")
    rows = joined.filter(pl.int_range(pl.len()).over("name") < 2).head(_MOST_AFFECTED).to_dicts()
    return tuple(
        Affected(segment=f"{row['name']} {row['value']}", voices=row["voices"], messages=row["messages"])
        for row in rows
    )
