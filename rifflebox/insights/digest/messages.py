"""The digests and alerts that are published."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from rifflebox.insights.digest.acknowledged import quieted
from rifflebox.insights.incidents import incident_items
from rifflebox.insights.view import View
from rifflebox.insights.work.regressions import regressed, regression_item
from rifflebox.ledger import assignments, incidents, published
from rifflebox.ledger.commits import Head
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import commit_ref, incident_ref
from rifflebox.schemas.digest import Digest, DigestException, DigestTheme
from rifflebox.schemas.incidents import Course
from rifflebox.schemas.messages import AlertMessage, DigestMessage, message_id
from rifflebox.schemas.policy import DigestPolicy
from rifflebox.schemas.selection import Selection

# A nightly export that gives only dates brings yesterday's messages up to two days late.
_NOW = timedelta(days=2)
# With these, a message stays well inside Kafka's default limit of 1 MB.
_EVENTS_OF_AN_ALERT = 200
_EXCEPTIONS, _EVENTS_OF_AN_EXCEPTION = 50, 10
_THEMES, _CONCEPTS = 40, 10
_QUOTES = 3


def digest_message(digest: Digest, commit_hash: str, now: datetime) -> DigestMessage:
    short = {
        "exceptions": tuple(_cut(each, _EVENTS_OF_AN_EXCEPTION) for each in digest.exceptions[:_EXCEPTIONS]),
        "quiet": tuple(_cut(each, 0) for each in digest.quiet[:_EXCEPTIONS]),
        "themes": _first(digest.themes, _THEMES),
        "concepts": digest.concepts[:_THEMES],
        "boilerplate": digest.boilerplate[:_CONCEPTS],
    }
    return DigestMessage(
        id=message_id("digest", commit_hash), scope=digest.scope, time=now, digest=digest.model_copy(update=short)
    )


def new_alerts(tx: Transaction, policy: DigestPolicy, head: Head, now: datetime) -> Iterator[AlertMessage]:
    """Those not yet told of: fixes that were reopened, and steep incidents with messages from about `now`."""
    policy = policy.model_copy(update={"baseline_days": 0})
    for ref, item in (_risen(tx, policy, now) | _reopened(tx, policy)).items():
        yield AlertMessage(
            id=message_id("alert", head.hash, ref),
            scope=tx.scope,
            time=now,
            commit=commit_ref(head.number),
            alert=_cut(item, _EVENTS_OF_AN_ALERT),
        )


def _risen(tx: Transaction, policy: DigestPolicy, now: datetime) -> dict[str, DigestException]:
    rows = [row for row in incidents.rows(tx, now - _NOW) if row.alerted and row.course != Course.WITHDRAWN]
    members, found = incidents.members(tx, (row.id for row in rows)), dict[str, DigestException]()
    for row in rows:
        is_current = any(each.said >= now - _NOW for each in members[row.id])
        if is_current and incident_ref(row.id) not in published.alerted_since(tx, row.onset):
            view = View.load(tx, policy, Selection(since=row.onset))
            found |= {item.ref: item for item in quieted(view, incident_items(view, row.id)) if item.alert}
    return found


def _reopened(tx: Transaction, policy: DigestPolicy) -> dict[str, DigestException]:
    found: dict[str, DigestException] = {}
    for ref, row in regressed(tx).items():
        reopenings = [it.commit.number for it in assignments.steps(tx, [ref]) if it.commit.cause == assignments.REOPEN]
        if reopenings and ref not in published.alerted_from(tx, reopenings[-1]):
            view = View.load(tx, policy, Selection(since=row.regressed))
            found |= {item.ref: item for item in quieted(view, list(regression_item(view, ref, row))) if item.alert}
    return found


def _cut(item: DigestException, events: int) -> DigestException:
    return item.model_copy(
        update={
            "events": item.events[:events],
            "refs": item.refs[:events],
            "concepts": item.concepts[:_CONCEPTS],
            "quotes": item.quotes[:_QUOTES],
        }
    )


def _first(themes: Sequence[DigestTheme], count: int) -> tuple[DigestTheme, ...]:
    return tuple(theme.model_copy(update={"concepts": theme.concepts[:_CONCEPTS]}) for theme in themes[:count])
