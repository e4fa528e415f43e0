"""Concepts whose share of traffic has fallen beyond chance, and stayed down."""

from collections.abc import Callable, Collection, Iterator

import polars as pl

from rifflebox.insights.detect.afresh import matched_afresh
from rifflebox.insights.detect.bursts import FEWEST_IN_A_RISE, Burst
from rifflebox.insights.detect.timeline import Timeline, when
from rifflebox.insights.view import View, own_ids, refs_of
from rifflebox.schemas.base import concept_ref
from rifflebox.schemas.digest import DigestException
from rifflebox.text.prose import percent

_MOST_ITEMS, _QUOTES = 10, 5
# Matching reads every vector, so among more spans than these a fall is confirmed on a sample of the messages.
_MOST_MATCHED = 50_000
_IS_COMPARED = pl.col("said").is_not_null() & (pl.col("shown") | pl.col("baseline"))


def timeline_of(view: View) -> Timeline:
    return Timeline(view.counted.filter(_IS_COMPARED).select("said", "shown"))


def falls(view: View, timeline: Timeline, risen: Collection[int]) -> list[DigestException]:
    """An outage takes share from all else, so a fall must stand without the messages that have `risen`."""
    is_calm = _IS_COMPARED & ~pl.col("event").is_in(list(risen))

    def fallen(among: pl.Expr, place: Callable[[pl.DataFrame], pl.DataFrame]) -> Iterator[tuple[int, Burst]]:
        scan = timeline.scan_of(timeline.bucketed(view.counted.filter(among).select("said", "shown"))["bucket"])
        bar = view.policy.significance / max(1, len(view.concepts) * scan.buckets)
        spans = place(view.spans.filter(among)).filter(pl.len().over("concept") >= FEWEST_IN_A_RISE)
        for key, voices in timeline.voices(timeline.bucketed(spans)):
            if (burst := scan.fall(voices, view.policy.growth)) and burst.p_value < bar:
                yield key, burst

    linked = dict(fallen(is_calm, lambda spans: spans.filter(pl.col("concept").is_not_null(), ~pl.col("boilerplate"))))
    if not linked:
        return []
    is_sampled = pl.col("event") % (len(view.spans) // _MOST_MATCHED + 1) == 0
    is_linked = pl.col("concept").is_in(list(linked))
    confirmed = dict(fallen(is_calm & is_sampled, lambda spans: matched_afresh(view, spans).filter(is_linked)))
    shown = set(view.links["concept"]) if view.selection.concepts else linked.keys()
    clearest = sorted(linked.keys() & confirmed.keys() & shown, key=lambda key: (-linked[key].evidence, key))
    items = (_item(view, timeline, key, linked[key]) for key in clearest[:_MOST_ITEMS])
    # What has itself risen seems to fall once its rise is left out.
    return [each for each in items if (each.share or 0) * view.policy.growth**0.5 < (each.was or 0)]


def _item(view: View, timeline: Timeline, key: int, burst: Burst) -> DigestException:
    spans, onset = view.spans.filter(pl.col("concept") == key), timeline.start_of(burst.start)
    is_since, shown = pl.col("said") >= onset, spans.filter("shown")
    (hits, total), (earlier, before) = (
        [some.filter(_IS_COMPARED, side)["event"].n_unique() for some in (spans, view.counted)]
        for side in (is_since & pl.col("shown"), ~(is_since & pl.col("shown")))
    )
    share, was = hits / total, earlier / before
    return DigestException(
        kind="drop",
        ref=concept_ref(key),
        title=view.labels[key],
        written=key in view.titles,
        why=f"{hits:,} of {total:,} messages {when(onset, None)}: {percent(share)}, against {percent(was)} before.",
        alert=False,
        events=own_ids(shown),
        refs=refs_of(shown),
        concepts=(concept_ref(key),),
        quotes=view.quotes(shown, key, _QUOTES),
        onset=onset,
        trend=view.trend(spans),
        share=round(share, 5),
        was=round(was, 5),
    )
