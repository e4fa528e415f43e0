"""A selection's messages, counted by the database: over time, by concept and by theme."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from rifflebox.ledger.queries.evidence import PLACED_SPANS
from rifflebox.ledger.queries.selection import among, query, selected
from rifflebox.ledger.tables import events, filings, placements
from rifflebox.ledger.themes import FILED_AS, LEAST_FIT
from rifflebox.ledger.transaction import Query, Row, Transaction, same
from rifflebox.ledger.versions import with_status
from rifflebox.schemas.selection import Selection

_TOTALS = (
    sa.func.count().label("messages"),
    sa.func.count(events.c.rating).label("rated"),
    sa.func.coalesce(sa.func.sum(events.c.rating), 0).label("stars"),
)


class Tally(NamedTuple):
    """Those with no time are in `messages` alone."""

    messages: int = 0
    earlier: int = 0
    later: int = 0


class Topics(NamedTuple):
    concepts: dict[int, Tally]
    themes: dict[int, Tally]
    other: dict[int, Tally]
    """Of each theme, those in none of its concepts."""


def totals(tx: Transaction, selection: Selection) -> Row:
    """Its `messages`, how many are `rated`, and the sum of their `stars`."""
    return tx.rows(query(tx, selection, *_TOTALS))[0]


def over_time(tx: Transaction, selection: Selection, *, hourly: bool) -> Sequence[Row]:
    """As `totals`, for each day or hour. Its `start` is in ISO 8601 and UTC, or None for those with no time."""
    is_text = tx.connection.dialect.name == "sqlite"
    said = "events.said" if is_text else "to_char(events.said AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24')"
    start = sa.literal_column(f"substr({said}, 1, {13 if hourly else 10})", sa.Text)
    return tx.rows(query(tx, selection, start.label("start"), *_TOTALS).group_by(start))


def by_concept(tx: Transaction, selection: Selection) -> dict[int, int]:
    placed = sa.select(placements.c.concept_id, sa.func.count(placements.c.event_id.distinct()))
    placed = placed.where(tx.in_force(placements), placements.c.concept_id.is_not(None))
    # The sum keeps SQLite from looking up every message under every concept.
    placed = placed.where(among(tx, selection, placements.c.event_id + 0))
    return {row[0]: row[1] for row in tx.rows(placed.group_by(placements.c.concept_id))}


def by_topic(tx: Transaction, selection: Selection, cut: datetime | None = None) -> Topics:
    """In one reading, with each count parted at `cut`."""
    filed = same(placements, filings) & (filings.c.concept_id == FILED_AS) & tx.in_force(filings)
    joined = PLACED_SPANS.outerjoin(filings, filed).join(with_status(tx), same(placements, events, "event_id=id"))
    is_later = sa.cast(events.c.said >= cut if cut else sa.null(), sa.Integer).label("later")
    members = sa.select(*placements.c["event_id", "concept_id"], filings.c.theme_id, is_later).select_from(joined)
    # This is always true. With it SQLite goes through the messages in their order, and not from concept to concept.
    members = members.where(tx.in_force(placements), placements.c.event_id > 0)
    may_be_filed = placements.c.concept_id.is_not(None) | (placements.c.score >= min(LEAST_FIT.values()))
    placed = members.where(may_be_filed, selected(tx, selection)).cte("placed")
    groups: list[Query] = []
    for at, key in enumerate(placed.c["concept_id", "theme_id"]):
        is_other = sa.cast(sa.func.count(placed.c.concept_id) == 0, sa.Integer).label("other")
        each = sa.select(key.label("key"), placed.c.later, is_other).where(key.is_not(None))
        once = each.group_by(key, placed.c.event_id, placed.c.later).subquery()
        groups.append(sa.select(sa.literal_column(str(at)), *once.c, sa.func.count()).group_by(*once.c))
    found = Topics({}, {}, {})
    for at, key, later, other, count in tx.rows(sa.union_all(*groups)):
        for counts in (found[at], *[found.other] * other):
            was = counts.get(key, Tally())
            counts[key] = Tally(
                was.messages + count, was.earlier + count * (later == 0), was.later + count * (later == 1)
            )
    return found
