"""What an issue about a concept or an incident should say."""

from datetime import datetime
from typing import NamedTuple

import polars as pl

from rifflebox.insights.incidents import incidents_in
from rifflebox.insights.view import View
from rifflebox.insights.work.fixes import selection_of
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import ref_number
from rifflebox.schemas.policy import DigestPolicy
from rifflebox.schemas.records import Quote

_QUOTES, _SEGMENTS, _VALUES = 5, 4, 3


class Brief(NamedTuple):
    ref: str
    title: str
    messages: int
    voices: int
    first: datetime | None
    last: datetime | None
    segments: dict[str, list[tuple[str, int]]]
    """The commonest values of each, with their messages."""
    quotes: tuple[Quote, ...]
    """Only of messages that passed screening."""


def brief_of(tx: Transaction, policy: DigestPolicy, ref: str) -> Brief:
    view, key = View.load(tx, policy, selection_of(ref)), ref_number(ref)
    if ref[0] == "i":
        title, quotes = incidents_in(tx, number=key)[0].label, view.quotes(view.spans.filter("main"), None, _QUOTES)
    else:
        title, quotes = view.labels.get(key, ref), view.quotes(view.placed.filter(~pl.col("opposite")), key, _QUOTES)
    counts = view.segments.group_by("name", "value").len().cast({"name": pl.String, "value": pl.String})
    segments: dict[str, list[tuple[str, int]]] = {}
    for name, value, messages in counts.sort("len", "name", "value", descending=[True, False, False]).rows():
        segments.setdefault(name, []).append((value, messages))
    said = pl.col("said")
    voices, first, last = view.shown.select(pl.col("voice").n_unique(), first=said.min(), last=said.max()).row(0)
    commonest = {name: values[:_VALUES] for name, values in list(segments.items())[:_SEGMENTS]}
    return Brief(ref, title, len(view.shown), voices, first, last, commonest, quotes)
