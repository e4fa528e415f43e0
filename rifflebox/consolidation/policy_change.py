"""Putting a policy in force, in one commit with the concepts' states that follow from it."""

from dataclasses import replace

from rifflebox.consolidation.amendments.upkeep import keep_true
from rifflebox.consolidation.maintenance.decay import turning
from rifflebox.consolidation.states import state_by_support
from rifflebox.ledger import commits
from rifflebox.ledger.changes import commit_change
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import Change
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.vocabulary import Decision, State


def put_in_force(tx: Transaction, old: Policy | None, new: Policy, signature: commits.Signature) -> None:
    def sequel(number: int) -> None:
        commits.write_policy(tx, number, new)
        keep_true(tx, number)

    commit_change(tx, commits.head(tx), restated(tx, old, new), signature, sequel)


def restated(tx: Transaction, old: Policy | None, new: Policy) -> Change:
    """Every concept whose state the new policy judges otherwise, and the archives that are no longer due."""
    if not old or (old.concepts, old.half_life_days) == (new.concepts, new.half_life_days):
        return Change()
    turned, archives = turning(tx, new)
    change = Change(proposals=[each for each in archives if each.state == Decision.OUTDATED])
    for key, concept in evidence.live_concepts(tx).items():
        is_stale = turned.get(key, concept.state == State.STALE)
        if (state := State.STALE if is_stale else state_by_support(concept, new.concepts)) != concept.state:
            change.concepts[key] = replace(concept, state=state, revision=concept.revision + 1)
    return change
