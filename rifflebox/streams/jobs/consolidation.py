"""The job that changes concepts: batches, maintenance runs, ageing and retention."""

import time
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from datetime import timedelta
from functools import partial

from rifflebox import metrics
from rifflebox.consolidation import schedule
from rifflebox.consolidation.batch.consolidator import Consolidator
from rifflebox.consolidation.index.base import ConceptIndex, catch_up
from rifflebox.consolidation.index.factory import open_index
from rifflebox.consolidation.maintenance.maintainer import Maintainer, is_unfinished
from rifflebox.consolidation.review.responder import Responder
from rifflebox.consolidation.review.retention import expire
from rifflebox.consolidation.schedule import Pace
from rifflebox.ledger import inbox, proposals, readings
from rifflebox.ledger.queries import overview, reads
from rifflebox.ledger.transaction import Transaction
from rifflebox.logs import log
from rifflebox.schemas.errors import StoreError
from rifflebox.schemas.policy import Policy
from rifflebox.streams.jobs.context import Context
from rifflebox.streams.jobs.learning import Learning
from rifflebox.streams.model import settle_model
from rifflebox.streams.scheduler import Step

# A scope with an empty inbox seldom has work, and limits of retention are in days.
_SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_RETENTION = 2, 600


class Consolidation:
    """A host holds a scope's lock for one step, so any other may do the next and `rifflebox run` can cut in."""

    def __init__(self, context: Context) -> None:
        self.batches: list[int] = []
        """The commits of a drain's batches."""
        self._context, self._ledger, self._clock = context, context.ledger, context.clock
        self._started, self._opened = context.clock(), ExitStack()
        self._index: ConceptIndex | None = None
        self._consolidators: dict[str, Consolidator] = {}
        self._learning = Learning(context)
        self._busy: set[str] = set()
        self._cannot_maintain: set[str] = set()
        self._next_look = 0.0
        self._next_retention: dict[str, float] = {}

    def due(self) -> dict[str, Step]:
        steps: dict[str, Step] = {}
        policies, now = self._context.policies(), time.monotonic()
        with self._ledger.read_across() as tx:
            watched = self._busy | {scope for scope, each in overview.backlogs(tx, policies).items() if each.events}
        if now >= self._next_look or not self._context.is_hosted:
            watched, self._next_look = set(policies), now + _SECONDS_BETWEEN_LOOKS
        self._busy = set()
        for scope, policy in policies.items():
            if scope in watched and (found := self._due_in(scope, policy)):
                steps |= {name: partial(self._locked, work, scope, policy) for name, work in found.items()}
                self._busy.add(scope)
        # Edge serves one process at a time, so an idle host lets go of it.
        if self._context.is_hosted and not steps and self._index and not (self._index.shared or self._index.temporary):
            self.close()
        return steps

    def close(self) -> None:
        self._index = None
        self._opened.close()

    def _due_in(self, scope: str, policy: Policy) -> dict[str, Callable[[str, Policy], bool]]:
        with self._ledger.read(scope) as tx:
            pace = self._pace(policy)
            has_maintenance = self._has_maintenance(tx, policy)
            has_batch = schedule.cause_of_batch(tx, policy.batch, pace, self._clock())
            # It goes before a batch, so that a new message is consolidated once.
            if readings.has_more_to_learn(tx) and (has_batch or not inbox.backlog(tx).events):
                return {f"{scope} learning": self._learning.step}
        # A drain leaves retention for its end. A host may never be without a batch.
        has_time = self._context.is_hosted or not (has_maintenance or has_batch or pace == Pace.COUNTS)
        has_retention = has_time and time.monotonic() >= self._next_retention.get(scope, 0)
        return {
            **({f"{scope} maintenance": self._maintain} if has_maintenance else {}),
            **({scope: self._consolidate} if has_batch else {}),
            **({f"{scope} retention": self._forget} if has_retention else {}),
        }

    def _pace(self, policy: Policy) -> Pace:
        """What waited while no host was up has not waited for the stream, which may have more at once."""
        is_new = self._clock() - self._started < timedelta(seconds=policy.batch.max_wait_seconds)
        return Pace.COUNTS if self._context.is_hosted and is_new else self._context.pace

    def _has_maintenance(self, tx: Transaction, policy: Policy) -> bool:
        cause = schedule.cause_of_maintenance(tx, policy, self._pace(policy), self._clock())
        return bool(cause) or is_unfinished(tx) or schedule.is_time_to_plan(tx, policy)

    def _locked(self, work: Callable[[str, Policy], bool], scope: str, policy: Policy) -> bool:
        with self._ledger.try_lock(scope) if self._context.is_hosted else nullcontext(True) as has_lock:
            started = time.thread_time()
            try:
                if (has_worked := has_lock and work(scope, policy)) and self._index:
                    with self._ledger.read(scope) as tx:
                        catch_up(self._index, tx, self._ledger.id)
                return has_worked
            except Exception:
                self.close()  # an index that failed, or holds an earlier model's vectors, is opened afresh
                self._consolidators.pop(scope, None)
                raise
            finally:
                metrics.LOCKED.labels(scope).inc(time.thread_time() - started)

    def _consolidate(self, scope: str, policy: Policy) -> bool:
        with self._ledger.read(scope) as tx:
            if self._has_maintenance(tx, policy) and scope not in self._cannot_maintain:
                return False
        started, producer = time.monotonic(), self._context.producer(scope, policy)
        kept = self._consolidators.get(scope)
        if not kept or kept.producer != producer:
            kept = self._consolidators[scope] = Consolidator(self._ledger, scope, policy, producer, self._clock)
        if not (number := kept.commit_batch(self._open_index(), self._pace(policy))):
            return not self._context.is_hosted  # a restore may have emptied the inbox, so a drain looks again
        if not self._context.is_hosted:
            self.batches.append(number)
            return True
        with self._ledger.read(scope) as tx:
            (commit,) = reads.log(tx, number=number)
        seconds = time.monotonic() - started
        metrics.BATCH_SECONDS.labels(scope).observe(seconds)
        for op in ("update", "add", "discard"):
            metrics.OPERATIONS.labels(scope, op).inc(commit.counts[op])
        about = {"commit": commit.id, "cause": commit.cause, "counts": commit.counts, "seconds": round(seconds, 2)}
        log("A batch was committed.", "info", error=None, scope=scope, **about)
        return True

    def _maintain(self, scope: str, policy: Policy) -> bool:
        started = time.monotonic()
        try:
            done = self._maintainer(scope, policy).run_if_due(self._open_index(), self._pace(policy))
        except StoreError:
            raise
        except Exception:  # a fault of the run's own must not stop the batches behind it
            self._cannot_maintain.add(scope)
            raise
        self._cannot_maintain.discard(scope)
        if done:
            seconds = time.monotonic() - started
            metrics.MAINTENANCE_SECONDS.labels(scope).observe(seconds)
            log("Concepts were maintained.", scope=scope, proposed=done[0], applied=done[1], seconds=round(seconds, 2))
        return bool(done)

    def _forget(self, scope: str, policy: Policy) -> bool:
        """Every run ages the concepts. Between runs that is done only where a flush would do it."""
        maintainer = self._maintainer(scope, policy)
        with self._ledger.read(scope) as tx:
            is_quiet = schedule.is_quiet(tx, policy.batch, self._pace(policy), self._clock())
            may_age = is_quiet and not schedule.cause_of_maintenance(tx, policy, Pace.FLUSH, self._clock())
        if may_age and maintainer.age():
            maintainer.apply()
        acting = (self._ledger, scope, policy, maintainer.producer, self._clock)
        erased = expire(Responder(*acting, proposals.RETENTION, None))
        self._next_retention[scope] = time.monotonic() + _SECONDS_BETWEEN_RETENTION
        if erased:
            log("Text past its retention limit was erased.", scope=scope, erased=erased)
        return bool(erased)

    def _maintainer(self, scope: str, policy: Policy) -> Maintainer:
        ledger, producer = self._ledger, self._context.producer(scope, policy)
        return Maintainer(ledger, scope, policy, producer, self._clock, lambda: settle_model(ledger, policy.model)[1])

    def _open_index(self) -> ConceptIndex:
        self._index = self._index or self._opened.enter_context(open_index(self._ledger, self._context.qdrant))
        return self._index
