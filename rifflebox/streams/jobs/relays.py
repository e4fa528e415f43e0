"""The jobs that send the logs on: to the topics, and to each webhook."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from rifflebox import metrics
from rifflebox.insights.routing import unknown_themes
from rifflebox.ledger import cursors
from rifflebox.ledger.cursors import Log
from rifflebox.ledger.queries import overview
from rifflebox.logs import log
from rifflebox.schemas.messages import Notification
from rifflebox.schemas.policy import WebhookPolicy
from rifflebox.sinks import deliveries
from rifflebox.sinks.relay import Relay, Sink
from rifflebox.sinks.webhooks import TIMEOUT_SECONDS, Webhook
from rifflebox.streams.health import Health
from rifflebox.streams.jobs.context import Context
from rifflebox.streams.scheduler import Step

THEMES_EVERY_SECONDS = 60


class Relays:
    """Only where a sink has a cursor."""

    def __init__(self, context: Context, health: Health, topics: Sequence[Sink[Any]]) -> None:
        self._context, self._ledger, self._health = context, context.ledger, health
        self._logs = {sink.name: sink.log for sink in topics}
        self._topics = {sink.name: Relay(context.ledger, sink, context.clock) for sink in topics}
        for scope in context.policies() if topics else ():
            with self._ledger.write(scope) as tx:
                for sink in topics:
                    cursors.create(tx, sink.name, context.clock())

    def webhooks(self) -> list[str]:
        return sorted({name for scope, each in self._context.policies().items() for name in each.webhooks_in(scope)})

    def lags(self) -> list[overview.Lag]:
        return self._lags(self._logs | {cursors.OF_A_WEBHOOK + name: Log.INSIGHTS for name in self.webhooks()})

    def due_for_topics(self) -> dict[str, Step]:
        return {
            f"{lag.scope} to {lag.cursor}": partial(_send_page, self._topics[lag.cursor], lag)
            for lag in self._lags(self._logs)
            if lag.unread > 0 or lag.scope in self._topics[lag.cursor].in_doubt
        }

    def due_for_webhook(self, name: str) -> dict[str, Step]:
        metrics.DROPPED.labels(name)
        settings = {scope: each.webhooks_in(scope).get(name) for scope, each in self._context.policies().items()}
        return {
            f"in {lag.scope}": partial(self._post, name, own, lag)
            for lag in self._lags({cursors.OF_A_WEBHOOK + name: Log.INSIGHTS})
            if lag.unread > 0 and (own := settings.get(lag.scope))
        }

    def check_themes(self) -> None:
        policies = self._context.policies().items()
        named = {name: it for scope, each in policies for name, it in each.webhooks_in(scope).items()}
        for name, settings in named.items():
            fault = " ".join(unknown_themes(self._ledger, name, settings))
            self._health.report(f"themes {name}", fault, vital=False, for_seconds=2 * THEMES_EVERY_SECONDS)

    def _lags(self, logs: dict[str, Log]) -> list[overview.Lag]:
        scopes = self._context.policies()
        with self._ledger.read_across() as tx:
            return [
                lag
                for each in Log
                if (names := [name for name, its_log in logs.items() if its_log == each])
                for lag in overview.lags(tx, scopes, each, names)
            ]

    def _post(self, name: str, settings: WebhookPolicy, lag: overview.Lag) -> bool:
        clock, patience = self._context.clock, math.inf if self._context.is_hosted else TIMEOUT_SECONDS
        webhook, dropped = Webhook(name, settings, clock, self._context.console), partial(self._dropped, name)
        sink = deliveries.Deliveries(self._ledger, webhook, clock, dropped, patience).sink
        try:
            return _send_page(Relay(self._ledger, sink, clock), lag)
        except deliveries.UnroutedError:
            return False

    def _dropped(self, name: str, message: Notification, why: str) -> None:
        metrics.DROPPED.labels(name).inc()
        what = "a digest" if message.type == "digest" else f"an {message.type}"
        if self._context.is_hosted:
            fields = {"webhook": name, "scope": message.scope, message.type: message.id, "cause": why}
            log(f"{what.capitalize()} was dropped.", "error", error=None, **fields)
        shown = deliveries.WORTH_SENDING_FOR.total_seconds()
        self._health.report(f"dropped {name}", f"`{name}` missed {what}: {why}.", vital=False, for_seconds=shown)


def _send_page(relay: Relay[Any], lag: overview.Lag) -> bool:
    sent = relay.relay_page(lag.scope)
    metrics.RELAYED.labels(lag.scope, lag.cursor).inc(sent or 0)
    return sent is not None
