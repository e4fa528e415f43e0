"""The stretch of time that a digest is about, and the one that it is compared with."""

from datetime import datetime, timedelta
from typing import NamedTuple

import polars as pl

from rifflebox.schemas.digest import Period

_WEEK = timedelta(days=7)
_ENOUGH_TO_JUDGE, _ENOUGH_FOR_A_BASELINE = 200, 1_000
_BASELINE_IN_RANGES, _STRAGGLERS = 4, 4


class Windows(NamedTuple):
    baseline: datetime
    recent: datetime
    """Their starts. The baseline ends where the recent one starts."""


def windows(times: pl.Series, since: datetime | None, baseline_days: float) -> Windows | None:
    """With no range, the last week is the recent one. Each grows until it holds enough messages."""
    times = _without_stragglers(times.drop_nulls().sort())
    if times.is_empty():
        return None
    first, last = times[0], times[-1]
    recent = since
    if recent is None:
        recent = min(
            _midnight(last) - _WEEK + timedelta(days=1), _midnight(times[max(0, len(times) - _ENOUGH_TO_JUDGE)])
        )
        middle = first + (last - first) / 2
        recent = max(recent, _midnight(middle + timedelta(hours=12)) if last - first > timedelta(days=3) else middle)
    before = times.filter(times < recent)
    if before.is_empty():
        return Windows(recent, recent)
    length = max(timedelta(days=baseline_days), _BASELINE_IN_RANGES * (last - recent))
    start = recent - min(length, recent - first)
    return Windows(min(start, before[max(0, len(before) - _ENOUGH_FOR_A_BASELINE)]), recent)


def last_of_the_flow(times: pl.Series) -> datetime | None:
    kept = _without_stragglers(times.drop_nulls().sort())
    return kept[-1] if len(kept) else None


def _without_stragglers(times: pl.Series) -> pl.Series:
    """A few messages long after all the rest, as a wrong date gives, do not move the present."""
    for at in range(len(times) - _STRAGGLERS, len(times)) if len(times) >= _ENOUGH_TO_JUDGE else ():
        if times[at] - times[at - 1] > 2 * _WEEK:
            return times[:at]
    return times


def summary(events: pl.DataFrame, lowest_rating: float | None) -> Period | None:
    if events.is_empty():
        return None
    rating, lowest = pl.col("rating").mean().round(2), (pl.col("rating") == pl.lit(lowest_rating)).mean().round(3)
    found = events.select(first=pl.col("said").min(), last=pl.col("said").max(), rating=rating, lowest=lowest)
    return Period(messages=len(events), **found.row(0, named=True))


def _midnight(time: datetime) -> datetime:
    return time.replace(hour=0, minute=0, second=0, microsecond=0)
