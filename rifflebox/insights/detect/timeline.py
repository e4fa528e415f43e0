"""Time cut into buckets: whole days, and hours towards the end, so that an onset shows at once."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from rifflebox.insights.detect.bursts import Burst, Scan
from rifflebox.text.prose import day

_BY_CHANCE = 0.001
_HOUR, _DAY = 3_600, 86_400
_MOST_DAYS, _DAYS_IN_HOURS, _ALL_IN_HOURS = 120, 2, 4 * 86_400


class Timeline:
    """Bucket 0 is the baseline before the range."""

    def __init__(self, events: pl.DataFrame) -> None:
        seconds = events["said"].dt.epoch("s")
        shown = seconds.filter(events["shown"]).to_numpy()
        first, last = (int(shown.min()), int(shown.max())) if len(shown) else (0, 0)
        hours_from = first - first % _HOUR
        days = np.zeros(0, dtype=np.int64)
        if last - first > _ALL_IN_HOURS:
            hours_from = last - last % _DAY - (_DAYS_IN_HOURS - 1) * _DAY
            days = np.arange(first - first % _DAY, hours_from, _DAY * math.ceil((last - first) / _DAY / _MOST_DAYS))
        starts = np.concatenate([days, np.arange(hours_from, last + 1, _HOUR)])
        earliest = min(int(seconds.to_numpy().min(initial=starts[0])), int(starts[0]))
        self._edges = np.concatenate([[earliest], starts, [starts[-1] + _HOUR]])
        self.end = datetime.fromtimestamp(last, UTC)
        self._totals = np.bincount(self.bucketed(events)["bucket"].to_numpy(), minlength=1)
        self.scan = Scan(self._totals, self._edges)

    def bucketed(self, rows: pl.DataFrame) -> pl.DataFrame:
        later = np.searchsorted(self._edges[1:-1], rows["said"].dt.epoch("s").to_numpy(), side="right")
        return rows.with_columns(bucket=np.where(rows["shown"].to_numpy(), np.maximum(later, 1), 0))

    def voices(self, bucketed: pl.DataFrame) -> Iterator[tuple[int, np.ndarray]]:
        """For each concept. A voice counts once, when it first spoke: one author cannot make a rise."""
        firsts = bucketed.group_by("concept", "voice").agg(pl.col("bucket").min())
        for key, buckets in firsts.group_by("concept").agg("bucket").sort("concept").iter_rows():
            yield key, np.bincount(buckets, minlength=self.scan.buckets)

    def onset(self, rows: pl.DataFrame, factor: float) -> tuple[datetime, Burst] | None:
        """Of their clearest rise, if it is beyond chance."""
        voices = dict(self.voices(self.bucketed(rows.with_columns(shown=True, concept=0))))
        burst = self.scan.rise(voices[0], factor) if voices else None
        return (self.start_of(burst.start), burst) if burst and burst.p_value < _BY_CHANCE / self.scan.buckets else None

    def scan_of(self, buckets: pl.Series) -> Scan:
        """With only some of the messages as the traffic."""
        return Scan(np.bincount(buckets.to_numpy(), minlength=len(self._totals)), self._edges)

    def start_of(self, bucket: int) -> datetime:
        """Midnight, if nothing was said that day before the bucket."""
        edge = int(self._edges[bucket])
        midnight = int(np.searchsorted(self._edges, edge - edge % _DAY))
        is_whole_day = midnight > 0 and self._edges[midnight] % _DAY == 0 and not self._totals[midnight:bucket].any()
        return datetime.fromtimestamp(edge - edge % _DAY if is_whole_day else edge, UTC)

    def end_of(self, stop: int) -> datetime | None:
        """None while it lasts. Midnight, if nothing more was said that day."""
        if stop >= self.scan.buckets:
            return None
        edge = int(self._edges[stop])
        midnight = edge + -edge % _DAY
        is_whole_day = not self._totals[stop : int(np.searchsorted(self._edges, midnight))].any()
        return datetime.fromtimestamp(midnight if is_whole_day else edge, UTC)


def when(onset: datetime, ended: datetime | None) -> str:
    if ended is None:
        return f"since {day(onset, hour=bool(onset.hour))}"
    if onset.hour or ended.hour:
        return f"from {day(onset, hour=True)} to {day(ended, hour=True)}"
    last = ended - timedelta(days=1)
    return f"on {day(onset)}" if last == onset else f"from {day(onset)} to {day(last)}"
