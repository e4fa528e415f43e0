"""Put a digest together."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

import polars as pl

from rifflebox.insights.dissent import disputes
from rifflebox.insights.outliers import outliers
from rifflebox.insights.shifts import Shifts
from rifflebox.insights.themes import broad_label
from rifflebox.insights.view import QUOTABLE, View, leading_concepts, quote
from rifflebox.insights.wording import counted
from rifflebox.ledger import commits, frames, rejects
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import commit_ref, concept_ref
from rifflebox.schemas.digest import Digest, ResidualGroup, Theme, ThemePart
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.vocabulary import Reason, Status, Substance, Verdict

_DESCRIPTIONS: dict[str, str] = {
    Reason.UNMATCHED: "match no topic yet",
    Reason.OTHER_LANGUAGE: "in other languages or garbled (not read)",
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
    shifts = Shifts(view, policy.concepts.attach, has_start=since is not None)
    rises, falls = shifts.exceptions()
    links = view.spans.filter("shown", pl.col("theme").is_not_null())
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
        themes=_themes(view, links.filter(~pl.col("background")), len(shown)),
        background=_themes(view, links.filter("background"), len(shown)),
        residuals=tuple(_residuals(view, shown.filter(pl.col("status") == Status.RESIDUAL.value))),
        suspect=int((shown["verdict"] == Verdict.SUSPECT.value).sum()),
        rejects=rejects.count(tx),
        notes=(
            *([f"Only the latest {latest:,} messages were read."] if after else []),
            *_notes(view, shown, has_baseline=shifts.has_baseline, has_range=bool(since or until)),
        ),
    )


def _themes(view: View, links: pl.DataFrame, total: int) -> tuple[Theme, ...]:
    """Ranked mostly by the voices that open with them: what many only mention is seldom what they came to say."""
    themes = []
    for spans in links.partition_by("theme"):
        leads = spans.filter("leads")
        concepts, messages = leading_concepts(spans), spans.unique("event")
        sizes = Counter(concept for concept, _ in set(zip(spans["concept"], spans["event"], strict=True)))
        broad = None if spans["background"][0] else broad_label(spans, view.key_phrases)
        themes.append(
            Theme(
                id=concept_ref(concepts[0]),
                label=broad or view.labels[concepts[0]],
                kind=view.kind_of(leads if len(leads) >= _ENOUGH_LEADS and not broad else spans),
                messages=len(messages),
                voices=messages["voice"].n_unique(),
                leading=leads["voice"].n_unique(),
                share=round(len(messages) / total, 5),
                rating=_mean_rating(messages),
                concepts=tuple(
                    ThemePart(id=concept_ref(key), label=view.labels[key], messages=sizes[key]) for key in concepts
                ),
                quotes=view.quotes(spans, concepts[0], 3),
                trend=view.trend(messages),
            )
        )
    themes.sort(key=lambda theme: (-theme.voices - _WEIGHT_OF_LEADING * theme.leading, theme.label))
    return tuple(_told_apart(themes))


def _told_apart(themes: list[Theme]) -> Iterator[Theme]:
    """A theme whose label is taken goes by that of its first concept which differs."""
    taken: set[str] = set()
    for theme in themes:
        choices = (theme.label, *(part.label for part in theme.concepts))
        label = next((label for label in choices if label.casefold() not in taken), theme.label)
        taken.add(label.casefold())
        yield theme.model_copy(update={"label": label})


def _residuals(view: View, residuals: pl.DataFrame) -> Iterator[ResidualGroup]:
    heading = pl.when(pl.col("reason") == Reason.NO_CONTENT.value).then("detail").otherwise("reason")
    groups = residuals.with_columns(heading=heading).partition_by("heading")
    for group in sorted(groups, key=lambda group: (-len(group), group["heading"][0])):
        rows = group.filter(QUOTABLE).tail(10).reverse().to_dicts()
        texts = frames.event_texts(view.tx, (row["event"] for row in rows), _QUOTED_WHOLE_UP_TO)
        quotes = [quote(row, text) for row in rows if (text := texts.get(row["event"]))]
        yield ResidualGroup(
            reason=group["reason"][0],
            description=_DESCRIPTIONS[group["heading"][0]],
            messages=len(group),
            quotes=tuple(quotes[:3]),
        )


def _notes(view: View, shown: pl.DataFrame, *, has_baseline: bool, has_range: bool) -> Iterator[str]:
    untimed = view.events["said"].null_count()
    if untimed and untimed == len(view.events) and not has_range:
        yield "No message has a time, so nothing can be shown as rising or fading."
    elif untimed:
        left_out_of = "this range" if has_range else "trends"
        yield f"{counted(untimed, 'message')} with no usable time: left out of {left_out_of}."
    if len(shown) and not has_baseline and untimed < len(view.events):
        yield "There is too little history to tell what is rising or fading."
    if len(shown) and not shown["signed"].any():
        yield "No authors are named: these are counts of messages, not of people."
    if (most := max(Counter(shown["voice"]).values(), default=0)) >= _MANY_FROM_ONE and most * 2 > len(shown):
        yield f"One voice wrote {most:,} of these messages, and counts once. Check the `author` column."
    if (shown["status"] == Status.PENDING.value).any():
        yield "Some messages are still waiting. If a run was interrupted, run it again."
    if (shown["reason"] == Reason.OTHER_LANGUAGE.value).sum() * 5 > len(shown):
        yield "The model reads English only. For the rest, start a store with a multilingual `model`."


def _mean_rating(events: pl.DataFrame) -> float | None:
    mean: float | None = events.select(pl.col("rating").mean().round(2)).item()
    return mean
