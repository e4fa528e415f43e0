"""The jobs that publish: when to look for rises, and when to make a digest. Their timers are cursors in the ledger."""

import time
from collections.abc import Callable, Collection, Sequence
from datetime import timedelta
from functools import partial

from rifflebox import metrics
from rifflebox.consolidation.schedule import Pace
from rifflebox.insights.digest.build import build_digest
from rifflebox.insights.digest.messages import digest_message
from rifflebox.ledger import commits, cursors, inbox, published
from rifflebox.ledger.cursors import Log
from rifflebox.ledger.published import ALERTS, DIGEST
from rifflebox.ledger.queries import overview
from rifflebox.ledger.queries.selection import time_of_latest
from rifflebox.ledger.transaction import Transaction
from rifflebox.logs import log
from rifflebox.schemas.messages import AlertMessage, DigestMessage
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.schemas.topics import INSIGHT_DAYS
from rifflebox.sinks import deliveries
from rifflebox.sinks.payloads import payload
from rifflebox.streams.jobs.context import Context
from rifflebox.streams.jobs.detection import detect
from rifflebox.streams.scheduler import Step

Publish = Callable[[str, Policy], Sequence[AlertMessage | DigestMessage] | None]
"""None if its time has not come."""

# Longer than the gap between two batches of a stream that is still flowing.
_LULL = timedelta(seconds=3)
# Until there is a lull, a host rests this many times as long as it last took, so that the batches keep up.
_REST = 4


class Reports:
    def __init__(self, context: Context) -> None:
        self._context, self._ledger, self._clock = context, context.ledger, context.clock
        self._prepared: dict[str, Policy] = {}
        self._rests_until: dict[tuple[str, str], float] = {}

    def due_looks(self) -> dict[str, Step]:
        return self._due(ALERTS, self._look)

    def due_digests(self) -> dict[str, Step]:
        return self._due(DIGEST, self._digest)

    def expire(self) -> None:
        before = self._clock() - timedelta(days=INSIGHT_DAYS)
        for scope in self._context.policies():
            with self._ledger.write(scope) as tx:
                published.expire(tx, before)
                deliveries.forget_outcomes(tx, before)

    def _due(self, timer: str, publish: Publish) -> dict[str, Step]:
        policies = self._context.policies()
        for scope, policy in policies.items():
            if self._prepared.get(scope) is not policy:
                self._prepare(scope)
                self._prepared[scope] = policy
        with self._ledger.read_across() as tx:
            changed = sorted(lag.scope for lag in overview.lags(tx, policies, Log.COMMITS, [timer]) if lag.unread > 0)
        return {scope: partial(self._publish, timer, publish, scope, policies[scope]) for scope in changed}

    def _prepare(self, scope: str) -> None:
        """Before anything is published, so that a new webhook gets it."""
        with self._ledger.write(scope) as tx:
            for timer in (ALERTS, DIGEST):
                cursors.create(tx, timer, self._clock())
            webhooks, now = (commits.stored_policy(tx) or Policy()).webhooks_in(scope), self._clock()
            deliveries.subscribe(tx, webhooks, now)
            cursors.keep_only(tx, cursors.OF_A_SCHEDULE, (name for name, it in webhooks.items() if it.digest_at), now)
            owned = (name for name, it in webhooks.items() if it.owners)
            cursors.keep_only(tx, cursors.OF_OWNERS, owned, now, commits.head(tx).number)

    def _publish(self, timer: str, publish: Publish, scope: str, policy: Policy) -> bool:
        started = time.monotonic()
        with self._ledger.try_lock(scope, timer) as has_lock:
            if not has_lock or (messages := publish(scope, policy)) is None:
                return False
        seconds = time.monotonic() - started
        self._rests_until[scope, timer] = time.monotonic() + _REST * seconds
        metrics.DIGEST_SECONDS.labels(scope).observe(seconds)
        for each in messages:
            log("An insight was recorded.", scope=scope, type=each.type, id=each.id, seconds=round(seconds, 2))
        return self._context.is_hosted  # a drain publishes once

    def _look(self, scope: str, policy: Policy) -> list[AlertMessage] | None:
        wait = 0 if self._context.pace == Pace.FLUSH else policy.worker.alerts_every_seconds
        with self._ledger.read(scope) as tx:
            if not self._has_rung(tx, ALERTS, wait):
                return None
        return detect(self._ledger, scope, policy, self._context.producer(scope, policy), self._clock)

    def _digest(self, scope: str, policy: Policy) -> list[DigestMessage] | None:
        with self._ledger.read(scope) as tx:
            if not _has_readers(tx, [name for name, each in policy.webhooks_in(scope).items() if each.digests]):
                return None
            seen, head, now = cursors.read(tx, DIGEST), commits.head(tx), self._clock()
            # A new scope, or one that a backfill has doubled, does not wait for its timer.
            has_doubled = commits.batches_up_to(tx, head.number) >= 2 * commits.batches_up_to(tx, seen.position)
            wait = 0 if has_doubled and self._is_lull(tx) else policy.worker.digest_every_seconds
            if not self._has_rung(tx, DIGEST, wait):
                return None
            message = digest_message(
                build_digest(tx, policy, Selection(since=time_of_latest(tx, EVERYTHING, policy.worker.history))),
                head.hash,
                now,
            )
        with self._ledger.write(scope) as tx:
            if not cursors.advance(tx, DIGEST, seen, head.number, now):  # evidence was taken back meanwhile
                return []
            published.add(tx, [published.NewInsight("digest", head.number, now, (), None, payload(message).decode())])
        return [message]

    def _has_rung(self, tx: Transaction, timer: str, seconds: float) -> bool:
        seen = cursors.read(tx, timer)
        is_rested = time.monotonic() >= self._rests_until.get((tx.scope, timer), 0) or self._is_lull(tx)
        is_time = not seconds or self._clock() - seen.time >= timedelta(seconds=seconds)
        return is_rested and is_time and seen.position < commits.head(tx).number and inbox.has_consolidated(tx)

    def _is_lull(self, tx: Transaction) -> bool:
        now = self._clock()
        is_still = not inbox.backlog(tx).events and now - (commits.head(tx).time or now) >= _LULL
        return is_still or self._context.pace == Pace.FLUSH


def _has_readers(tx: Transaction, webhooks: Collection[str]) -> bool:
    return bool(webhooks or cursors.starting_with(tx, cursors.OF_A_TOPIC))
