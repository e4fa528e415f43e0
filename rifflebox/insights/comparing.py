"""Did the fix work? Shares before and after a mark, and who is still affected."""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl
from scipy.special import bdtr, bdtrc

from rifflebox.insights.subjects import matched_afresh
from rifflebox.insights.view import View
from rifflebox.insights.wording import counted, day
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import concept_ref
from rifflebox.schemas.comparison import Affected, Compared, Comparison, Outcome
from rifflebox.schemas.digest import Mark
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.policy import DigestPolicy
from rifflebox.schemas.vocabulary import Kind

_FEWEST = 5
_MOST_AFFECTED, _MORE_THAN_ITS_SHARE = 4, 1.5
_A_SWING = 0.03


def compare(tx: Transaction, policy: DigestPolicy, mark: Mark, concepts: Sequence[int], days: float) -> Comparison:
    """With no concepts named, every problem that enough voices raised on either side."""
    view = View.load(tx, policy, mark.time - timedelta(days=days), mark.time + timedelta(days=days), 0)
    is_after = pl.col("said") >= mark.time
    events = view.counted.filter("shown")
    before, after = events.filter(~is_after), events.filter(is_after)
    if before.is_empty() or after.is_empty():
        side = "before" if before.is_empty() else "after"
        raise InputError(
            f"No message is dated in the {days:g} days {side} {day(mark.time, hour=True)}. Try more --days."
        )
    spans = matched_afresh(view, view.spans.filter("shown"))
    groups = {key[0]: some for key, some in spans.partition_by("concept", as_dict=True).items()}
    keys = list(concepts) or [
        key
        for key, some in groups.items()
        if some["voice"].n_unique() >= _FEWEST and view.kind_of(some) == Kind.PROBLEM
    ]
    swings = {key: some["event"] for key, some in groups.items() if _swing(some, is_after, before, after) >= _A_SWING}
    found = []
    for key in keys:
        own = groups.get(key, spans.clear())
        was, still = own.filter(~is_after), own.filter(is_after)
        hits = [some["voice"].n_unique() for some in (was, still)]
        # An outage takes share from everything else, so a change must also stand without other topics that swung.
        others = [event for other, some in swings.items() if other != key for event in some]
        calm = events.filter(~pl.col("event").is_in(others) | pl.col("event").is_in(own["event"].implode()))
        both = (_chances(hits, some.select(is_after.mean()).item() or 0) for some in (events, calm))
        chances = [max(pair) for pair in zip(*both, strict=True)]
        outcome = Outcome.UNCLEAR
        if min(chances) < policy.significance / (1 if concepts else len(keys)):
            outcome = Outcome.FELL if chances[0] < chances[1] else Outcome.ROSE
        compared = Compared(
            id=concept_ref(key),
            label=view.labels[key],
            outcome=outcome,
            before=hits[0],
            after=hits[1],
            share_before=round(hits[0] / len(before), 5),
            share_after=round(hits[1] / len(after), 5),
            still_affected=_affected(view, still, after),
            quotes=view.quotes(still, key, 3),
            trend=view.trend(own),
        )
        found.append((min(chances), compared))
    first, last = before["said"].sort()[0], after["said"].sort()[-1]
    is_short = last - mark.time < timedelta(days=days - 1)
    notes = [f"Only {counted(len(after), 'message')} since the mark so far, up to {day(last)}."] * is_short
    ranked = sorted(found, key=lambda pair: (pair[1].outcome == Outcome.UNCLEAR, pair[0], pair[1].id))
    return Comparison(
        mark=mark,
        first=first,
        last=last,
        before=len(before),
        after=len(after),
        concepts=tuple(each for _, each in ranked),
        notes=tuple(notes),
    )


def _swing(spans: pl.DataFrame, is_after: pl.Expr, before: pl.DataFrame, after: pl.DataFrame) -> float:
    was, now = (spans.filter(side)["event"].n_unique() for side in (~is_after, is_after))
    return abs(now / len(after) - was / len(before))


def _chances(hits: Sequence[int], share_after: float) -> tuple[float, float]:
    """Of so few after the mark, and of so many, if the reports fell on its two sides as all messages do."""
    total = sum(hits)
    return float(bdtr(hits[1], total, share_after)), float(bdtrc(hits[1] - 1, total, share_after))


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
