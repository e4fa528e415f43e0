"""Event versions with their status and verdict: choosing them, reading them and judging them again."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa

from rifflebox.ledger.rows import EDIT_ROLLED_BACK, SUPERSEDED, Judgement, Standing, Version
from rifflebox.ledger.tables import events, inbox, statuses, verdicts
from rifflebox.ledger.transaction import Row, Transaction, built_once, same
from rifflebox.schemas.records import Finding
from rifflebox.schemas.vocabulary import Reason, Review, Status, Tier, Verdict

_OTHER = events.alias("other")
_IS_SAME_MESSAGE = sa.and_(*(events.c[name] == _OTHER.c[name] for name in ("scope", "source", "sender_id", "ordinal")))
_COPIED = [name for name in Version._fields if name not in ("tier", "time", "status", "judgement")]
VERDICT = sa.func.coalesce(verdicts.c.verdict, events.c.verdict).label("verdict")
JUDGEMENT = (
    VERDICT,
    sa.func.coalesce(verdicts.c.risk, events.c.risk).label("risk"),
    sa.func.coalesce(verdicts.c.findings, events.c.findings).label("findings"),
    *verdicts.c["review", "campaign"],
)


@dataclass(frozen=True)
class Criteria:
    """The versions that meet every condition which is given."""

    source: str | None = None
    authors: Sequence[str] = ()
    received_since: datetime | None = None
    said_since: datetime | None = None
    commits: tuple[int, int] | None = None
    """First consolidated by one of these, both ends included."""


def with_verdict(tx: Transaction, joined: sa.FromClause) -> sa.Join:
    return joined.outerjoin(verdicts, same(events, verdicts, "id=event_id") & tx.in_force(verdicts))


def with_status(tx: Transaction) -> sa.Join:
    return with_verdict(tx, events.outerjoin(statuses, same(events, statuses, "id=event_id") & tx.in_force(statuses)))


def is_current(tx: Transaction) -> sa.ColumnElement[bool]:
    """For a query `with_status`. As of an earlier commit, the versions that had been consolidated by then."""
    if tx.known_at is None:
        return events.c.replaced_by.is_(None) & tx.was_said(events)
    was_not_replaced = sa.func.coalesce(statuses.c.detail, "").not_in((SUPERSEDED, EDIT_ROLLED_BACK))
    return statuses.c.status.is_not(None) & was_not_replaced & tx.was_said(events)


def was_known(tx: Transaction) -> sa.ColumnElement[bool]:
    """Events that had been consolidated by the commit that a reader asked about, whatever became of them."""
    if tx.horizon is None:
        return sa.true()
    had = statuses.alias("had")
    return sa.exists().where(had.c.scope == events.c.scope, had.c.event_id == events.c.id, had.c.opened <= tx.horizon)


def successors_then(tx: Transaction, event_ids: Iterable[int]) -> dict[int, int]:
    """For those that had been replaced by the commit that is asked about, their message's version at the time."""
    # Few messages have two versions, and asking which is far quicker than the query below.
    edited = [own for own, other in _pairs(tx, event_ids) if own != other]
    query = sa.select(_OTHER.c.id, events.c.id).select_from(with_status(tx).join(_OTHER, _IS_SAME_MESSAGE))
    query = query.where(tx.owns(events), is_current(replace(tx, valid_at=None)), _OTHER.c.id != events.c.id)
    return {row[0]: row[1] for row in tx.rows_among(query.order_by(events.c.id), _OTHER.c.id, edited)}


def judgement_in(row: Row) -> Judgement:
    findings = tuple(Finding(**each) for each in row.findings)
    return Judgement(Verdict(row.verdict), row.risk, findings, row.review and Review(row.review), row.campaign)


def matching(tx: Transaction, criteria: Criteria) -> list[int]:
    query = sa.select(events.c.id).where(tx.owns(events)).order_by(events.c.id)
    if criteria.source is not None:
        query = query.where(events.c.source == criteria.source)
    if criteria.authors:
        query = query.where(events.c.author.in_(criteria.authors))
    if criteria.received_since:
        query = query.where(events.c.received >= criteria.received_since)
    if criteria.said_since:
        query = query.where(events.c.said >= criteria.said_since)
    if criteria.commits:
        first = sa.select(sa.func.min(statuses.c.opened)).where(same(statuses, events, "event_id=id"))
        query = query.where(first.scalar_subquery().between(*criteria.commits))
    return [row.id for row in tx.rows(query)]


