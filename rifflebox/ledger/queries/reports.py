"""When messages were said and on which version, and which of them report a concept or an incident."""

import polars as pl
import sqlalchemy as sa

from rifflebox.ledger.incidents import VERSION
from rifflebox.ledger.queries.selection import query
from rifflebox.ledger.tables import events
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.selection import Saying, Selection
from rifflebox.schemas.vocabulary import Correction

_COLUMNS = {"event": pl.Int64(), "said": pl.Datetime("us", "UTC"), "voice": pl.String(), "version": pl.String()}


def latest(tx: Transaction, selection: Selection, most: int) -> pl.DataFrame:
    """Of its messages that have a time. They come in the order in which they were said."""
    dated = query(tx, selection, *events.c["id", "said", "voice"], VERSION).where(events.c.said.is_not(None))
    rows = tx.rows(dated.order_by(events.c.said.desc(), events.c.id.desc()).limit(most))
    return pl.DataFrame(dict(zip(_COLUMNS, zip(*rows, strict=True), strict=False)) or None, _COLUMNS).reverse()


def reporting(tx: Transaction, selection: Selection) -> set[int]:
    """Its messages, without those that say that the matter is fixed, or say the opposite of its concept."""
    is_a_report = sa.func.coalesce(events.c.correction, "") != Correction.FIXED
    found = {row.id for row in tx.rows(query(tx, selection, events.c.id).where(is_a_report))}
    if selection.concepts:
        found -= {row.id for row in tx.rows(query(tx, selection.but(saying=Saying.OTHERWISE), events.c.id))}
    return found
