"""Whether a fix holds.

The test is Page's CUSUM. It weighs "reported as often as before" against "reported a fifth as often", message by
message, and starts afresh whenever the second leads. So a long calm does not hide a return, and looking again after
every batch does not add to its false alarms.
"""

import re
from datetime import datetime
from functools import cached_property
from math import log

import numpy as np
import polars as pl

from rifflebox.insights.comparison import p_values
from rifflebox.ledger import assignments, incidents
from rifflebox.ledger.assignments import AssignmentRow
from rifflebox.ledger.queries import reports
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import ref_number
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.schemas.work import Fix, FixOutcome, Reports

# A fix that worked still leaves late reports, and messages that only resemble it.
_LEFT_BY_A_FIX = 0.2
# How many times likelier the messages must be if it is back. It takes five voices at least.
_ODDS = 1_000
# A share is measured on this many voices if there are so many, and among this many messages on each side at most.
_VOICES_FOR_A_LEVEL, _MOST_MESSAGES = 20, 50_000
_HIGHEST_SHARE = 0.9
_SAID = pl.col("said")


def selection_of(ref: str, among: Selection = EVERYTHING) -> Selection:
    return among.but(incident=ref) if ref[0] == "i" else among.but(concepts=(ref,))


def version_key(version: str) -> tuple[int, ...]:
    """Its first run of dotted numbers, so that 5.10 follows 5.9 and "v5.3.0 (412)" is 5.3. It is empty with none."""
    if not (found := re.search(r"[0-9]{1,18}(?:\.[0-9]{1,18})*", version)):
        return ()
    return tuple(map(int, re.sub(r"(?:\.0+)+$", "", found[0]).split(".")))


class BeforeAndAfter:
    """The messages on each side of a fix. A voice's first report on each side is a `hit`."""

    def __init__(self, tx: Transaction, ref: str, at: datetime, version: str | None = None) -> None:
        self._tx, self._ref, self._at, self._version = tx, ref, at, version
        self._incident = incidents.rows(tx, ids=[ref_number(ref)])[0] if ref[0] == "i" else None

    @cached_property
    def reports(self) -> set[int]:
        """An incident gains no messages once it is over, so its leading concept's count too."""
        leading = assignments.leading_concepts(self._tx, [self._ref] if self._incident else []).values()
        return set().union(*(reports.reporting(self._tx, selection_of(each)) for each in (self._ref, *leading)))

    @cached_property
    def after(self) -> pl.DataFrame:
        return self._with_hits(self._messages.filter("is_after"))

    @cached_property
    def level(self) -> Reports:
        """Before the fix: while an incident lasted, or a concept's highest share in any stretch up to the fix."""
        earlier = self._earlier
        if own := self._incident:
            return tally(self._with_hits(earlier.filter(_SAID.is_between(own.onset, own.ended or self._at, "left"))))
        steps = _by_time(self._with_hits(earlier.reverse())).with_columns(pl.col("hits", "len").cum_sum())
        steps = steps.filter(pl.col("hits") > 0, pl.col("hits") >= pl.col("hits").max().clip(0, _VOICES_FOR_A_LEVEL))
        if steps.is_empty():
            return Reports(since=None, voices=0, messages=len(earlier))
        since, voices, messages = steps.row(int(np.argmax((steps["hits"] / steps["len"]).to_numpy())))
        return Reports(since=since, voices=voices, messages=messages)

    def came_back(self, share_when_marked: float) -> datetime | None:
        """When the latest run of reports began that shows it to be back. The share serves if none came before."""
        usual = (
            tally(self._with_hits(self._earlier.filter(self._incident.onset > _SAID))).share if self._incident else 0
        )
        broken = min(self.level.share or share_when_marked, _HIGHEST_SHARE)
        # Messages with one time are one step, since a file may list them by topic.
        steps = _by_time(self.after)
        start = start_of_return(steps["hits"], steps["len"], broken, max(_LEFT_BY_A_FIX * broken, usual))
        return None if start is None else steps["said"][start]

    def fix(self, row: AssignmentRow, significance: float) -> Fix:
        """Only detection reopens an item, so it is `row` that says whether it has come back."""
        before, after = self.level, tally(self.after)
        back = tally(self.after.filter(row.regressed <= _SAID)) if row.regressed else None
        calm = tally(self.after.filter(row.regressed > _SAID)) if row.regressed else after
        share = calm.messages / max(before.messages + calm.messages, 1)
        fell = p_values([before.voices, calm.voices], share)[0] < significance
        outcomes = (FixOutcome.NEVER_FELL, FixOutcome.CAME_BACK) if back else (FixOutcome.UNCLEAR, FixOutcome.FELL)
        late = self._with_hits(self._messages.filter(~pl.col("is_after"), self._at <= _SAID))
        return Fix(
            at=self._at,
            version=self._version,
            outcome=outcomes[fell],
            before=before,
            after=after,
            back=back,
            stragglers=tally(late).voices,
        )

    @cached_property
    def _messages(self) -> pl.DataFrame:
        sides = Selection(until=self._at), Selection(since=self._at)
        found = pl.concat(reports.latest(self._tx, each, _MOST_MESSAGES) for each in sides)
        if self._version is None:
            return found.with_columns(is_after=self._at <= _SAID)
        first = version_key(self._version)
        fixed = [each for each in found["version"].drop_nulls().unique() if version_key(each) >= first]
        return found.with_columns(is_after=pl.col("version").is_in(fixed).fill_null(False))

    @cached_property
    def _earlier(self) -> pl.DataFrame:
        return self._messages.filter(~pl.col("is_after"), self._at > _SAID)

    def _with_hits(self, messages: pl.DataFrame) -> pl.DataFrame:
        marked = messages.with_columns(reports=pl.col("event").is_in(list(self.reports)))
        return marked.with_columns(hit=pl.col("reports") & pl.struct("voice", "reports").is_first_distinct())


def start_of_return(hits: pl.Series, totals: pl.Series, broken: float, mended: float) -> int | None:
    """The step at which the latest run began that makes the share `broken` far likelier than `mended`."""
    if mended >= broken:
        return None
    gains = hits.to_numpy() * log(broken / mended) + (totals - hits).to_numpy() * log((1 - broken) / (1 - mended))
    sums = np.concatenate([[0], np.cumsum(gains)])
    alarms = np.flatnonzero(sums - np.minimum.accumulate(sums) >= log(_ODDS))
    return int(sums[: alarms[-1]].argmin()) if len(alarms) else None


def tally(messages: pl.DataFrame) -> Reports:
    since, voices = messages.select(_SAID.min(), pl.col("hit").sum()).row(0)
    return Reports(since=since, voices=voices, messages=len(messages))


def _by_time(messages: pl.DataFrame) -> pl.DataFrame:
    return messages.group_by("said", maintain_order=True).agg(pl.col("hit").sum().alias("hits"), pl.len())
