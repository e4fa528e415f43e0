"""What the look for incidents reads: the messages that have come and gone, and a bounded sample of those around."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

import sqlalchemy as sa

from rifflebox.ledger.incidents import VERSION
from rifflebox.ledger.queries.evidence import OF_THE_MODEL
from rifflebox.ledger.queries.selection import COUNTS
from rifflebox.ledger.tables import events, spans, statuses, vectors
from rifflebox.ledger.transaction import Query, Row, Transaction, same
from rifflebox.ledger.versions import with_status
from rifflebox.schemas.vocabulary import Status, Substance

_STANDING = (Status.ATTACHED, Status.RESIDUAL)
# Knuth's multiplicative hash, so that a sample does not follow the order of arrival.
_SHUFFLED = events.c.id * sa.literal(2_654_435_761, sa.BigInteger) % sa.literal(2**32, sa.BigInteger)


def arrivals(tx: Transaction, after: int, limit: int | None = None) -> Sequence[Row]:
    """The `id` and time `said` of each dated message that counts, and did not at that commit."""
    query = sa.select(*events.c["id", "said"]).join_from(statuses, events, same(statuses, events, "event_id=id"))
    query = query.where(tx.owns_most_of(statuses), statuses.c.opened > after, statuses.c.closed.is_(None), COUNTS)
    then = statuses.alias()
    stood = sa.exists().where(_of_the_same(then), then.c.opened <= after, then.c.closed > after)
    return tx.rows(query.where(events.c.said.is_not(None), ~stood).limit(limit))


def departures(tx: Transaction, after: int, limit: int | None = None) -> Sequence[Row]:
    """The same of each message that stood at that commit, and no longer does."""
    query = sa.select(*events.c["id", "said"]).join_from(statuses, events, same(statuses, events, "event_id=id"))
    query = query.where(tx.owns_most_of(statuses), statuses.c.status.in_(_STANDING))
    now = statuses.alias()
    stands = sa.exists().where(_of_the_same(now), now.c.closed.is_(None))
    query = query.where(statuses.c.closed > after, statuses.c.opened <= after, ~stands)
    return tx.rows(query.limit(limit))


def following(tx: Transaction, since: datetime, count: int) -> Sequence[Row]:
    """The `id` and time `said` of the first from then on."""
    return tx.rows(_dated(tx).where(events.c.said >= since).order_by(events.c.said, events.c.id).limit(count))


def preceding(tx: Transaction, until: datetime, count: int) -> Sequence[Row]:
    """The same of the last before then, the latest first."""
    latest = _dated(tx).where(events.c.said < until).order_by(events.c.said.desc(), events.c.id.desc())
    return tx.rows(latest.limit(count))


def sampled(tx: Transaction, since: datetime, until: datetime, count: int) -> list[int]:
    """Ids from that range, whether or not they count."""
    query = sa.select(events.c.id).where(tx.owns_most_of(events), events.c.said >= since, events.c.said < until)
    return [row[0] for row in tx.rows(query.order_by(_SHUFFLED).limit(count))]


def spans_of(tx: Transaction, event_ids: Iterable[int]) -> list[Row]:
    """Of those that count, a row for each span with a topic. A message with none has one row, with no `vector`."""
    return tx.rows_among(_spans(tx).where(tx.owns(events), events.c.said.is_not(None)), events.c.id, event_ids)


def spans_between(tx: Transaction, since: datetime, until: datetime) -> Iterator[Sequence[Row]]:
    query = _spans(tx).where(tx.owns_most_of(events), events.c.said >= since, events.c.said < until)
    return tx.pages(query.where(vectors.c.vector.is_not(None)), 5_000)


def _of_the_same(other: sa.FromClause) -> sa.ColumnElement[bool]:
    """Another status of the same event, under which it stands."""
    return sa.and_(
        other.c.scope == statuses.c.scope, other.c.event_id == statuses.c.event_id, other.c.status.in_(_STANDING)
    )


def _dated(tx: Transaction) -> sa.Select[int, datetime]:
    return sa.select(events.c.id, events.c.said).select_from(with_status(tx)).where(tx.owns_most_of(events), COUNTS)


def _spans(tx: Transaction) -> Query:
    has_topic = same(events, spans, "id=event_id") & (spans.c.substance == Substance.TOPIC) & spans.c.replaced.is_(None)
    joined = with_status(tx).outerjoin(spans, has_topic)
    joined = joined.outerjoin(vectors, same(spans, vectors, "event_id", "position") & OF_THE_MODEL)
    own = (*spans.c["kind", "stance", "main", "position"], vectors.c.vector)
    return sa.select(*events.c["id", "said", "voice"], VERSION.label("version"), *own).select_from(joined).where(COUNTS)
