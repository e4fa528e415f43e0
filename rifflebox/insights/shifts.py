"""Concepts whose share of traffic changed beyond chance: `new`, `spike` and `drop`."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property, reduce
from typing import Literal

import numpy as np
import polars as pl
from scipy.special import bdtrc

from rifflebox.insights.bursts import Burst, Scan
from rifflebox.insights.subjects import subjects
from rifflebox.insights.view import View, leading_concepts, own_ids
from rifflebox.insights.wording import day, percent
from rifflebox.schemas.base import concept_ref
from rifflebox.schemas.digest import DigestException
from rifflebox.schemas.vocabulary import Kind, Reason, Status

_HOUR, _DAY = 3_600, 86_400
_MOST_BUCKETS = 200
_RECENT = 14 * _DAY
_FEWEST_VOICES = 5
_LEADING = 0.25
_STEEP = 2
# Two rises at one time are one incident when this share of the smaller's messages is in both, or they are this alike.
_SHARED_MESSAGES = 0.2
_ALIKE, _ALIKE_AT_ONE_ONSET = 0.62, 0.45
# Screening misses things, so only a short, plain value may go into a sentence of ours.
_PLAIN_VALUE = re.compile(r"[\w.+-]{1,20}(?: [\w.+-]{1,12}){0,2}")


@dataclass(eq=False)
class _Shift:
    burst: Burst
    spans: pl.DataFrame
    """At all times, not only within the burst."""

    @cached_property
    def during(self) -> pl.DataFrame:
        return self.spans.filter(pl.col("bucket").is_between(self.burst.start, self.burst.stop, closed="left"))

    @cached_property
    def concept(self) -> int:
        """The one that gives the shift its title."""
        return leading_concepts(self.during if len(self.during) else self.spans)[0]


class Shifts:
    def __init__(self, view: View, *, has_start: bool) -> None:
        self._view = view
        counted = pl.col("said").is_not_null() & pl.col("status").is_in([Status.ATTACHED.value, Status.RESIDUAL.value])
        timed = view.events.filter(counted, pl.col("reason").ne_missing(Reason.OWN_OUTPUT.value))
        times = timed.filter("shown")["said"].dt.epoch("s").to_numpy()
        first, last = (int(times.min()), int(times.max())) if len(times) else (0, 0)
        self._width = _HOUR if last - first <= 4 * _DAY else _DAY * math.ceil((last - first) / _DAY / _MOST_BUCKETS)
        self._origin = first - first % min(self._width, _DAY)
        bucket = pl.when("shown").then((pl.col("said").dt.epoch("s") - self._origin) // self._width + 1).otherwise(0)
        self._events = timed.with_columns(bucket=bucket)
        self._subjects = subjects(view, view.spans.drop_nulls("said").with_columns(bucket=bucket))
        # Over a whole history, what rose months ago is no reason to interrupt anyone now.
        self._recent = datetime.fromtimestamp(self._origin if has_start else last - _RECENT, UTC)
        earliest = timed.select(pl.col("said").min().dt.epoch("s")).item() or 0
        lead_in = max(0, self._origin - earliest) / self._width
        self._scan = Scan(np.bincount(self._events["bucket"].to_numpy(), minlength=1), lead_in)

    @property
    def has_baseline(self) -> bool:
        return self._scan.has_baseline

    def exceptions(self) -> tuple[list[DigestException], list[DigestException]]:
        """The rises and the falls, each with the strongest first."""
        if not self.has_baseline:
            return [], []
        rises, falls, tested, growth = [], [], 0, self._view.policy.growth
        for extent, spans in self._subjects:
            if spans["voice"].n_unique() < _FEWEST_VOICES:
                continue
            tested += 1
            # Broad sets drift with the mix of who writes, so only a steep rise there means something.
            if burst := self._rise(spans, growth * _STEEP if extent == "wider surroundings" else growth):
                rises.append(_Shift(burst, spans))
            if extent == "concept" and (burst := self._scan.fall(self._voices(spans), growth)):
                falls.append(_Shift(burst, spans))
        bar = self._view.policy.significance / max(1, tested * self._scan.buckets)
        incidents = list(self._incidents([shift for shift in rises if shift.burst.chance < bar]))
        risen = {shift.concept for shift in incidents}
        falls = [shift for shift in falls if shift.burst.chance < bar and shift.concept not in risen]
        items = [(self._risen(shift), shift.burst.evidence) for shift in incidents]
        items.sort(key=lambda pair: (not pair[0].alert, pair[0].ended is not None, -pair[1]))
        return [item for item, _ in items], [self._fallen(s) for s in sorted(falls, key=lambda s: -s.burst.evidence)]

    def _voices(self, spans: pl.DataFrame) -> np.ndarray:
        """Each voice counts once, when it first spoke: one author cannot make a rise."""
        buckets = spans.group_by("voice").agg(pl.col("bucket").min())["bucket"].to_numpy()
        return np.bincount(buckets, minlength=self._scan.buckets)

    def _rise(self, spans: pl.DataFrame, factor: float) -> Burst | None:
        burst = self._scan.rise(self._voices(spans), factor)
        if burst is None or burst.hits < _FEWEST_VOICES:
            return None
        # A new version number is on everyone's lips, and is what nobody came to say.
        during = _Shift(burst, spans).during
        is_complaint = (during["kind"] == Kind.PROBLEM.value).sum() * 2 >= len(during)
        fewest = _FEWEST_VOICES if is_complaint else max(_FEWEST_VOICES, _LEADING * during["event"].n_unique())
        return burst if during["leads"].sum() >= fewest else None

    def _incidents(self, rises: list[_Shift]) -> Iterator[_Shift]:
        rest = sorted(rises, key=lambda shift: (-shift.burst.evidence, shift.spans["concept"][0]))
        while rest:
            lead = rest.pop(0)
            # Joining can move the lead's title and dates, so the rest are looked at again until none belongs.
            while parts := [shift for shift in rest if self._belong_together(lead, shift)]:
                rest = [shift for shift in rest if shift not in parts]
                lead = reduce(self._joined_if_stronger, parts, lead)
            yield lead

    def _joined_if_stronger(self, lead: _Shift, part: _Shift) -> _Shift:
        spans = pl.concat([lead.spans, part.spans]).unique(["event", "position"]).sort("event", "position")
        burst = self._rise(spans, self._view.policy.growth)
        return _Shift(burst, spans) if burst and burst.evidence > lead.burst.evidence else lead

    def _belong_together(self, lead: _Shift, other: _Shift) -> bool:
        if other.burst.start >= lead.burst.stop or lead.burst.start >= other.burst.stop:
            return False
        if lead.burst[:2] == other.burst[:2] and lead.burst.stop < self._scan.buckets:
            return True  # they began and ended together
        mine, theirs = set(lead.during["event"]), set(other.during["event"])
        if len(mine & theirs) >= _SHARED_MESSAGES * min(len(mine), len(theirs)):
            return True
        centres = [
            self._view.space.place(self._view.vectors(shift.spans["row"]).mean(axis=0)) for shift in (lead, other)
        ]
        alike = _ALIKE_AT_ONE_ONSET if lead.burst.start == other.burst.start else _ALIKE
        return lead.concept == other.concept or float(centres[0] @ centres[1]) >= alike

    def _risen(self, shift: _Shift) -> DigestException:
        burst, during = shift.burst, shift.during
        is_over = burst.stop < self._scan.buckets
        grew_enough = burst.growth >= self._view.policy.alert_growth or not burst.hits_before
        is_trouble = self._view.kind_of(during) not in (Kind.PRAISE, Kind.REQUEST)
        alert = not is_over and grew_enough and is_trouble and self._start_of(burst.start) >= self._recent
        return self._item(shift, "spike" if burst.hits_before else "new", during, alert, self._concentration(shift))

    def _fallen(self, shift: _Shift) -> DigestException:
        return self._item(shift, "drop", shift.spans, False, "")

    def _item(
        self, shift: _Shift, kind: Literal["new", "spike", "drop"], spans: pl.DataFrame, alert: bool, more: str
    ) -> DigestException:
        burst, hourly = shift.burst, self._width == _HOUR
        onset, ended = (
            self._start_of(burst.start),
            self._start_of(burst.stop) if burst.stop < self._scan.buckets else None,
        )
        when = f"since {day(onset, hour=hourly)}"
        if ended:
            last = ended if hourly else ended - timedelta(days=1)
            when = (
                f"on {day(onset)}" if last == onset else f"from {day(onset, hour=hourly)} to {day(last, hour=hourly)}"
            )
        hits = shift.during["event"].n_unique()
        before = shift.spans.filter(pl.col("bucket") < burst.start)["event"].n_unique()
        was = f"against {percent(before / burst.total_before)} before" if before else "and none before"
        concepts = leading_concepts(spans)
        return DigestException(
            kind=kind,
            title=self._view.labels[concepts[0]],
            why=f"{hits:,} of {burst.total:,} messages {when}: {percent(hits / burst.total)}, {was}.{more}",
            alert=alert,
            events=own_ids(spans.filter("shown")),
            concepts=tuple(map(concept_ref, concepts)),
            quotes=self._view.quotes(spans.filter("shown"), concepts[0], 3),
            onset=onset,
            ended=ended,
            trend=self._view.trend(shift.spans),
        )

    def _start_of(self, bucket: int) -> datetime:
        return datetime.fromtimestamp(self._origin + (bucket - 1) * self._width, UTC)

    def _concentration(self, shift: _Shift) -> str:
        """A segment is worth naming only against its share of the same period."""
        period = self._events.filter(pl.col("bucket").is_between(shift.burst.start, shift.burst.stop, closed="left"))
        reports = period.filter(pl.col("event").is_in(shift.during["event"].to_list()))
        usual, found = _segment_counts(period), _segment_counts(reports)
        sentences = [
            f" {count:,} of {len(reports):,} are on {name} {value}, which is {percent(share)} of messages then."
            for (name, value), count in found.most_common(4)
            if count * 2 > len(reports)
            and count / len(reports) >= 1.4 * (share := usual[name, value] / len(period))
            and bdtrc(count - 1, len(reports), share) < 0.001
            and _PLAIN_VALUE.fullmatch(value)
        ]
        return "".join(sentences[:2])


def _segment_counts(events: pl.DataFrame) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    for segments, times in events["segments"].value_counts().sort("segments").iter_rows():
        counts.update(dict.fromkeys(json.loads(segments).items(), times))
    return counts
