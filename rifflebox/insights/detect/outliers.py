"""Single messages that tell of something serious, and are unlike the rest."""

from typing import Any

import numpy as np
import polars as pl

from rifflebox.insights.view import QUOTABLE, View, quote
from rifflebox.ledger.queries import frames
from rifflebox.ledger.rows import SpanKey
from rifflebox.schemas.base import event_ref
from rifflebox.schemas.digest import DigestException
from rifflebox.schemas.vocabulary import Harm
from rifflebox.text.vectors import Vectors, highest

# These bound the work: the gravest spans are compared, and with a sample of the rest.
_MOST_COMPARED, _MOST_COMPARED_WITH = 3_000, 25_000
_NEIGHBOURS = 3
_FEWEST_MESSAGES = 30
_LEAST_NOVELTY, _LEAST_GRAVITY = 0.35, 0.15
# Past this, a span is no more news for being stranger: it is about something else altogether.
_MOST_NOVELTY = 0.58
# A broad concept also takes in spans that are like none of its others.
_LOOSE_FIT = 0.5
# In one this small, a span fits the centre mostly because it is part of it.
_SMALL_CONCEPT = 12
_SAME_REPORT = 0.7
_QUOTED_WHOLE_UP_TO = 260
_HARMS = {
    Harm.SAFETY: "harm to a person",
    Harm.PRIVACY: "a breach of privacy",
    Harm.MONEY: "money wrongly taken",
    Harm.LOST_DATA: "lost data",
    Harm.ACCESSIBILITY: "accessibility",
    Harm.LEGAL: "a legal matter",
}


def outliers(view: View, shown_already: set[str]) -> list[DigestException]:
    """The most telling first, by the gravity that each was read with and by its novelty."""
    if view.spans["event"].n_unique() < _FEWEST_MESSAGES or (spans := _candidates(view, shown_already)).is_empty():
        return []
    vectors, rows = view.vectors(spans["row"]), spans.to_dicts()
    novelty = _novelty(view, spans["event"].to_numpy(), vectors)
    scores = np.minimum(novelty, _MOST_NOVELTY) * spans["gravity"].to_numpy()
    chosen: list[int] = []
    for at in np.argsort(-scores, kind="stable").tolist():
        if len(chosen) >= view.policy.outliers:
            break
        is_told = any(rows[other]["voice"] == rows[at]["voice"] for other in chosen)
        if novelty[at] >= _LEAST_NOVELTY and not is_told and not (vectors[chosen] @ vectors[at] > _SAME_REPORT).any():
            chosen.append(at)
    keys = {SpanKey(rows[at]["event"], rows[at]["position"]): rows[at] for at in chosen}
    # The whole message when it is short, since a span out of its context can mislead.
    whole = frames.event_texts(view.tx, (key.event_id for key in keys), _QUOTED_WHOLE_UP_TO)
    texts = frames.span_texts(view.tx, keys)
    return [_item(row, whole.get(key.event_id, texts[key])) for key, row in keys.items()]


def _candidates(view: View, shown_already: set[str]) -> pl.DataFrame:
    small = [key for key, concept in view.concepts.items() if concept.spans <= _SMALL_CONCEPT]
    stands_apart = pl.col("concept").is_null() | (pl.col("score") < _LOOSE_FIT) | pl.col("concept").is_in(small)
    spans = view.spans.filter("shown", QUOTABLE, stands_apart, ~pl.col("own_id").is_in(list(shown_already)))
    spans = spans.filter(pl.col("gravity") >= _LEAST_GRAVITY)
    return spans.sort("gravity", descending=True, maintain_order=True).head(_MOST_COMPARED)


def _novelty(view: View, events: np.ndarray, vectors: Vectors) -> Vectors:
    """How far each is from its nearest neighbours in other messages."""
    sample = view.spans.gather_every(len(view.spans) // _MOST_COMPARED_WITH + 1)
    others, other_events = view.vectors(sample["row"]), sample["event"].to_numpy()
    novelty = np.zeros(len(events), dtype=np.float32)
    for start in range(0, len(events), 250):
        block = slice(start, start + 250)
        similarity = vectors[block] @ others.T
        similarity[events[block, None] == other_events] = 0
        novelty[block] = 1 - np.take_along_axis(similarity, highest(similarity, _NEIGHBOURS), axis=1).mean(axis=1)
    return novelty


def _item(row: dict[str, Any], text: str) -> DigestException:
    return DigestException(
        kind="outlier",
        ref=event_ref(row["event"]),
        title=text,
        why="One unverified message that few or none resemble."
        + (f" It speaks of {_HARMS[row['harm']]}." if row["harm"] else ""),
        alert=False,
        events=(row["own_id"],),
        refs=(event_ref(row["event"]),),
        quotes=(quote(row, text),),
    )
