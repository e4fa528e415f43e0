"""The time that a digest is about, the time that it is compared with, and the slices of a trend."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from rifflebox.ledger import inbox
from rifflebox.ledger.queries.selection import Times, now, start_of_latest, time_of_latest
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.digest import Period
from rifflebox.schemas.selection import EVERYTHING, Selection

_WEEK, _DAY = timedelta(days=7), 86_400
# With fewer messages than these, only a very large change would be beyond chance.
_ENOUGH_TO_JUDGE, _ENOUGH_FOR_A_BASELINE = 200, 1_000
_BASELINE_IN_RANGES = 4  # so that the baseline's own noise adds little
_PLENTY_FOR_A_BASELINE = 50_000  # it measures a share of one in 500 to within a tenth
_SLICES, _SLICED_BY_DAY = 12, range(5, 17)  # what fits beside a title in a terminal
_FEWEST_IN_A_SLICE = 20  # fewer say more about chance than about a topic
_QUICK_TO_DIGEST = 10_000  # about a second
_SAID = pl.col("said")


def first_view(tx: Transaction, admitted: int = 0) -> Selection:
    """What is shown unasked, after a run has `admitted` some messages or in the console.

    That is the whole scope, unless it is large and little of it is new. It is then the days that the run brought, and
    at least a week.
    """
    if inbox.taken(tx) <= max(_QUICK_TO_DIGEST, 2 * admitted) or not (last := now(tx)):
        return EVERYTHING
    if not (first := start_of_latest(tx, admitted) if admitted else last):
        return EVERYTHING
    return Selection(last=f"{min(max(7, (last.date() - first.date()).days + 1), 9_999)}d")


def without_stray_dates(events: pl.DataFrame, selection: Selection, plausible: Times | None) -> pl.DataFrame:
    """Such a message still counts, as one with no time does. A range that was asked to reach it keeps its date."""
    if not plausible:
        return events
    since, until = selection.since, selection.until
    is_early = (plausible.first > _SAID) & (not since and (not until or until > plausible.first))
    is_late = (plausible.last < _SAID) & (not until and (not since or since <= plausible.last))
    return events.with_columns(pl.when(~is_early, ~is_late).then(_SAID))


def start_of_recent(times: pl.Series) -> datetime:
    """Of a digest with no start: its last week, grown until it holds enough messages, and at most its later half."""
    times = times.drop_nulls().sort()
    first, last = times[0], times[-1]
    week, enough = _midnight(last) - _WEEK + timedelta(days=1), _midnight(times[max(0, len(times) - _ENOUGH_TO_JUDGE)])
    middle = first + (last - first) / 2
    return max(
        min(week, enough), _midnight(middle + timedelta(hours=12)) if last - first > timedelta(days=3) else middle
    )


def start_of_baseline(tx: Transaction, selection: Selection, recent: Times, first: datetime, days: float) -> datetime:
    """It ends where `recent` starts, grows until it holds enough messages, and goes back no further than `first`.

    Once it has plenty and is as long as `recent`, it stops, so that a busy scope's digest does not read months.
    """
    before, least = selection.but(since=None, until=recent.first), recent.last - recent.first
    length = max(timedelta(days=days), _BASELINE_IN_RANGES * least)
    start = recent.first - min(length, recent.first - first)
    if start < recent.first and (plenty := time_of_latest(tx, before.but(since=start), _PLENTY_FOR_A_BASELINE)):
        return max(start, min(_midnight(plenty), recent.first - min(least, recent.first - start)))
    return max(first, min(time_of_latest(tx, before, _ENOUGH_FOR_A_BASELINE) or first, start))


def slices_of(times: pl.Series) -> list[datetime]:
    """When each starts. A week or two is cut into its days, and any other range into equal parts."""
    seconds = times.drop_nulls().dt.epoch("s").to_numpy()
    slices = min(_SLICES, len(seconds) // _FEWEST_IN_A_SLICE)
    if slices < 2 or (last := int(seconds.max())) - (first := int(seconds.min())) < slices:
        return []
    if (days := last // _DAY - first // _DAY + 1) in _SLICED_BY_DAY and len(seconds) >= days * _FEWEST_IN_A_SLICE // 2:
        first, slices = first - first % _DAY, days
        last = first + days * _DAY
    return [datetime.fromtimestamp(first + (last - first) * at // slices, UTC) for at in range(slices)]


def slice_of(times: pl.Series, starts: list[datetime]) -> pl.Series:
    """Null for no time, and for a time before the first."""
    edges = [int(each.timestamp()) for each in starts]
    found = np.searchsorted(edges, times.dt.epoch("s").fill_null(-(2**62)).to_numpy(), side="right") - 1
    return pl.Series("slice", found, pl.Int64).replace(-1, None)


def in_each_slice(slices: pl.Series, starts: list[datetime]) -> list[int]:
    return list(np.bincount(slices.drop_nulls().to_numpy(), minlength=len(starts)).tolist())


def summary(events: pl.DataFrame, lowest_rating: float) -> Period | None:
    if events.is_empty():
        return None
    rating, lowest = pl.col("rating").mean().round(2), (pl.col("rating") == lowest_rating).mean().round(5)
    found = events.select(first=_SAID.min(), last=_SAID.max(), rating=rating, lowest=lowest)
    return Period(messages=len(events), **found.row(0, named=True))


def _midnight(time: datetime) -> datetime:
    return time.replace(hour=0, minute=0, second=0, microsecond=0)
