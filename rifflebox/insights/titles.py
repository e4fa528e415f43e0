"""A title for a set of spans, from those spans alone, so that a past range borrows no later words."""

import polars as pl

from rifflebox.consolidation.naming import name, term_shares
from rifflebox.consolidation.space import SAMPLE, Space
from rifflebox.insights.view import View
from rifflebox.ledger import evidence
from rifflebox.ledger.rows import Evidence, Name, SpanKey

_NAMED_FROM = 150


def evidence_of(view: View, spans: pl.DataFrame) -> list[Evidence]:
    """The leading spans first."""
    chosen = spans.sort("leads", "event").tail(_NAMED_FROM)
    keys = set(map(SpanKey, chosen["event"], chosen["position"]))
    return [span for span in evidence.of_events(view.tx, chosen["event"]) if span.key in keys]


def agreement(view: View, spans: pl.DataFrame) -> float:
    """The share of their voices that use their commonest term."""
    return max(term_shares(evidence_of(view, spans)).values(), default=0)


class Titles:
    def __init__(self, view: View) -> None:
        self._view = view
        self._space: Space | None = None

    def of(self, spans: pl.DataFrame) -> Name | None:
        """As for a label, each word was written by two voices. None if no two share one."""
        view = self._view
        if self._space is None:
            usual = view.spans.filter("main").gather_every(len(view.spans) // SAMPLE + 1)
            self._space = Space(view.space.background, evidence.of_events(view.tx, usual["event"]))
        return name(evidence_of(view, spans), view.kind_of(spans), self._space, lambda _: set(), is_contested=False)
