"""Single messages that tell of something serious, and are unlike the rest."""

import heapq
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from rifflebox.insights.periods import start_of_recent
from rifflebox.insights.view import QUOTABLE, View, quote
from rifflebox.ledger import appraisals
from rifflebox.ledger.queries import frames
from rifflebox.ledger.rows import SpanKey
from rifflebox.schemas.base import event_ref
from rifflebox.schemas.digest import DigestException
from rifflebox.schemas.vocabulary import Harm
from rifflebox.text.vectors import Vectors, highest

# These bound the work: grave spans that fit no concept well are compared first, and with a sample of the rest.
_MOST_COMPARED, _MOST_COMPARED_WITH, _MOST_AT_FIRST = 3_000, 25_000, 2_500
_NEIGHBOURS, _AT_ONCE = 3, 64
_FEWEST_MESSAGES = 30
_LEAST_NOVELTY, _LEAST_GRAVITY, _LEAST_GRAVITY_TO_ASK = 0.35, 0.15, 0.03
# Above an annoyance, and below any real harm that is told at first hand.
_WORTH_UNTIL_APPRAISED = 0.3
_APPRAISED = {"event": pl.Int64, "position": pl.Int32, "worth": pl.Float64}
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
    """The most telling first: by what a model thought each worth, and then by its gravity and its novelty."""
    worths = [(*key, worth) for key, worth in appraisals.worths(view.tx).items()]
    appraised = pl.DataFrame(worths, _APPRAISED, orient="row")
    spans = _weighed(view).join(appraised, on=["event", "position"], how="left", maintain_order="left")
    is_grave = (pl.col("gravity") >= _LEAST_GRAVITY) & pl.col("worth").is_null().all().over("event")
    spans = spans.filter(~pl.col("own_id").is_in(list(shown_already)), (pl.col("worth") > 0).fill_null(is_grave))
    rows = _distinct(_ranked(view, spans), view.policy.outliers)
    # The whole message when it is short, since a span out of its context can mislead.
    whole = frames.event_texts(view.tx, (row["event"] for row in rows), _QUOTED_WHOLE_UP_TO)
    texts = frames.span_texts(view.tx, map(_key, rows))
    return [_item(row, whole.get(row["event"], texts[_key(row)])) for row in rows]


def shortlist(view: View, of_all: int, of_the_recent: int) -> list[SpanKey]:
    """For a model to appraise, one span of each. It is generous, since a model may see harm that we did not."""
    spans = _weighed(view).filter(pl.col("gravity") >= _LEAST_GRAVITY_TO_ASK).with_columns(worth=None)
    ranked = list(_ranked(view, spans))
    dated = [each for each in ranked if each["said"]]
    since = start_of_recent(view.shown["said"]) if dated else None
    rows = (*_distinct([each for each in dated if each["said"] >= since], of_the_recent), *_distinct(ranked, of_all))
    return list({row["event"]: _key(row) for row in rows}.values())


def _weighed(view: View) -> pl.DataFrame:
    """One line of a long tirade weighs less than a message that makes one point."""
    spans = view.spans.with_columns(weight=pl.col("gravity") / pl.len().over("event") ** 0.25)
    return spans.filter("shown", QUOTABLE, view.spans["event"].n_unique() >= _FEWEST_MESSAGES)


def _ranked(view: View, spans: pl.DataFrame) -> Iterator[dict[str, Any]]:
    """Those that are novel enough, each with its `vector`.

    Among a few of the others a span can only seem more novel, so it meets them all only when it could be next.
    """
    if spans.is_empty():
        return
    misfit = pl.when(pl.col("concept").is_null()).then(1).otherwise(1 - pl.col("score").fill_null(0))
    first = pl.col("worth").is_not_null(), pl.col("weight") * misfit
    spans = spans.sort(*first, descending=True, maintain_order=True).head(_MOST_COMPARED).with_row_index("at")
    own = view.vectors(spans["row"])
    # By message, since a message's vectors are read together.
    is_sampled = pl.col("event").rank("dense") % (len(view.spans) // _MOST_COMPARED_WITH + 1) == 0
    sample = view.spans.select("row", "event").filter(is_sampled)
    others, events = view.vectors(sample["row"]), sample["event"].to_numpy()
    step = len(sample) // _MOST_AT_FIRST + 1
    compared: list[tuple[float, float, int, dict[str, Any]]] = []
    for some in _novel(spans, own, others[::step].copy(), events[::step]).iter_slices(_AT_ONCE):
        while compared and compared[0][:2] < (-some["rank"][0], -some["merit"][0]):
            yield heapq.heappop(compared)[-1]
        for row in _novel(some, own[some["at"]], others, events).to_dicts():
            heapq.heappush(compared, (-row["rank"], -row["merit"], row["row"], row | {"vector": own[row["at"]]}))
    yield from (each[-1] for each in sorted(compared))


def _distinct(rows: Iterable[dict[str, Any]], count: int) -> list[dict[str, Any]]:
    chosen: list[dict[str, Any]] = []
    for row in rows:
        if len(chosen) >= count:
            break
        if not any(it["voice"] == row["voice"] or it["vector"] @ row["vector"] > _SAME_REPORT for it in chosen):
            chosen.append(row)
    return chosen


def _key(row: dict[str, Any]) -> SpanKey:
    return SpanKey(row["event"], row["position"])


def _novel(spans: pl.DataFrame, vectors: Vectors, others: Vectors, events: np.ndarray) -> pl.DataFrame:
    """Those that are far enough from their nearest neighbours in other messages, the best first."""
    similarity = vectors @ others.T
    similarity[spans["event"].to_numpy()[:, None] == events] = 0
    novelty = 1 - np.take_along_axis(similarity, highest(similarity, _NEIGHBOURS), axis=1).mean(axis=1)
    merit = np.minimum(novelty, _MOST_NOVELTY) ** 2 * spans["weight"].to_numpy()
    spans = spans.with_columns(merit=merit, rank=pl.col("worth").fill_null(_WORTH_UNTIL_APPRAISED))
    return spans.filter(novelty >= _LEAST_NOVELTY).sort("rank", "merit", descending=True, maintain_order=True)


def _item(row: dict[str, Any], text: str) -> DigestException:
    return DigestException(
        kind="outlier",
        ref=event_ref(row["event"]),
        title=text,
        why="One unverified message that few or none resemble."
        + (f" It speaks of {_HARMS[row['harm']]}." if row["harm"] else "")
        + " A model ranked it." * bool(row["worth"]),
        alert=False,
        events=(row["own_id"],),
        refs=(event_ref(row["event"]),),
        quotes=(quote(row, text),),
    )
