"""What was set aside: its make-up over time, and what nearly became a concept."""

import numpy as np
import polars as pl

from rifflebox.consolidation.labels import term_shares
from rifflebox.insights.binomial import at_least
from rifflebox.insights.view import QUOTABLE, View, grouped, own_ids, quote, refs_of
from rifflebox.ledger.queries import evidence, frames
from rifflebox.schemas.base import concept_ref, event_ref
from rifflebox.schemas.digest import NearMiss, ResidualGroup
from rifflebox.schemas.records import Quote
from rifflebox.schemas.vocabulary import Kind, Reason, Status, Substance

_DESCRIPTIONS: dict[str, str] = {
    Reason.UNMATCHED: "match no concept yet",
    Reason.OTHER_LANGUAGE: "in other languages (not read yet)",
    Reason.OWN_OUTPUT: "that are Rifflebox's own output",
    Reason.BELIEF: "from an authority",
    Reason.KNOW_HOW: "workarounds or ways of working",
    Reason.OWNED_FACT: "facts that another system owns",
    Reason.EMPTY: "empty",
    Reason.FAILED: "could not be processed",
    Substance.PRAISE: "bare praise",
    Substance.ABUSE: "bare abuse",
    Substance.COURTESY: "greetings, thanks or pleas",
    Substance.FILLER: "about nothing in particular",
    Substance.SYMBOLS: "emoji or signs",
}
# A digest is sent on, and a customer's advice may be a harmful link or command.
_NOT_QUOTED = [Reason.OWN_OUTPUT.value, Reason.KNOW_HOW.value]
_QUOTED_WHOLE_UP_TO, _NEAR_MISS_QUOTED_UP_TO = 200, 600
_FEWEST_IN_A_RISE = 10
_MOST_COMPARED, _MOST_MISSES, _SHORTEST = 3_000, 10, 25
_AGREE, _NEAR_A_CONCEPT, _SHARING_A_TERM = 0.62, 0.45, 0.6


def residual_groups(view: View) -> list[ResidualGroup]:
    """The largest first. Those that do not count, such as an authority's, are in the account and have no share."""
    heading = pl.when(pl.col("reason") == Reason.NO_CONTENT.value).then("detail").otherwise("reason")
    apart = view.uncounted.with_columns(shown=True, recent=False, baseline=False)
    residuals = pl.concat([view.counted, apart], how="diagonal").filter(pl.col("status") == Status.RESIDUAL.value)
    groups = (_group(view, own) for own in grouped(residuals.with_columns(heading=heading), "heading"))
    return sorted((each for each in groups if each.messages), key=lambda each: (-each.messages, each.kind))


def _group(view: View, own: pl.DataFrame) -> ResidualGroup:
    shown, counts = own.filter("shown"), own["counts"].all()
    rows = shown.filter(QUOTABLE, ~pl.col("reason").is_in(_NOT_QUOTED)).tail(10).reverse().to_dicts()
    texts = frames.event_texts(view.tx, (row["event"] for row in rows), _QUOTED_WHOLE_UP_TO)
    quotes = [quote(row, text) for row in rows if (text := texts.get(row["event"]))]
    recent, was = view.shares(own) if counts else (None, None)
    hits, total = int(own["recent"].sum()), view.period_totals[0]
    has_grown = hits >= _FEWEST_IN_A_RISE and (recent or 0) >= view.policy.growth * (was or 0) and was is not None
    return ResidualGroup(
        reason=own["reason"][0],
        kind=own["heading"][0],
        description=_DESCRIPTIONS[own["heading"][0]],
        messages=len(shown),
        counted=counts,
        quotes=tuple(quotes[:3]),
        trend=view.trend(shown) if counts else (),
        recent=recent,
        was=was,
        growing=has_grown and at_least(hits, total, was or 0) < view.policy.significance / len(_DESCRIPTIONS),
    )


def near_misses(view: View, shown_already: set[str]) -> list[NearMiss]:
    """Messages with no concept on which two or more voices agree. Complaints come first, then the larger."""
    spans = view.spans.filter("shown", "leads", QUOTABLE, pl.col("length") >= _SHORTEST, pl.col("concept").is_null())
    spans = spans.filter(pl.col("unplaced"), ~pl.col("own_id").is_in(list(shown_already))).tail(_MOST_COMPARED)
    if len(spans) < 2:
        return []
    vectors = view.space.place(view.vectors(spans["row"]))
    agreeing, free, groups = vectors @ vectors.T >= _AGREE, np.ones(len(spans), dtype=bool), []
    voices, kinds, ratings = (spans[name].to_list() for name in ("voice", "kind", "rating"))
    for row in np.argsort(-np.count_nonzero(agreeing, axis=1), kind="stable").tolist():
        members = np.flatnonzero(agreeing[row] & free).tolist() if free[row] else []
        if len(firsts := sorted({voices[at]: at for at in reversed(members)}.values())) > 1:
            free[members] = False
            kind = view.kind_of([kinds[at] for at in firsts], [ratings[at] for at in firsts])
            groups.append((kind, firsts, vectors[members].mean(axis=0)))
    groups.sort(key=lambda each: (each[0] not in (Kind.PROBLEM, Kind.REQUEST), -len(each[1])))
    concepts = [each for each in view.concepts.values() if not each.boilerplate]
    centres, found = view.space.centres(concepts) if concepts else np.zeros((0, vectors.shape[1])), []
    for kind, firsts, centre in groups[: 4 * _MOST_MISSES]:
        group = spans[firsts]
        agrees = kind != Kind.PRAISE and _agreement(view, group) >= _SHARING_A_TERM
        if agrees and len(quotes := _whole_quotes(view, group)) > 1:
            fits = centres @ centre / np.linalg.norm(centre)
            found.append(
                NearMiss(
                    ref=event_ref(group["event"][0]),
                    voices=len(group),
                    nearest=concept_ref(concepts[int(fits.argmax())].id)
                    if fits.max(initial=0) >= _NEAR_A_CONCEPT
                    else None,
                    events=own_ids(group),
                    refs=refs_of(group),
                    quotes=quotes,
                )
            )
        if len(found) == _MOST_MISSES:
            break
    return found


def _whole_quotes(view: View, spans: pl.DataFrame) -> tuple[Quote, ...]:
    """From different voices in different words. Fragments can agree where their messages do not, so none is quoted."""
    texts = frames.event_texts(view.tx, spans["event"], _NEAR_MISS_QUOTED_UP_TO)
    quotes = {text.casefold(): quote(row, text) for row in spans.to_dicts() if (text := texts.get(row["event"]))}
    return tuple(quotes.values())[:3]


def _agreement(view: View, spans: pl.DataFrame) -> float:
    """The share of their voices that use their commonest term."""
    keys = set(zip(spans["event"], spans["position"], strict=True))
    own = [span for span in evidence.of_events(view.tx, spans["event"]) if span.key in keys]
    return max(term_shares(own).values(), default=0)
