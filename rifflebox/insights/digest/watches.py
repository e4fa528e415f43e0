"""Phrases that a team keeps an eye on."""

import re

import polars as pl

from rifflebox.insights.view import QUOTABLE, View, quote
from rifflebox.ledger import versions
from rifflebox.ledger.queries import search
from rifflebox.schemas.base import concept_ref
from rifflebox.schemas.digest import ThemePart, Watch
from rifflebox.schemas.records import Quote
from rifflebox.text.clean import readable
from rifflebox.text.words import find_phrase

_CONTEXT, _QUOTES = 70, 3
_BEFORE, _AFTER = re.compile(rf"\b[^.!?]{{0,{_CONTEXT}}}$"), re.compile(rf"[^.!?]{{0,{_CONTEXT}}}\b")


def watched(view: View, phrase: str) -> Watch:
    messages = saying(view, phrase)
    shown, (recent, was) = messages.filter("shown"), view.shares(messages)
    return Watch(
        phrase=phrase,
        messages=len(shown),
        share=round(len(shown) / max(len(view.shown), 1), 5),
        recent=recent,
        was=was,
        trend=view.trend(shown),
        quotes=latest_quotes(view, shown, phrase),
        concept=_same_concept(view, shown, phrase),
    )


def _same_concept(view: View, messages: pl.DataFrame, phrase: str) -> ThemePart | None:
    """The one that is known by these words and holds most of their uses. It also counts those who put it otherwise."""
    members = view.members.filter(~pl.col("boilerplate"))
    held = members.group_by("concept").agg(uses=pl.col("event").is_in(messages["event"].implode()).sum(), size=pl.len())
    for key, _, size in held.filter(2 * pl.col("uses") > len(messages)).sort("uses", "concept").reverse().rows():
        names = (view.labels[key], *(each.text for each in view.key_phrases.get(key, ())))
        if any(find_phrase(name, phrase) for name in names):
            return ThemePart(
                id=concept_ref(key),
                label=view.labels[key],
                messages=size,
                kind=view.concepts[key].kind,
                written=key in view.titles,
            )
    return None


def saying(view: View, phrase: str) -> pl.DataFrame:
    """The view's messages that `Selection(words=phrase)` has."""
    return view.counted.filter(pl.col("event").is_in(search.saying(view.tx, phrase))).sort("event")


def latest_quotes(view: View, messages: pl.DataFrame, phrase: str) -> tuple[Quote, ...]:
    latest = messages.filter(QUOTABLE).unique("voice", keep="last", maintain_order=True).tail(_QUOTES).reverse()
    texts = {each.id: readable(each.text) for each in versions.among(view.tx, latest["event"])}
    return tuple(quote(row, _around(texts[row["event"]], phrase)) for row in latest.to_dicts())


def _around(text: str, phrase: str) -> str:
    if not (found := find_phrase(text, phrase)):
        return phrase
    start, stop = found
    before, after = _BEFORE.search(text, max(0, start - _CONTEXT), start), _AFTER.match(text, stop)
    return text[before.start() if before else start : after.end() if after else stop].strip()