def among(tx: Transaction, event_ids: Iterable[int]) -> list[Version]:
    return list(map(_version, tx.rows_among(_query(tx), events.c.id, event_ids)))


def after(tx: Transaction, event_id: int, count: int) -> list[Version]:
    return list(map(_version, tx.rows(_query(tx).where(events.c.id > event_id).limit(count))))


def every(tx: Transaction) -> Iterator[Version]:
    for page in tx.pages(_query(tx)):
        yield from map(_version, page)


def reviewed(tx: Transaction) -> list[Version]:
    return list(map(_version, tx.rows(_query(tx).where(verdicts.c.review.is_not(None)))))


def with_other_versions(tx: Transaction, event_ids: Iterable[int]) -> set[int]:
    return {other for _, other in _pairs(tx, event_ids)}


def _pairs(tx: Transaction, event_ids: Iterable[int]) -> list[Row]:
    """Each of these with every version of its message, itself included."""
    query = sa.select(events.c.id, _OTHER.c.id).join_from(events, _OTHER, _IS_SAME_MESSAGE).where(tx.owns(events))
    return tx.rows_among(query, events.c.id, event_ids)


def first_received(tx: Transaction, event_ids: Iterable[int]) -> datetime | None:
    query = sa.select(sa.func.min(events.c.received)).where(tx.owns(events))
    return min((row[0] for row in tx.rows_among(query, events.c.id, event_ids)), default=None)


def last_standings(tx: Transaction, event_ids: Iterable[int]) -> dict[int, tuple[Standing, int | None]]:
    """The latest status of each that has ever had one, and the commit that ended it, if any has."""
    query = sa.select(statuses).where(tx.owns(statuses)).order_by(statuses.c.opened)
    query = query if tx.horizon is None else query.where(statuses.c.opened <= tx.horizon)
    return {
        row.event_id: (Standing(Status(row.status), row.reason and Reason(row.reason), row.detail), row.closed)
        for row in tx.rows_among(query, statuses.c.event_id, event_ids)
    }


def still_retracted_by(tx: Transaction, commit: int) -> list[int]:
    query = sa.select(statuses.c.event_id).where(tx.in_force(statuses), statuses.c.opened == commit)
    return [row.event_id for row in tx.rows(query.where(statuses.c.status == Status.RETRACTED))]


def judge(tx: Transaction, commit: int, judgements: Mapping[int, Judgement]) -> None:
    tx.close(verdicts, commit, ({"event_id": key} for key in judgements))
    tx.insert(
        verdicts,
        (
            each._asdict() | {"event_id": key, "opened": commit, "findings": [f.model_dump() for f in each.findings]}
            for key, each in judgements.items()
        ),
    )


def reinstate(tx: Transaction, successors: Mapping[int, int]) -> None:
    links = [link for old, new in successors.items() for link in ({"key": old, "by": new}, {"key": new, "by": None})]
    if links:
        update = events.update().where(tx.owns(events), events.c.id == sa.bindparam("key"))
        tx.connection.execute(update.values(replaced_by=sa.bindparam("by")), links)


@built_once
def _query(tx: Transaction) -> sa.Select[*tuple[object, ...]]:
    own = events.c[
        "id", "source", "sender_id", "author", "voice", "tier", "said", "received", "replaces", "replaced_by"
    ]
    query = sa.select(
        *own, *events.c["text", "subject", "segments", "notes"], *statuses.c["status", "detail"], *JUDGEMENT
    )
    joined = with_status(tx).outerjoin(inbox, same(events, inbox, "id=event_id"))
    query = query.add_columns(inbox.c.event_id.label("waits")).select_from(joined)
    return query.where(tx.owns(events)).order_by(events.c.id)


def _version(row: Row) -> Version:
    own = row._asdict()  # a row's attributes are slow to look up
    status = own["status"]
    return Version(
        **{name: own[name] for name in _COPIED},
        tier=Tier(own["tier"]),
        time=own["said"] or own["received"],
        status=Status(status) if status else Status.PENDING if own["waits"] else None,
        judgement=judgement_in(row),
    )
