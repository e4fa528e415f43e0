"""What people have decided, as evidence for a change to the policy. Agents and Rifflebox's own steps are no people."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from rifflebox.ledger import versions
from rifflebox.ledger.proposals import OWN_STEPS, RESTORE, RETENTION
from rifflebox.ledger.rows import Version
from rifflebox.ledger.tables import blocks, commits, events, policies, proposals, relations, statuses, verdicts
from rifflebox.ledger.transaction import Transaction, same
from rifflebox.schemas.vocabulary import Action, Decision, Review, Rule, Status

_NO_PEOPLE = (*OWN_STEPS, RETENTION, RESTORE)


class Refusal(NamedTuple):
    """A message that a person has kept out or rolled back."""

    event_id: int
    source: str
    voice: str
    commit: int


def _commits(tx: Transaction, *causes: str) -> sa.Select[int]:
    is_theirs = commits.c.cause.in_(causes) & commits.c.actor.not_in(_NO_PEOPLE)
    return sa.select(commits.c.number).where(tx.owns(commits), is_theirs)


def reviews(tx: Transaction, review: Review, count: int) -> dict[int, int]:
    """The latest messages whose review stands, each with the commit that decided it."""
    query = sa.select(*verdicts.c["event_id", "opened"]).where(tx.in_force(verdicts), verdicts.c.review == review)
    query = query.where(verdicts.c.campaign.is_(None), verdicts.c.opened.in_(_commits(tx, "release", "confirm")))
    latest = query.order_by(verdicts.c.opened.desc(), verdicts.c.event_id.desc()).limit(count)
    return {row.event_id: row.opened for row in tx.rows(latest)}


def refusals(tx: Transaction) -> list[Refusal]:
    """Leaving out what was held only because its source was blocked."""
    found = []
    for table, cause, is_refused in (
        (verdicts, "confirm", verdicts.c.review == Review.CONFIRMED),
        (statuses, "rollback", statuses.c.status == Status.RETRACTED),
    ):
        if numbers := [row.number for row in tx.rows(_commits(tx, cause))]:
            query = sa.select(*events.c["id", "source", "voice"], table.c.opened)
            query = query.join_from(table, events, same(table, events, "event_id=id"))
            query = query.where(tx.in_force(table), is_refused, events.c.replaced_by.is_(None), events.c.text != "")
            if table is verdicts:
                query = query.where(~sa.cast(verdicts.c.findings, sa.Text).contains(f'"{Rule.BLOCKED_SOURCE}"'))
            found += [Refusal(*row) for row in tx.rows_among(query, table.c.opened, numbers)]
    return sorted({each.event_id: each for each in found}.values())


def size_of(tx: Transaction, source: str) -> tuple[int, int]:
    """Its messages that are not erased, and their voices."""
    query = sa.select(sa.func.count(), sa.func.count(events.c.voice.distinct()))
    is_its_own = (events.c.source == source) & events.c.replaced_by.is_(None) & (events.c.text != "")
    ((messages, voices),) = tx.rows(query.where(tx.owns(events), is_its_own))
    return messages, voices


def last_unblocked(tx: Transaction, source: str) -> int:
    return tx.highest(blocks.c.closed, blocks.c.source == source)


def latest(tx: Transaction, among: Sequence[Status], count: int, source: str | None = None) -> list[Version]:
    """The latest first."""
    query = sa.select(events.c.id).join_from(statuses, events, same(statuses, events, "event_id=id"))
    query = query.where(tx.in_force(statuses), statuses.c.status.in_(among))
    query = query.where(sa.true() if source is None else events.c.source == source)
    return versions.among(tx, (row.id for row in tx.rows(query.order_by(statuses.c.event_id.desc()).limit(count))))[
        ::-1
    ]


def own_proposals(tx: Transaction, action: Action, since: Callable[[], int]) -> list[int]:
    """Those in force that one person both thought of and made, after a commit that is looked up only if need be."""
    is_their_own = (proposals.c.author == proposals.c.decided_by) & proposals.c.author.not_in(_NO_PEOPLE)
    query = sa.select(*proposals.c["id", "opened"]).where(tx.in_force(proposals), is_their_own)
    rows = tx.rows(query.where(proposals.c.state == Decision.APPLIED, proposals.c.action == action))
    first = since() if rows else 0
    return sorted(row.id for row in rows if row.opened > first)


def granularity_set_by(tx: Transaction) -> int:
    """The commit since which it has had its present value."""
    value = policies.c.body["concepts"]["granularity"].as_float()
    rows = tx.rows(sa.select(value, policies.c.closed).where(tx.owns(policies)).order_by(policies.c.opened.desc()))
    return next((closed for value, closed in rows if value != rows[0][0]), 0)


def relations_made(tx: Transaction, type: str) -> tuple[int, list[int]]:
    """How many of people's relations stand, and the commits that removed the others."""
    theirs = (relations.c.type == type) & relations.c.author.is_not(None)
    if not (numbers := [row.number for row in tx.rows(_commits(tx, "unrelate"))]):
        return 0, []
    removing = sa.select(relations.c.closed).distinct().where(tx.owns(relations), theirs)
    standing = tx.scalar(sa.select(sa.func.count(relations.c.id.distinct())).where(tx.in_force(relations), theirs))
    return standing, sorted(row.closed for row in tx.rows_among(removing, relations.c.closed, numbers))
