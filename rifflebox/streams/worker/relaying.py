"""Relaying the logs to sinks."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from rifflebox import metrics
from rifflebox.clock import Clock
from rifflebox.ledger import cursors, overview
from rifflebox.ledger.cursors import Log
from rifflebox.ledger.ledger import Ledger
from rifflebox.sinks.relay import Relay, Sink
from rifflebox.streams.worker.duties import Job


class Relaying:
    def __init__(self, ledger: Ledger, scopes: Collection[str], sinks: Sequence[Sink[Any]], clock: Clock) -> None:
        self._ledger, self._scopes, self._sinks = ledger, scopes, sinks
        self._relays = {sink.name: Relay(ledger, sink, clock) for sink in sinks}
        for scope in scopes:
            with ledger.write(scope) as tx:
                for sink in sinks:
                    cursors.create(tx, sink.name, clock())

    def lags(self) -> list[overview.Lag]:
        with self._ledger.read_across() as tx:
            return [
                lag
                for log in Log
                if (names := [sink.name for sink in self._sinks if sink.log == log])
                for lag in overview.lags(tx, self._scopes, log, names)
            ]

    def due(self) -> dict[str, Job]:
        return {
            f"{lag.scope} to {lag.cursor}" if len(self._sinks) > 1 else f"in {lag.scope}": partial(
                self._one_page, lag.scope, lag.cursor
            )
            for lag in self.lags()
            if lag.unread > 0 or lag.scope in self._relays[lag.cursor].in_doubt
        }

    def _one_page(self, scope: str, sink: str) -> bool:
        sent = self._relays[sink].relay_page(scope)
        metrics.RELAYED.labels(scope, sink).inc(sent or 0)
        return sent is not None
