"""The concepts and themes of a selection, each with its harm and its other side."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from rifflebox.consolidation.maintenance.decay import age_of
from rifflebox.insights.detect import disputes
from rifflebox.insights.ratings import harm
from rifflebox.insights.themes import headings, largest_first
from rifflebox.insights.view import View
from rifflebox.ledger import assignments, written
from rifflebox.ledger.queries.selection import theme_id
from rifflebox.schemas.base import concept_ref, ref_number, theme_ref
from rifflebox.schemas.digest import DigestConcept, DigestTheme, Side, ThemePart
from rifflebox.schemas.policy import Policy

# What many only mention is seldom what they came to say, so a voice that opens with a concept counts this much more.
_WEIGHT_OF_LEADING = 6
_VOICE, _SLICES = pl.col("voice"), pl.col("slice").drop_nulls()


def concepts_of(view: View, corrected: dict[int, Side], policy: Policy) -> list[DigestConcept]:
    """Boilerplate too. The most telling first."""
    periods = view.spans.select("concept", "event", "recent", "baseline").unique().group_by("concept")
    history = {key: rest for key, *rest in periods.agg(pl.col("recent", "baseline").sum()).rows()}
    heard = view.members.group_by("concept", "voice").agg(pl.col("said").max()).group_by("concept").agg("said")
    figures = view.members.group_by("concept").agg(
        _SLICES,
        messages=pl.len(),
        voices=_VOICE.n_unique(),
        leading=_VOICE.filter("leads").n_unique(),
        rating=pl.col("rating").mean().round(2),
        harm=harm(view.ratings),
        last_seen=pl.col("said").max(),
    )
    quotes, minorities = view.quotes_by_concept(view.placed.filter(~pl.col("opposite")), 3), disputes.minorities(view)
    latest, found = view.shown.select(pl.col("said").max()).item(), []
    held = assignments.in_force(view.tx)
    for row in figures.join(heard, on="concept").iter_rows(named=True):
        key, kind = row["concept"], view.concepts[row["concept"]].kind
        age, (recent, was) = age_of(row["said"], row["voices"], kind, policy, latest), view.shares_of(*history[key])
        found.append(
            DigestConcept(
                **{name: row[name] for name in ("messages", "voices", "leading", "rating", "harm", "last_seen")},
                id=concept_ref(key),
                label=view.labels[key],
                **written.fields(view.titles.get(key)),
                **held.get(concept_ref(key), assignments.UNASSIGNED).fields,
                kind=kind,
                share=round(row["messages"] / len(view.shown), 5),
                recent=recent,
                was=was,
                minority=minorities.get(key),
                corrections=corrected.get(key),
                quotes=quotes.get(key, ()),
                trend=view.trend_of(row["slice"]),
                age_days=age.days,
                stale=age.is_stale,
            )
        )
    return sorted(found, key=lambda each: (-each.voices - _WEIGHT_OF_LEADING * each.leading, each.label, each.id))


def themes_of(view: View, concepts: Sequence[DigestConcept]) -> tuple[DigestTheme, ...]:
    sizes = {key: each.messages for key, each in view.concepts.items() if not each.boilerplate}
    by_key, found = {ref_number(each.id): each for each in concepts}, headings(view.tx, sizes, view.labels)
    only = view.selection.theme and theme_id(view.tx, view.selection)
    places = {key: at for at, each in enumerate(found) for key in each.concepts if only in (None, each.theme_id)}
    standing_alone = [each.concepts[0] for each in found if not each.theme_id]
    is_counted = pl.col("concept").is_not_null() | ~pl.col("filed_as").is_in(standing_alone)
    theme = pl.col("filed_as").replace_strict(places, default=None, return_dtype=pl.Int64).alias("theme")
    said = view.members.select("concept", "event", "otherwise", "corrects")
    spans = view.spans.filter(is_counted).with_columns(theme).drop_nulls("theme")
    of_the_event = pl.col("voice", "rating", "leaving", "lost_data", "slice", "shown", "recent", "baseline").first()
    messages = (
        spans.join(said, on=["concept", "event"], how="left")
        .group_by("theme", "event")
        .agg(of_the_event, pl.col("otherwise", "corrects").any(), other=pl.col("concept").is_null().all())
    )
    history = {key: rest for key, *rest in messages.group_by("theme").agg(pl.col("recent", "baseline").sum()).rows()}
    sides = (
        pl.struct(messages=pl.col(name).sum(), voices=_VOICE.filter(name).n_unique()).alias(name)
        for name in ("otherwise", "corrects")
    )
    totals = pl.len(), pl.col("other").sum(), pl.col("rating").mean().round(2)
    figures = messages.filter("shown").group_by("theme").agg(_SLICES, *sides, *totals, harm=harm(view.ratings))
    themes = []
    for row in figures.iter_rows(named=True):
        heading, (recent, was) = found[row["theme"]], view.shares_of(*history[row["theme"]])
        parts = [by_key[key] for key in sorted(by_key.keys() & heading.concepts)]
        parts.sort(key=lambda each: -each.messages)
        if parts or not view.selection.concepts:
            themes.append(
                DigestTheme(
                    **{name: row[name] for name in ("other", "rating", "harm")},
                    id=theme_ref(heading.theme_id) if heading.theme_id else None,
                    label=heading.label,
                    **written.fields(heading.title),
                    messages=row["len"],
                    concepts=tuple(ThemePart(**it.model_dump(include=set(ThemePart.model_fields))) for it in parts),
                    recent=recent,
                    was=was,
                    minority=_together(row["otherwise"], [each.minority for each in parts]),
                    corrections=_together(row["corrects"], [each.corrections for each in parts]),
                    trend=view.trend_of(row["slice"]),
                )
            )
    return tuple(largest_first(themes))


def _together(counts: dict[str, Any], parts: list[Side | None]) -> Side | None:
    """A theme has another side if any of its concepts has."""
    quotes = tuple(quote for each in parts if each for quote in each.quotes[:1])
    return Side(**counts, quotes=quotes[:2]) if any(parts) else None
