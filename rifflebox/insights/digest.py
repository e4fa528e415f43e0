"""Put a digest together."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

import polars as pl

from rifflebox.insights.dissent import disputes
from rifflebox.insights.outliers import outliers
from rifflebox.insights.shifts import Shifts
from rifflebox.insights.themes import headings
from rifflebox.insights.view import QUOTABLE, View, quote
from rifflebox.insights.wording import counted, percent
from rifflebox.ledger import commits, frames, rejects
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import commit_ref, concept_ref
from rifflebox.schemas.digest import Digest, DigestConcept, ResidualGroup, Theme, ThemePart
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.vocabulary import Reason, Status, Substance, Verdict
from rifflebox.text.embed import MULTILINGUAL_MODEL

_DESCRIPTIONS: dict[str, str] = {
    Reason.UNMATCHED: "match no topic yet",
    Reason.OTHER_LANGUAGE: "in other languages or garbled (not read)",
    Reason.OWN_OUTPUT: "that are Rifflebox's own output",
    Reason.EMPTY: "empty",
    Reason.FAILED: "could not be processed",
    Substance.PRAISE: "bare praise",
    Substance.ABUSE: "bare abuse",
    Substance.COURTESY: "greetings, thanks or pleas",
    Substance.FILLER: "with no topic",
    Substance.SYMBOLS: "emoji or signs",
}
_QUOTED_WHOLE_UP_TO = 200
_ENOUGH_LEADS = 20
_MANY_FROM_ONE = 4
_WEIGHT_OF_LEADING = 6


def build_digest(
    tx: Transaction, policy: Policy, since: datetime | None, until: datetime | None, *, latest: int | None = None
) -> Digest:
    """With no range, the digest covers all the scope's messages, or the `latest` to arrive."""
    after = frames.id_before_latest(tx, latest) if latest else 0
    view = View.load(tx, policy.digest, since, until, after)
    shown = view.events.filter("shown")
    shifts = Shifts(view, has_start=since is not None)
    rises, falls = shifts.exceptions()
    links = view.spans.filter("shown", pl.col("concept").is_not_null())
    counts = dict(shown["status"].value_counts().iter_rows())
    first, last = shown.select(first=pl.col("said").min(), last=pl.col("said").max()).row(0)
    head = commits.head(tx).number
    return Digest(
        scope=tx.scope,
        commit=commit_ref(head) if head else None,
        since=since,
        until=until,
        first=first,
        last=last,
        messages=len(shown),
        counts={status: counts.get(status, 0) for status in Status},
        rating=_mean_rating(shown),
        exceptions=(
            *rises,
            *disputes(view),
            *outliers(view, {event for rise in rises for event in rise.events}),
            *falls,
        ),
        themes=_themes(view, links),
        concepts=_concepts(view, links.filter(~pl.col("boilerplate")), len(shown)),
        boilerplate=_concepts(view, links.filter("boilerplate"), len(shown)),
        unread=_unread(shown),
        residuals=tuple(_residuals(view, shown.filter(pl.col("status") == Status.RESIDUAL.value))),
        suspect=int((shown["verdict"] == Verdict.SUSPECT.value).sum()),
        rejects=rejects.count(tx),
        notes=(
            *([f"Only the latest {latest:,} messages were read."] if after else []),
            *_notes(view, shown, has_baseline=shifts.has_baseline, has_range=bool(since or until)),
        ),
    )


def _concepts(view: View, links: pl.DataFrame, total: int) -> tuple[DigestConcept, ...]:
    """Ranked mostly by the voices that open with them: what many only mention is seldom what they came to say."""
    found = []
    for spans in links.filter(~pl.col("opposite")).partition_by("concept"):
        key, leads, messages = spans["concept"][0], spans.filter("leads"), spans.unique("event")
        found.append(
            DigestConcept(
                id=concept_ref(key),
                label=view.labels[key],
                kind=view.kind_of(leads if len(leads) >= _ENOUGH_LEADS else spans),
                messages=len(messages),
                voices=messages["voice"].n_unique(),
                leading=leads["voice"].n_unique(),
                share=round(len(messages) / total, 5),
                rating=_mean_rating(messages),
                quotes=view.quotes(spans, key, 3),
                trend=view.trend(messages),
            )
        )
    return tuple(sorted(found, key=lambda each: (-each.voices - _WEIGHT_OF_LEADING * each.leading, each.label)))


