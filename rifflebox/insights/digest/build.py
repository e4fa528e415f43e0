"""Put a digest together."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from rifflebox.insights.detect.disputes import correction_items, corrections, disputes
from rifflebox.insights.detect.drift import drift_items
from rifflebox.insights.detect.falls import falls, timeline_of
from rifflebox.insights.detect.outliers import outliers
from rifflebox.insights.detect.segments import segment_items
from rifflebox.insights.digest.acknowledged import quieted
from rifflebox.insights.digest.concepts import concepts_of, themes_of
from rifflebox.insights.digest.residuals import near_misses, residual_groups
from rifflebox.insights.digest.watches import watched
from rifflebox.insights.incidents import MOST_IN_A_DIGEST, incident_items
from rifflebox.insights.periods import summary
from rifflebox.insights.view import QUOTABLE, View
from rifflebox.insights.work.regressions import with_regressions
from rifflebox.ledger import bookmarks, commits, rejects
from rifflebox.ledger.bookmarks import Bookmark
from rifflebox.ledger.queries import browse
from rifflebox.ledger.queries.selection import count_undated
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import commit_ref, ref_number
from rifflebox.schemas.digest import Digest, Mark, Period, Slice
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.selection import EVERYTHING, Held, Selection
from rifflebox.schemas.vocabulary import Kind, Reason, Stance, Status
from rifflebox.text.prose import counted, percent

_MANY_FROM_ONE = 4
_NO_BASELINE = "Nothing was said before the range, so its later part is compared with its earlier."
_CUT_SHORT = f"A digest holds {MOST_IN_A_DIGEST} incidents at most. For all of them: `rifflebox incidents`."
_WEAK_BASELINE, _UNUSUALLY_BUSY = 200, 3
_MIX_HAS_SHIFTED = 1.25


class _Note(NamedTuple):
    text: str
    brief: str | None = None
    """For the footnote, if a reader must act on it or would misread a figure without it."""


def build_digest(tx: Transaction, policy: Policy, selection: Selection = EVERYTHING) -> Digest:
    if selection != selection.for_figures:
        raise InputError("`saying`, `verdict`, `status` and `reason` narrow a list of messages, and not a digest.")
    view = View.load(tx, policy.digest, selection)
    since, until, shown, corrected = view.selection.since, view.selection.until, view.shown, corrections(view)
    rises, timeline = incident_items(view), timeline_of(view)
    is_judged = timeline.scan.has_baseline
    drifting = drift_items(view, until)
    told = {event for each in (*rises, *drifting) for event in each.events}
    near = near_misses(view, told)
    found = (
        *with_regressions(view, rises),
        *drifting,
        *segment_items(view, {ref_number(rise.concepts[0]) for rise in rises if rise.segment and rise.concepts}),
        *disputes(view),
        *correction_items(view, corrected),
        *outliers(view, told),
        *(falls(view, timeline, {ref_number(ref) for rise in rises for ref in rise.refs}) if is_judged else ()),
    )
    items = quieted(view, found)
    listed = concepts_of(view, corrected, policy)
    concepts = tuple(each for each in listed if not view.concepts[ref_number(each.id)].boilerplate)
    counts = Counter[str]()
    for some in (shown, view.uncounted):
        counts.update(dict(some["status"].value_counts().iter_rows()))
    said, rating = pl.col("said"), pl.col("rating")
    first, last, mean = shown.select(first=said.min(), last=said.max(), mean=rating.mean().round(2)).row(0)
    lowest, head = view.counted.select(pl.min_horizontal(rating.min(), 1)).item(), commits.head(tx).number
    recent, baseline = (summary(view.counted.filter(name), lowest) for name in ("recent", "baseline"))
    notes = (
        *_notes(view, has_baseline=is_judged),
        *map(_Note, _on_the_baseline(recent, baseline) if recent and baseline and is_judged else ()),
        *([_Note(_CUT_SHORT, _CUT_SHORT)] if len(rises) == MOST_IN_A_DIGEST else []),
        *map(_Note, _on_the_mix(view)),
        *([_Note(_NO_BASELINE)] if since and not baseline and is_judged else []),
    )
    held = view.uncounted.filter(pl.col("status") == Status.QUARANTINED.value)["event"]
    return Digest(
        scope=tx.scope,
        commit=commit_ref(head) if head else None,
        since=since,
        until=until,
        segments=view.selection.named_values,
        selection=view.selection,
        valid_at=tx.valid_at,
        known_at=None if tx.horizon is None else commit_ref(tx.horizon),
        first=first,
        last=last,
        messages=len(shown),
        counts={status: counts[status] for status in Status},
        kept_out=len(browse.selected_among(tx, Selection(status=Status.QUARANTINED, reason=Held.KEPT_OUT), held)),
        rating=mean,
        recent=recent,
        baseline=baseline if recent else None,
        judged=is_judged,
        slices=tuple(
            Slice(start=start, messages=total) for start, total in zip(view.slices, view.slice_totals, strict=True)
        ),
        marks=tuple(each for each in marks_in(tx) if first and (since or first) <= each.time <= last),
        exceptions=tuple(sorted((each for each in items if not each.state), key=lambda each: not each.alert)),
        quiet=tuple(each for each in items if each.state),
        watches=tuple(watched(view, phrase) for phrase in bookmarks.of_kind(tx, Bookmark.WATCH) if not selection.words),
        near_misses=tuple(near),
        themes=themes_of(view, concepts),
        concepts=concepts,
        boilerplate=tuple(each for each in listed if view.concepts[ref_number(each.id)].boilerplate),
        unread=_unread(shown),
        residuals=tuple(residual_groups(view)),
        suspect=len(shown.filter(~QUOTABLE)),
        rejects=rejects.count(tx),
        notes=tuple(each.text for each in notes),
        cautions=tuple(each.brief for each in notes if each.brief),
    )


def marks_in(tx: Transaction) -> list[Mark]:
    return sorted((Mark(**body) for body in bookmarks.of_kind(tx, Bookmark.MARK).values()), key=lambda each: each.time)


def _on_the_baseline(recent: Period, baseline: Period) -> Iterator[str]:
    if baseline.messages < _WEAK_BASELINE:
        yield f"The baseline has only {counted(baseline.messages, 'message')}, so only a large change can show."
    elif (times := baseline.daily / recent.daily) >= _UNUSUALLY_BUSY:
        yield f"The baseline was {times:.0f} times as busy, as a launch is, so other people may have been writing."


def _on_the_mix(view: View) -> Iterator[str]:
    """When those who write change, many complaints gain share together. That is one finding, and no incident."""
    troubles = view.spans.filter((pl.col("kind") == Kind.PROBLEM.value) | (pl.col("stance") == Stance.AGAINST.value))
    now, was = view.shares(troubles.unique("event"))
    if now and was and min(view.period_totals) >= _WEAK_BASELINE and now >= _MIX_HAS_SHIFTED * was:
        yield f"Complaints of all kinds went from {percent(was)} to {percent(now)} of messages."


def _unread(shown: pl.DataFrame) -> dict[str, int]:
    languages = shown.filter(pl.col("reason") == Reason.OTHER_LANGUAGE.value)["language"]
    return dict(Counter("unknown" if code in (None, "en") else code for code in languages).most_common())


def _notes(view: View, *, has_baseline: bool) -> Iterator[_Note]:
    shown, has_range = view.shown, view.selection.has_range
    untimed = count_undated(view.tx, view.selection) if has_range else shown["said"].null_count()
    has_times = shown["said"].count() > 0
    if untimed and not has_times and not has_range:
        yield _Note("No message has a time, so nothing can be shown as rising or fading.", "No message has a time.")
    elif untimed:
        left_out_of = "this range" if has_range else "trends"
        text = f"{counted(untimed, 'message')} with no usable time: left out of {left_out_of}."
        yield _Note(text, text if has_range else None)
    if has_times and not has_baseline:
        yield _Note("There is too little history to tell what is rising or fading.", "Too little history for trends.")
    if len(shown) and not shown["signed"].any():
        yield _Note(
            "No authors are named: these are counts of messages, not of people.", "These are messages, not people."
        )
    most = shown.select(pl.col("voice").unique_counts().max()).item() or 0
    if most >= _MANY_FROM_ONE and most * 2 > len(shown):
        yield _Note(
            f"One voice wrote {most:,} of these messages, and counts once. If the `author` column does not name their "
            "writers, read the file into a new --store with `--column author=`.",
            f"One voice wrote {most:,} of them: check the `author` column.",
        )
    if (view.uncounted["status"] == Status.PENDING.value).any():
        advice = "If a run was interrupted, run it again."
        yield _Note(f"Some messages are still waiting. {advice}", advice)
    if unread := _unread(shown):
        count, most_common = sum(unread.values()), [code for code in unread if code != "unknown"][:3]
        which = f" (mostly {', '.join(most_common)})" if most_common else ""
        yield _Note(
            f"Not read yet: {counted(count, 'message')}, {percent(count / len(shown))}{which}. The next run reads "
            "them, if the model for other languages can be fetched.",
            f"Not read yet: {count:,} in other languages.",
        )
