"""The job that works out a maintenance run's proposals, outside the scope's lock."""

from functools import partial

from rifflebox.consolidation.maintenance.maintainer import PLANNING
from rifflebox.consolidation.maintenance.propose import propose
from rifflebox.consolidation.space import one_blas_thread
from rifflebox.ledger import plans
from rifflebox.ledger.ledger import Ledger
from rifflebox.schemas.policy import Policy
from rifflebox.streams.jobs.context import Context
from rifflebox.streams.scheduler import Step


def due_plans(context: Context) -> dict[str, Step]:
    with context.ledger.read_across() as tx:
        waiting = plans.scopes_to_plan(tx)
    policies = context.policies() if waiting else {}
    return {scope: partial(_plan, context.ledger, scope, policies[scope]) for scope in waiting & policies.keys()}


def _plan(ledger: Ledger, scope: str, policy: Policy) -> bool:
    with ledger.try_lock(scope, PLANNING) as is_alone:
        if not is_alone:
            return False
        with ledger.read(scope) as tx, one_blas_thread():
            if not (plan := plans.read(tx)) or plan.proposals is not None:
                return False
            found = propose(tx, plan, policy.concepts, is_scheduled=True)
        with ledger.write(scope) as tx:
            plans.finish(tx, plan, found)
    return True
