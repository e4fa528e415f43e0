"""An admin's decision on an amendment. Each is one commit, with the policy that results."""

from dataclasses import replace

from rifflebox.consolidation.amendments.upkeep import is_due, keep_true, value_now
from rifflebox.consolidation.maintenance.curator import Curator, in_state
from rifflebox.consolidation.policy_change import restated
from rifflebox.consolidation.review.responder import Responder
from rifflebox.ledger import commits, journal, proposals, relations, sources
from rifflebox.ledger.changes import commit_change
from rifflebox.ledger.rows import ProposalRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.amendments import Amendment, Setting
from rifflebox.schemas.base import proposal_ref
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.records import Proposal
from rifflebox.schemas.vocabulary import Decision


class Amender(Curator):
    """It changes the stored policy, whichever one its caller was given."""

    def accept(self, number: int) -> Proposal:
        return self._rule("accept", number, Decision.OPEN, Decision.APPLIED)

    def reject(self, number: int) -> Proposal:
        return self._rule("reject", number, Decision.OPEN, Decision.REJECTED)

    def reopen(self, number: int) -> Proposal:
        return self._rule("reopen", number, Decision.REJECTED, Decision.OPEN)

    def undo(self, number: int) -> Proposal:
        return self._rule("undo", number, Decision.APPLIED, Decision.UNDONE)

    def _rule(self, cause: str, number: int, was: Decision, state: Decision) -> Proposal:
        with self.ledger.write(self.scope) as tx:
            base, row, ref = commits.lock_head(tx), in_state(tx, number, was, amends=True), proposal_ref(number)
            old = commits.stored_policy(tx) or Policy()
            if state in (Decision.APPLIED, Decision.OPEN) and not is_due(tx, row, old):
                if state == Decision.OPEN:
                    raise InputError(f"Later changes have left {ref} with nothing to do.")
                state = Decision.OUTDATED
            step = _step(tx, row, state, old)
            new = step.made_in(old, row.label) if step else old
            change = restated(tx, old, new)
            change.proposals.append(decided := replace(row, state=state, decided_by=self.person, note=self.note))

            def sequel(commit: int) -> None:
                if new != old:
                    commits.write_policy(tx, commit, new)
                if step:
                    self._beside_the_policy(tx, commit, step, row)
                keep_true(tx, commit)

            producer = self.producer.model_copy(update={"policy": new.version})
            head = commit_change(tx, base, change, self.signature(cause, ref)._replace(producer=producer), sequel)
            (record,) = proposals.records(tx, [replace(decided, opened=head.number)])
        journal.publish(self.ledger)
        return record

    def _beside_the_policy(self, tx: Transaction, commit: int, step: Amendment, row: ProposalRow) -> None:
        if step.setting == Setting.BLOCK:
            sources.write_block(tx, commit, step.name, to=bool(step.after))
            responder = Responder(self.ledger, self.scope, self.policy, self.producer, self.clock, self.person, None)
            responder.record_block(tx, step.name, "block" if step.after else "unblock")
        elif step.setting == Setting.RELATION and step.after:
            relations.bring_back(tx, commit, row.opened)
        elif step.setting == Setting.RELATION:
            relations.retire(tx, commit, step.name)


def _step(tx: Transaction, row: ProposalRow, state: Decision, policy: Policy) -> Amendment | None:
    if state != Decision.UNDONE or not (it := row.amendment):
        return row.amendment if state == Decision.APPLIED else None
    if value_now(tx, it, row.label, policy) not in (it.before, it.after):
        raise InputError(
            f"Cannot undo {proposal_ref(row.id)}: its setting has been changed again. "
            "Undo that change first, or edit the policy."
        )
    return it.reversed()
