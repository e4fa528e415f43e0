"""What a person decides about beliefs and relations. Each decision is one commit."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from rifflebox.consolidation.actor import A_PERSON_DECIDED, Actor
from rifflebox.consolidation.beliefs.basis import Grounds
from rifflebox.consolidation.beliefs.precedence import may_supersede
from rifflebox.consolidation.beliefs.reconcile import commit_with_beliefs
from rifflebox.detectors import owned
from rifflebox.ledger import beliefs, commits, proposals, relations, versions
from rifflebox.ledger.beliefs import BeliefRow, Held, NewBelief
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.relations import RelationRow
from rifflebox.ledger.rows import Change, ProposalRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import belief_ref, concept_ref, event_ref, proposal_ref, ref_number, relation_ref
from rifflebox.schemas.errors import InputError, NotFoundError
from rifflebox.schemas.records import Proposal
from rifflebox.schemas.vocabulary import FOR_GOOD, Action, Basis, Decision, RelationType, Status, Tier, Verdict
from rifflebox.text.clean import readable

_LARGEST_BASIS = 500


class Believer(Actor):
    def promote_concept(
        self, concept_id: int, statement: str | None, subject: str | None, since: datetime | None
    ) -> int:
        """It rests on the concept's evidence as that is now, whatever becomes of the concept."""
        authority = self._authority()
        with self.ledger.write(self.scope) as tx:
            base = commits.lock_head(tx)
            if not (key := evidence.survivors(tx, [concept_id])[concept_id]):
                raise NotFoundError(
                    f"The scope `{tx.scope}` has no live {concept_ref(concept_id)}. See `rifflebox concepts`."
                )
            spans, label = evidence.of_concept(tx, key, _LARGEST_BASIS), reads.phrases(tx, "label", [key])[key][0]
            if not spans:
                raise InputError(f"{concept_ref(key)} has no evidence yet, so a belief would have no basis.")
            quoted = None if statement else label.event_id
            basis: dict[int, int | None] = dict.fromkeys(filter(None, [quoted]))
            basis |= {span.key.event_id: span.key.position for span in spans}
            needs = min(self.policy.concepts.voices_to_add, len({span.voice for span in spans}))
            row = BeliefRow(
                beliefs.last_id(tx) + 1, authority, since or self.clock(), True, quoted, key, self.person, needs
            )
            return self._believe(tx, base, NewBelief(Held(row, subject, statement or label.text), basis))

    def promote_message(self, event_id: int, statement: str | None, subject: str | None, since: datetime | None) -> int:
        authority, ref = self._authority(), event_ref(event_id)
        with self.ledger.write(self.scope) as tx:
            base, (event,) = commits.lock_head(tx), versions.among(tx, [event_id])
            if event.tier != Tier.STAFF:
                raise InputError(
                    f"{ref} comes from an authority source, whose messages are beliefs already."
                    if event.tier == Tier.AUTHORITY
                    else f"{ref} comes from `{event.source}`, whose tier is {event.tier}, and only a staff message "
                    "can be promoted. Promote its concept instead."
                )
            if event.replaced_by:
                raise InputError(f"{ref} is an old version. Name {event_ref(event.replaced_by)}.")
            if (lapse := Grounds(tx, [event_id]).lapse(event_id)) or event.status == Status.PENDING:
                raise InputError(f"{ref} is {lapse or event.status}, so nothing can rest on it.")
            (said,) = beliefs.statements_among(tx, [event_id], Tier.STAFF)
            subject = subject or readable(said.subject or "") or None
            words = statement or owned.without_them(said.text, subject, self.policy.owned_facts)
            row = BeliefRow(beliefs.last_id(tx) + 1, authority, since or said.time, bool(since) or said.dated, event_id)
            held = Held(replace(row, promoted_by=self.person), subject, words, said.message)
            return self._believe(tx, base, NewBelief(held, {event_id: None}))

    def require_recordable(self, statement: str, subject: str | None) -> None:
        """Before its message is stored, so that a refusal leaves nothing behind."""
        with self.ledger.read(self.scope) as tx:
            self._require_new(tx, statement, subject, self._authority())

    def record(self, sender_id: str, since: datetime | None) -> int:
        """From its message in the source `RECORDED`. It has the person's authority, and not that message's tier."""
        with self.ledger.write(self.scope) as tx:
            base = commits.lock_head(tx)
            if not (found := beliefs.statements_among(tx, reads.event_ids_for(tx, sender_id), Tier.AUTHORITY)):
                raise InputError("Those words were erased, and are not taken in again.")
            said = found[0]
            row = BeliefRow(beliefs.last_id(tx) + 1, self._authority(), since or said.time, True, said.id)
            held = Held(replace(row, promoted_by=self.person), said.subject, readable(said.text), said.message)
            return self._believe(tx, base, NewBelief(held, {said.id: None}))

    def retract(self, belief_id: int) -> Proposal:
        with self.ledger.write(self.scope) as tx:
            base, row = commits.lock_head(tx), _existing(tx, belief_id)
            if row.lapse in FOR_GOOD:
                raise InputError(f"{belief_ref(belief_id)} is already retracted.")
            return self._rule(tx, base, ProposalRow(Action.RETRACT, A_PERSON_DECIDED, belief_id=belief_id))

    def supersede(self, old_id: int, new_id: int) -> Proposal:
        with self.ledger.write(self.scope) as tx:
            base, old, new = commits.lock_head(tx), _existing(tx, old_id), _existing(tx, new_id)
            if lapsed := next((each for each in (old, new) if each.lapse), None):
                raise InputError(f"{belief_ref(lapsed.id)} does not stand ({lapsed.lapse}).")
            if not may_supersede(new, old):
                raise InputError(
                    f"{belief_ref(new_id)} cannot supersede {belief_ref(old_id)}: it must be newer and of equal "
                    "authority, or of higher authority. To end a belief, use `rifflebox beliefs retract`."
                )
            ruling = ProposalRow(Action.SUPERSEDE, A_PERSON_DECIDED, belief_id=old_id, successor_id=new_id)
            return self._rule(tx, base, ruling)

    def relate(self, source: str, type: RelationType, target: str, basis: Basis, event_ids: Sequence[int]) -> int:
        if type == RelationType.SUPERSEDES:
            raise InputError("That changes what is believed, so use `rifflebox beliefs supersede`.")
        if basis not in (permitted := self.policy.relations.bases(type)):
            raise InputError(f"The policy permits `{type}` on these bases: {', '.join(permitted) or 'none'}.")
        with self.ledger.write(self.scope) as tx:
            base, (source, target) = commits.lock_head(tx), (_end(tx, source), _end(tx, target))
            if source == target:
                raise InputError(f"Both ends are {source}. Name two different ones.")
            for event in versions.among(tx, event_ids):
                if event.status not in (Status.ATTACHED, Status.RESIDUAL) or event.judgement.verdict != Verdict.PASS:
                    raise InputError(f"{event_ref(event.id)} does not count, or is suspect, so it is no evidence.")
            with commits.committing(tx, base, self.signature("relate", f"{source} {type} {target}"), {}) as number:
                rows = [RelationRow(type, basis, key, source, target, author=self.person) for key in set(event_ids)]
                return relations.add(tx, number, [rows])

    def unrelate(self, relation_id: int) -> None:
        with self.ledger.write(self.scope) as tx:
            base, ref = commits.lock_head(tx), relation_ref(relation_id)
            if not relations.is_a_persons(tx, relation_id):
                raise NotFoundError(f"The scope `{tx.scope}` has no {ref}. See `rifflebox relations`.")
            with commits.committing(tx, base, self.signature("unrelate", ref), {}) as number:
                relations.remove(tx, number, relation_id)

    def _authority(self) -> Tier:
        if self.person not in (promoters := self.policy.beliefs.promoters):
            names = ", ".join(promoters) or "nobody"
            raise InputError(f"`{self.person}` may not promote. The policy's `beliefs.promoters` names: {names}.")
        return Tier(promoters[self.person])

    def _require_new(self, tx: Transaction, statement: str, subject: str | None, authority: Tier) -> None:
        if not statement or owned.without_them(statement, subject, self.policy.owned_facts) != readable(statement):
            raise InputError("That is a fact which another system owns, such as an order's status, so it is no belief.")
        for other in beliefs.held(tx).values():
            is_same = (readable(other.statement), other.subject) == (readable(statement), subject)
            if is_same and other.row.authority == authority and not other.row.lapse and not other.row.superseded_by:
                raise InputError(f"{belief_ref(other.row.id)} already says so.")

    def _believe(self, tx: Transaction, base: commits.Head, new: NewBelief) -> int:
        held = new.held
        self._require_new(tx, held.statement, held.subject, held.row.authority)
        ruling = ProposalRow(Action.BELIEVE, A_PERSON_DECIDED, belief_id=held.row.id)
        self._rule(tx, base, ruling, [new])
        return held.row.id

    def _rule(
        self, tx: Transaction, base: commits.Head, ruling: ProposalRow, new: Sequence[NewBelief] = ()
    ) -> Proposal:
        """It takes the place of any proposal for the same."""
        ends = (ruling.belief_id, ruling.successor_id)
        same = next((p for p in proposals.of_action(tx, ruling.action) if (p.belief_id, p.successor_id) == ends), None)
        if same and same.state == Decision.APPLIED:
            raise InputError(f"{proposal_ref(same.id)} has already done that.")
        ruling = same or replace(ruling, id=proposals.last_id(tx) + 1, author=self.person)
        ruling = replace(ruling, state=Decision.APPLIED, decided_by=self.person, note=self.note)
        signature = self.signature(ruling.action, belief_ref(ruling.belief_id or 0))
        head = commit_with_beliefs(tx, base, Change(proposals=[ruling]), signature, self.policy, new)
        return proposals.records(tx, [replace(ruling, opened=head.number)])[0]


def _existing(tx: Transaction, belief_id: int) -> BeliefRow:
    if not (found := beliefs.held(tx, [belief_id])):
        raise NotFoundError(f"The scope `{tx.scope}` has no {belief_ref(belief_id)}. See `rifflebox beliefs --all`.")
    return found[belief_id].row


def _end(tx: Transaction, ref: str) -> str:
    number = ref_number(ref)
    if ref.startswith("b"):
        if lapse := _existing(tx, number).lapse:
            raise InputError(f"{ref} does not stand ({lapse}).")
        return ref
    if not (key := evidence.survivors(tx, [number])[number]):
        raise NotFoundError(f"The scope `{tx.scope}` has no live {ref}. See `rifflebox concepts`.")
    return concept_ref(key)
