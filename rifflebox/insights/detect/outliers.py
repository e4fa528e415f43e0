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

# These bound the work: grave spans that fit no concept well are compared first, and with a sample of the rest.
_MOST_COMPARED, _MOST_COMPARED_WITH = 3_000, 25_000
_NEIGHBOURS = 3
_FEWEST_MESSAGES = 30
_LEAST_NOVELTY, _LEAST_GRAVITY = 0.35, 0.15
# Past this, a span is no more news for being stranger: it is about something else altogether.
_MOST_NOVELTY = 0.58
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
    scores = np.minimum(novelty, _MOST_NOVELTY) ** 2 * spans["weight"].to_numpy()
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
    """One line of a long tirade weighs less than a message that makes one point."""
    spans = view.spans.with_columns(weight=pl.col("gravity") / pl.len().over("event") ** 0.25)
    is_new = ~pl.col("own_id").is_in(list(shown_already))
    spans = spans.filter("shown", QUOTABLE, is_new, pl.col("gravity") >= _LEAST_GRAVITY)
    misfit = pl.when(pl.col("concept").is_null()).then(1).otherwise(1 - pl.col("score").fill_null(0))
    return spans.sort(pl.col("weight") * misfit, descending=True, maintain_order=True).head(_MOST_COMPARED)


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
