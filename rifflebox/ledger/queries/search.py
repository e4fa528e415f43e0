"""What a search reads. It finds only in messages that count, whatever an index may still hold."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import polars as pl
import sqlalchemy as sa

from rifflebox.ledger import fulltext
from rifflebox.ledger.queries import frames, selection
from rifflebox.ledger.queries.evidence import HAS_TOPIC, OF_THE_MODEL, SPAN_TEXT
from rifflebox.ledger.queries.reads import SENDER_ID
from rifflebox.ledger.tables import events, placements, sources, spans, vectors
from rifflebox.ledger.transaction import Query, Transaction, built_once, same
from rifflebox.ledger.versions import is_current, with_status
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.schemas.vocabulary import Reason

_COLUMNS: dict[str, tuple[Any, Any]] = {
    **{name: frames.SPAN[name] for name in ("event", "position", "concept", "start", "length", "stance")},
    **{name: frames.EVENT[name] for name in ("own_id", "said", "source", "tier", "verdict", "correction")},
    "text": (SPAN_TEXT, pl.String),
    "vector": (vectors.c.vector, pl.Binary),
}


def saying(tx: Transaction, phrase: str) -> list[int]:
    return [row[0] for row in tx.rows(selection.query(tx, Selection(words=phrase), events.c.id))]


def latest(tx: Transaction, count: int, within: Selection = EVERYTHING) -> list[int]:
    query = selection.query(tx, within, events.c.id).order_by(events.c.id.desc())
    return [row[0] for row in tx.rows(query.limit(count))]


def latest_with(tx: Transaction, terms: Collection[str], count: int) -> list[int]:
    return fulltext.latest_with(tx, terms, _counts(tx), count)


def spans_of(tx: Transaction, event_ids: Iterable[int]) -> pl.DataFrame:
    """Those with a topic, and those in a language that the model cannot read, which have no `vector`."""
    return frames.gathered(_COLUMNS, [tx.rows_among(_searched(tx), events.c.id, event_ids)])


def set_aside(tx: Transaction, *reasons: Reason) -> pl.DataFrame:
    """As `spans_of`, of authorities' messages too. It reads through the whole scope."""
    query = _spans(tx).where(is_current(tx), selection.STANDS, placements.c.reason.in_(reasons))
    return frames.gathered(_COLUMNS, tx.pages(query))


def standing(tx: Transaction, own_ids: Iterable[str]) -> dict[int, str]:
    """The messages, authorities' too, that have these senders' ids."""
    wanted = set(own_ids)
    # Ids are indexed within their source, and without their "#2".
    in_a_source = tx.owns(events), events.c.source.in_(sa.select(sources.c.name).where(tx.owns(sources)))
    bare = wanted | {each.rpartition("#")[0] for each in wanted}
    named = tx.rows_among(sa.select(events.c.id).where(*in_a_source), events.c.sender_id, bare)
    query = sa.select(events.c.id, SENDER_ID).select_from(with_status(tx))
    query = query.where(tx.owns(events), is_current(tx), selection.STANDS)
    return {key: own for key, own in tx.rows_among(query, events.c.id, (key for (key,) in named)) if own in wanted}


def every_vector(tx: Transaction) -> Iterator[Sequence[tuple[int, bytes]]]:
    """Of the spans that have a topic, with their events."""
    query = _searched(tx).where(HAS_TOPIC, vectors.c.vector.is_not(None))
    for page in tx.pages(query.with_only_columns(events.c.id, vectors.c.vector), 5_000):
        yield [(row[0], row[1]) for row in page]


def _counts(tx: Transaction) -> sa.ColumnElement[bool]:
    return is_current(tx) & selection.COUNTS


@built_once
def _searched(tx: Transaction) -> Query:
    return _spans(tx).where(_counts(tx), HAS_TOPIC | (placements.c.reason == Reason.OTHER_LANGUAGE))


def _spans(tx: Transaction) -> Query:
    joined = with_status(tx).join(placements, same(events, placements, "id=event_id") & tx.in_force(placements))
    joined = joined.join(spans, same(placements, spans, "event_id", "position"))
    joined = joined.outerjoin(vectors, same(placements, vectors, "event_id", "position") & OF_THE_MODEL)
    return sa.select(*(column for column, _ in _COLUMNS.values())).select_from(joined).where(tx.owns(events))
