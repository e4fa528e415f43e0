"""Maintenance in two steps: `maintain` only proposes, and `apply` takes what the policy allows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from rifflebox.clock import Clock
from rifflebox.consolidation.amendments.propose import amendments
from rifflebox.consolidation.beliefs.reconcile import commit_with_beliefs
from rifflebox.consolidation.index.base import ConceptIndex, catch_up
from rifflebox.consolidation.maintenance import sample
from rifflebox.consolidation.maintenance.apply import applied, may_apply_itself
from rifflebox.consolidation.maintenance.decay import turning
from rifflebox.consolidation.maintenance.earlier import Earlier
from rifflebox.consolidation.maintenance.propose import propose
from rifflebox.consolidation.maintenance.stale import narrowed
from rifflebox.consolidation.revision import Revision
from rifflebox.consolidation.schedule import Pace, cause_of_maintenance, is_time_to_plan
from rifflebox.consolidation.space import SAMPLE, Space, one_blas_thread
from rifflebox.consolidation.themes.arrange import arranged
from rifflebox.ledger import commits, cursors, plans, proposals
from rifflebox.ledger.changes import commit_change
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.plans import Plan
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import Change, ProposalRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.records import Producer
from rifflebox.schemas.vocabulary import ON_BELIEFS, Decision, State
from rifflebox.text.embed import Encoder

# The task of the lock that is held while a plan's proposals are worked out.
PLANNING = "plan"
# A cursor that exists while a run's proposals are still to be applied, so that a kill changes nothing.
_UNFINISHED = "unfinished pass"
_APPLIED_IN_A_STEP, _APPLIED_IN_A_TRANSACTION = 1_000, 20


@dataclass(frozen=True)
class Maintainer:
    """Use `maintain` while holding the scope's lock."""

    ledger: Ledger
    scope: str
    policy: Policy
    producer: Producer
    clock: Clock
    load_encoder: Callable[[], Encoder]
    """Only `arrange` needs the model."""

    def run_if_due(self, index: ConceptIndex, pace: Pace) -> tuple[int, int] | None:
        """Propose, age, apply and arrange, if that is due or was interrupted. Returns how many were proposed, and
        how many applied. A run that has a lag only begins its plan at first."""
        with self.ledger.read(self.scope) as tx:
            is_begun, cause = is_unfinished(tx), cause_of_maintenance(tx, self.policy, pace, self.clock())
            is_to_plan = is_time_to_plan(tx, self.policy)
        if not is_begun and not cause:
            if is_to_plan:
                self._begin_plan(index)
            return None
        proposed = self.maintain(index, cause, then_apply=True) if cause and not is_begun else []
        with self.ledger.read(self.scope) as tx:
            is_aged, space = proposals.last_step(tx) != proposals.MAINTAIN, space_of(tx)
        proposed += [] if is_aged else self.age()
        applied = len(self.apply(most=None, space=space))
        with self.ledger.read(self.scope) as tx:
            is_arranged = proposals.last_maintenance(tx, proposals.ARRANGE) > proposals.last_maintenance(tx)
        proposed += [] if is_arranged else self.arrange(space)
        applied += len(self.apply(most=None, space=space))
        with self.ledger.write(self.scope) as tx:
            cursors.remove(tx, [_UNFINISHED])
        return len(proposed), applied

    def maintain(self, index: ConceptIndex, cause: str, *, then_apply: bool = False) -> list[ProposalRow]:
        """One commit that holds the proposals and changes no concept. Blocks while another works out the plan."""
        while True:
            with self.ledger.lock(self.scope, task=PLANNING), self.ledger.read(self.scope) as tx, one_blas_thread():
                base, last = commits.head(tx), proposals.last_id(tx)
                plan = (plans.read(tx) if then_apply else None) or self._start(tx, index)
                if (fresh := plan.proposals) is None:
                    fresh = propose(tx, plan, self.policy.concepts, is_scheduled=then_apply)
                if plan.commit < base.number:
                    fresh = [left for each in fresh if (left := narrowed(tx, each, self.policy.concepts))]
                found = [*Earlier(tx).replaced_by(fresh), *(replace(it, id=n) for n, it in enumerate(fresh, last + 1))]
                found += amendments(tx, self.producer.model, last + len(fresh))
            now = self.clock()
            try:
                with self.ledger.write(self.scope) as tx:
                    signature = commits.Signature(proposals.MAINTAIN, cause, self.producer, now)
                    commit_change(tx, base, Change(proposals=found), signature)
                    cursors.put(tx, sample.LAST_START, plan.commit, now)
                    for name in (proposals.MAINTAIN, *[_UNFINISHED] * then_apply):
                        cursors.put(tx, name, plan.taken, now)
            except commits.HeadMovedError:  # a person decided something meanwhile
                continue
            return [each for each in found if each.id > last]

    def _begin_plan(self, index: ConceptIndex) -> None:
        """Any host may then work out its proposals."""
        while True:
            with self.ledger.read(self.scope) as tx, one_blas_thread():
                plan = self._start(tx, index)
            with self.ledger.write(self.scope) as tx:
                if commits.lock_head(tx).number == plan.commit:
                    return plans.begin(tx, plan)

    def _start(self, tx: Transaction, index: ConceptIndex) -> Plan:
        catch_up(index, tx, self.ledger.id)
        return sample.start(tx, index)

    def age(self) -> list[ProposalRow]:
        """One commit, if any concept turns stale or ceases to be. Returns the archives that it proposes."""
        with self.ledger.read(self.scope) as tx:
            if not any(turning(tx, self.policy)):
                return []
        with self.ledger.write(self.scope) as tx:
            base, (turned, found) = commits.lock_head(tx), turning(tx, self.policy)
            revision = Revision(tx, space_of(tx), self.policy.concepts, Change(proposals=found))
            for key, is_stale in turned.items():
                revision.edit(key, state=State.STALE if is_stale else State.TENTATIVE)
            signature = commits.Signature(proposals.AGE, "decay", self.producer, self.clock())
            commit_change(tx, base, revision.finish(), signature)
        return [each for each in found if each.state == Decision.OPEN]

    def arrange(self, space: Space | None = None) -> list[ProposalRow]:
        """One commit, which files new concepts under themes and checks titles. Returns what it proposes for themes."""
        encoder = self.load_encoder()
        while True:
            with self.ledger.read(self.scope) as tx, one_blas_thread():
                base = commits.head(tx)
                change = arranged(Revision(tx, space or space_of(tx), self.policy.concepts), encoder)
            try:
                with self.ledger.write(self.scope) as tx:
                    signature = commits.Signature(proposals.ARRANGE, "themes", self.producer, self.clock())
                    commit_with_beliefs(tx, base, change, signature, self.policy)
            except commits.HeadMovedError:
                continue
            return change.proposals

    def apply(self, most: int | None = _APPLIED_IN_A_STEP, space: Space | None = None) -> list[ProposalRow]:
        """Each proposal is a commit of its own, so that it can be undone alone. Returns those that were applied."""
        with self.ledger.read(self.scope) as tx:
            waiting = proposals.in_states(tx, Decision.OPEN, but=ON_BELIEFS)[::-1]
            allowed = [each.id for each in waiting if may_apply_itself(tx, each, self.policy.maintenance)]
            space = (space or space_of(tx)) if allowed else None
        done, allowed = [], allowed[:most]
        while space and allowed:
            with self.ledger.write(self.scope) as tx, one_blas_thread():
                done += [self._apply_one(tx, number, space) for number in allowed[:_APPLIED_IN_A_TRANSACTION]]
            del allowed[:_APPLIED_IN_A_TRANSACTION]
        return [each for each in done if each and each.state == Decision.APPLIED]

    def _apply_one(self, tx: Transaction, number: int, space: Space) -> ProposalRow | None:
        base, proposal = commits.lock_head(tx), proposals.by_id(tx, number)
        if not (
            proposal and proposal.state == Decision.OPEN and may_apply_itself(tx, proposal, self.policy.maintenance)
        ):
            return None
        change = applied(Revision(tx, space, self.policy.concepts), proposal, proposals.APPLY)
        commit_change(
            tx, base, change, commits.Signature(proposals.APPLY, proposal.action, self.producer, self.clock())
        )
        return change.proposals[0]


def is_unfinished(tx: Transaction) -> bool:
    return cursors.read_if_present(tx, _UNFINISHED) is not None


def space_of(tx: Transaction) -> Space:
    return Space.of(evidence.latest_main(tx, SAMPLE))
