"""The job that makes each webhook's own digest, on its days and at its time.

Its cursor's time is when the last was made, and its position is where that one's range ended, as a Unix time.
"""

from datetime import UTC, datetime, time, timedelta
from functools import partial
from typing import get_args
from zoneinfo import ZoneInfo

from rifflebox.insights.digest.build import build_digest
from rifflebox.insights.digest.messages import digest_message
from rifflebox.insights.routing import Route
from rifflebox.ledger import commits, cursors, published
from rifflebox.ledger.cursors import OF_A_SCHEDULE
from rifflebox.ledger.queries import selection
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.messages import message_id
from rifflebox.schemas.policy import Policy, WebhookPolicy, Weekday
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.sinks.payloads import payload
from rifflebox.streams.jobs.context import Context
from rifflebox.streams.scheduler import Step

_SECOND = timedelta(seconds=1)


def due_schedules(context: Context) -> dict[str, Step]:
    return {
        f"{name} in {scope}": partial(_publish, context, scope, policy, name, seen)
        for scope, policy, name, seen in context.webhook_cursors(OF_A_SCHEDULE)
        if policy.webhooks[name].digest_at and seen.time < last_due(policy.webhooks[name], context.clock())
    }


def last_due(settings: WebhookPolicy, now: datetime) -> datetime:
    """A time that the clocks skip comes an hour late, and one that they repeat comes once."""
    zone, at = ZoneInfo(settings.timezone), time.fromisoformat(settings.digest_at or "")
    week = (now.astimezone(zone).date() - timedelta(days=back) for back in range(8))
    days = (day for day in week if get_args(Weekday)[day.weekday()] in (settings.digest_days or get_args(Weekday)))
    return next(due for day in days if (due := datetime.combine(day, at, zone).astimezone(UTC)) <= now)


def _publish(context: Context, scope: str, policy: Policy, name: str, seen: cursors.Cursor) -> bool:
    ledger, settings, now = context.ledger, policy.webhooks[name], context.clock()
    with ledger.try_lock(scope, published.DIGEST) as has_lock:
        if not has_lock:
            return False
        with ledger.read(scope) as tx:
            still, head, due = cursors.read(tx, published.DIGEST), commits.head(tx), last_due(settings, now)
            covered = _range(tx, seen.position, due - last_due(settings, due - _SECOND), now)
            route = Route.of(tx, settings)
            message = digest_message(route.narrowed(build_digest(tx, policy, covered)), head.hash, now)
            own = {"id": message_id("digest", ledger.id, scope, name, due), "covers": route.covers}
        body = payload(message.model_copy(update=own)).decode()
        end = int(covered.until.timestamp()) if covered.until else seen.position
        with ledger.write(scope) as tx:
            # The first fails if evidence was taken back meanwhile, and the second if another worker came first.
            is_new = cursors.advance(tx, published.DIGEST, still, still.position, still.time)
            if is_new := is_new and cursors.advance(tx, OF_A_SCHEDULE + name, seen, end, now):
                published.add(tx, [published.NewInsight(published.only_for(name), head.number, now, (), None, body)])
    return is_new


def _range(tx: Transaction, last_end: int, period: timedelta, now: datetime) -> Selection:
    """It ends at the latest message and not by the clock, so that an export which comes a day late is in the next."""
    if not (latest := selection.now(tx)):
        return EVERYTHING
    until = min(latest, now).replace(microsecond=0) + _SECOND
    since = datetime.fromtimestamp(last_end, UTC) if last_end else until - period
    return Selection(since=since, until=until if since < until else None)
