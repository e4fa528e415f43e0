"""Compacting the history that is older than the policy keeps."""

from contextlib import nullcontext
from datetime import timedelta
from functools import partial

from rifflebox.ledger import compaction, plans
from rifflebox.ledger.commits import Signature
from rifflebox.ledger.proposals import RETENTION
from rifflebox.schemas.policy import Policy
from rifflebox.streams.jobs.context import Context
from rifflebox.streams.scheduler import Step


def due_compactions(context: Context) -> dict[str, Step]:
    """The limit moves once a day, so that a day's history takes few commits."""
    steps: dict[str, Step] = {}
    today = context.clock().replace(hour=0, minute=0, second=0, microsecond=0)
    for scope, policy in context.policies().items():
        if days := policy.retention.history_days:
            with context.ledger.read(scope) as tx:
                if last := compaction.last_before(tx, today - timedelta(days=days)):
                    steps[scope] = partial(_step, context, scope, policy, last)
    return steps


def _step(context: Context, scope: str, policy: Policy, last: int) -> bool:
    """A host rests after each step, to leave the lock to batches, and waits rather than discard maintenance's plan."""
    signature = Signature(RETENTION, compaction.COMPACT, context.producer(scope, policy), context.clock())
    with context.ledger.lock(scope) if context.is_hosted else nullcontext(), context.ledger.write(scope) as tx:
        return not plans.exists(tx) and compaction.step(tx, last, signature) and not context.is_hosted
