"""The maintenance run that is being planned while batches go on. A scope has at most one.

Any commit but a batch or a look for incidents discards it, so it outlives no decision, rollback or erasure.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import ConceptRow, Move, ProposalRow, SpanKey
from rifflebox.ledger.tables import plans
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.vocabulary import Action


class Plan(NamedTuple):
    """What a run starts from. All else that it reads has a history, and is read as of its commit."""

    commit: int
    taken: int
    concepts: list[ConceptRow]
    """Those that it may look at, the most in need first."""
    changed: set[int]
    """Those of them that changed since the last run's start."""
    proposals: list[ProposalRow] | None = None
    """None until they are worked out."""


def exists(tx: Transaction) -> bool:
    return tx.has(plans)


def scopes_to_plan(tx: Transaction) -> set[str]:
    """Of all scopes, those whose proposals are still to be worked out."""
    return {row.scope for row in tx.rows(sa.select(plans.c.scope).where(plans.c.proposals.is_(None)))}


def begin(tx: Transaction, plan: Plan) -> None:
    concepts = [[each.id, each.spans, each.id in plan.changed] for each in plan.concepts]
    totals = b"".join(each.total.astype("<f4").tobytes() for each in plan.concepts)
    tx.insert_if_absent(plans, {"base": plan.commit, "taken": plan.taken, "concepts": concepts, "totals": totals})


def finish(tx: Transaction, plan: Plan, found: Sequence[ProposalRow]) -> None:
    """Nothing is written if the plan has been discarded meanwhile."""
    body = json.dumps([[it.action, it.rationale, it.concept_id, it.target_id, it.spans, it.moves] for it in found])
    tx.connection.execute(plans.update().where(tx.owns(plans), plans.c.base == plan.commit).values(proposals=body))


def read(tx: Transaction) -> Plan | None:
    for row in tx.rows(sa.select(plans).where(tx.owns(plans))):
        then = evidence.any_concepts(tx.as_of(row.base), (key for key, *_ in row.concepts))
        totals = np.frombuffer(row.totals, "<f4").reshape(-1, evidence.width(tx))
        return Plan(
            row.base,
            row.taken,
            [replace(then[key], spans=n, total=total) for (key, n, _), total in zip(row.concepts, totals, strict=True)],
            {key for key, _, has_changed in row.concepts if has_changed},
            None if row.proposals is None else _proposals(row.proposals),
        )
    return None


def _proposals(body: str) -> list[ProposalRow]:
    return [
        ProposalRow(Action(action), why, key, target, tuple(Move(SpanKey(*at), *ends) for at, *ends in moves), spans)
        for action, why, key, target, spans, moves in json.loads(body)
    ]
