"""Keeping the gauges that are read from the ledger and the broker."""

from collections.abc import Sequence
from datetime import datetime

from rifflebox import metrics
from rifflebox.clock import Clock
from rifflebox.ledger import overview
from rifflebox.ledger.ledger import Ledger
from rifflebox.schemas.errors import DeliveryError
from rifflebox.sinks.kafka.admin import Admin
from rifflebox.streams.routes import Route
from rifflebox.streams.worker.duties import Duty, Job
from rifflebox.streams.worker.relaying import Relaying


def watching_the_store(ledger: Ledger, routes: Sequence[Route], relays: Sequence[Relaying], clock: Clock) -> Duty:
    scopes, started = {route.scope for route in routes}, clock()

    def age(since: datetime | None) -> float:
        return max(0, (clock() - since).total_seconds()) if since else 0

    def look() -> dict[str, Job]:
        with ledger.read_across() as tx:
            backlogs, heard = overview.backlogs(tx, scopes), overview.last_heard(tx, scopes)
        for scope, backlog in backlogs.items():
            metrics.PENDING.labels(scope).set(backlog.events)
            metrics.PENDING_SECONDS.labels(scope).set(age(backlog.oldest))
        for route in routes:
            metrics.SILENCE.labels(route.scope, route.source).set(age(heard.get((route.scope, route.source), started)))
        for lag in (lag for each in relays for lag in each.lags()):
            metrics.RELAY_LAG.labels(lag.scope, lag.cursor).set(lag.unread)
            metrics.RELAY_LAG_SECONDS.labels(lag.scope, lag.cursor).set(age(lag.oldest_unread))
        return {}

    return Duty("store", look, every_seconds=2)


def watching_the_broker(admin: Admin, group: str, routes: Sequence[Route]) -> Duty:
    def look() -> dict[str, Job]:
        try:
            lags = admin.lag(group, [route.topic for route in routes])
        except DeliveryError:
            metrics.LAG.clear()  # unknown, and not what it last was
            raise
        for (topic, partition), records in lags.items():
            metrics.LAG.labels(topic, partition).set(records)
        return {}

    return Duty("broker", look, every_seconds=5)