def _themes(view: View, links: pl.DataFrame) -> tuple[Theme, ...]:
    sizes = Counter(links.unique(["concept", "event"])["concept"])
    themes = [
        Theme(
            label=heading.label,
            messages=links.filter(pl.col("concept").is_in(keys))["event"].n_unique(),
            concepts=tuple(ThemePart(id=concept_ref(key), label=view.labels[key], messages=sizes[key]) for key in keys),
        )
        for heading in headings(view.concepts, view.labels, view.key_phrases)
        if (keys := sorted((key for key in heading.concepts if sizes[key]), key=lambda key: -sizes[key]))
    ]
    return tuple(sorted(themes, key=lambda theme: (-theme.messages, theme.label)))


def _unread(shown: pl.DataFrame) -> dict[str, int]:
    languages = shown.filter(pl.col("reason") == Reason.OTHER_LANGUAGE.value)["language"]
    return dict(Counter("unknown" if code in (None, "en") else code for code in languages).most_common())


def _residuals(view: View, residuals: pl.DataFrame) -> Iterator[ResidualGroup]:
    heading = pl.when(pl.col("reason") == Reason.NO_CONTENT.value).then("detail").otherwise("reason")
    groups = residuals.with_columns(heading=heading).partition_by("heading")
    for group in sorted(groups, key=lambda group: (-len(group), group["heading"][0])):
        rows = group.filter(QUOTABLE, pl.col("reason") != Reason.OWN_OUTPUT.value).tail(10).reverse().to_dicts()
        texts = frames.event_texts(view.tx, (row["event"] for row in rows), _QUOTED_WHOLE_UP_TO)
        quotes = [quote(row, text) for row in rows if (text := texts.get(row["event"]))]
        yield ResidualGroup(
            reason=group["reason"][0],
            description=_DESCRIPTIONS[group["heading"][0]],
            messages=len(group),
            quotes=tuple(quotes[:3]),
        )


def _notes(view: View, shown: pl.DataFrame, *, has_baseline: bool, has_range: bool) -> Iterator[str]:
    known = view.events.filter(pl.col("status") != Status.ERASED.value)
    untimed = known["said"].null_count()
    if untimed and untimed == len(known) and not has_range:
        yield "No message has a time, so nothing can be shown as rising or fading."
    elif untimed:
        left_out_of = "this range" if has_range else "trends"
        yield f"{counted(untimed, 'message')} with no usable time: left out of {left_out_of}."
    if len(shown) and not has_baseline and untimed < len(known):
        yield "There is too little history to tell what is rising or fading."
    if len(shown) and not shown["signed"].any():
        yield "No authors are named: these are counts of messages, not of people."
    if (most := max(Counter(shown["voice"]).values(), default=0)) >= _MANY_FROM_ONE and most * 2 > len(shown):
        yield f"One voice wrote {most:,} of these messages, and counts once. Check the `author` column."
    if (shown["status"] == Status.PENDING.value).any():
        yield "Some messages are still waiting. If a run was interrupted, run it again."
    if unread := _unread(shown):
        count, most_common = sum(unread.values()), [code for code in unread if code != "unknown"][:3]
        which = f" (mostly {', '.join(most_common)})" if most_common else ""
        yield (
            f"The model reads English only, and could not read {counted(count, 'message')}, "
            f"{percent(count / len(shown))}{which}. To read them: `rifflebox reembed --model {MULTILINGUAL_MODEL}`."
        )


def _mean_rating(events: pl.DataFrame) -> float | None:
    mean: float | None = events.select(pl.col("rating").mean().round(2)).item()
    return mean
