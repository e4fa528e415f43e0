"""The full-text index: FTS5 on SQLite, and a GIN index on PostgreSQL.

Both are given our own terms, so they find the same messages. They only say which messages have every term; a phrase's
order is then checked in the row.
"""

from collections.abc import Collection, Mapping

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import TSQUERY

from rifflebox.ledger.tables import event_terms, events
from rifflebox.ledger.transaction import Transaction, same
from rifflebox.ledger.versions import VERDICT, with_status
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.vocabulary import Verdict
from rifflebox.text.words import alternatives, index_terms

Where = sa.ColumnElement[bool]
_ALTERNATIVES = 50  # each is a query of its own


def add(tx: Transaction, texts: Mapping[int, str]) -> None:
    tx.insert(event_terms, ({"event_id": key, "terms": spelt(text)} for key, text in texts.items()))


def remove(tx: Transaction, event_ids: Collection[int]) -> None:
    """On SQLite it reads the whole table, and the terms stay in the file until the store is purged."""
    tx.delete_among(event_terms.c.event_id, event_ids)


def spelt(text: str) -> str:
    return f" {' '.join(index_terms(text))} "


def says(tx: Transaction, phrase: str) -> Where:
    """For a query on events. Whole words in this order, in any case, with or without their accents and endings.

    "a OR b" is met by either.
    """
    if len(phrases := alternatives(phrase)) > _ALTERNATIVES:
        raise InputError(f"Join at most {_ALTERNATIVES} phrases with OR.")
    indexed = [_in_order(tx, each) for each in phrases if index_terms(each)]
    symbols = [events.c.text.contains(each, autoescape=True) for each in phrases if not index_terms(each)]
    return sa.or_(*([events.c.id.in_(sa.union_all(*indexed))] if indexed else []), *symbols)


def latest_with(tx: Transaction, terms: Collection[str], among: Where, count: int) -> list[int]:
    """The latest events that have all these terms and meet a condition on `with_status`."""
    meets = sa.exists().select_from(with_status(tx)).where(same(events, event_terms, "id=event_id"), among)
    query = sa.select(event_terms.c.event_id).where(_has(tx, terms), meets.correlate(event_terms))
    # FTS5 gives its rows in the order of their writing, and so can stop at the limit.
    order = sa.literal_column("event_terms.rowid") if _is_sqlite(tx) else event_terms.c.event_id
    return [row[0] for row in tx.rows(query.order_by(order.desc()).limit(count))]


def has_voices(tx: Transaction, word: str, count: int) -> bool:
    """Whether that many voices have used a word, in messages that passed screening."""
    found = latest_with(tx, index_terms(word), VERDICT == Verdict.PASS, 10 * count) if index_terms(word) else []
    return (
        len({row[0] for row in tx.rows_among(sa.select(events.c.voice).where(tx.owns(events)), events.c.id, found)})
        >= count
    )


def _in_order(tx: Transaction, phrase: str) -> sa.Select[int]:
    in_order = event_terms.c.terms.contains(spelt(phrase), autoescape=True)
    return sa.select(event_terms.c.event_id).where(_has(tx, index_terms(phrase)), in_order).correlate(None)


def _has(tx: Transaction, terms: Collection[str]) -> Where:
    """No term holds a quote, a backslash or a space."""
    if _is_sqlite(tx):
        found = sa.literal_column("event_terms").match(" ".join(f'"{each}"' for each in sorted({*terms})))
    else:
        wanted = sa.cast(sa.literal(" & ".join(f"'{each}'" for each in sorted({*terms})), sa.Text), TSQUERY)
        found = sa.literal_column("event_terms.terms::tsvector").bool_op("@@")(wanted)
    return tx.owns(event_terms) & found


def _is_sqlite(tx: Transaction) -> bool:
    return tx.connection.dialect.name == "sqlite"
