"""What a person decides. Each decision is one commit, made under the head's lock, and is kept as a proposal."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rifflebox.consolidation.actor import A_PERSON_DECIDED, Actor
from rifflebox.consolidation.beliefs.reconcile import commit_with_beliefs
from rifflebox.consolidation.maintenance.apply import applied, require_a_free_label
from rifflebox.consolidation.maintenance.maintainer import space_of
from rifflebox.consolidation.maintenance.stale import as_it_stands
from rifflebox.consolidation.maintenance.undo import to_undo_first, undone
from rifflebox.consolidation.revision import Revision
from rifflebox.consolidation.themes import changes
from rifflebox.ledger import commits, proposals
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.rows import Change, Evidence, Move, ProposalRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import concept_ref, event_ref, proposal_ref, theme_ref
from rifflebox.schemas.errors import InputError, NotFoundError
from rifflebox.schemas.records import Proposal
from rifflebox.schemas.vocabulary import MAKING_A_CONCEPT, ON_BELIEFS, ON_THEMES, Action, Decision
from rifflebox.text.vectors import unit


class Curator(Actor):
    def accept(self, number: int) -> Proposal:
        def draft(revision: Revision) -> Change:
            found = in_state(revision.tx, number, Decision.OPEN)
            if found.action in ON_BELIEFS:
                return self._ruling(found, Decision.APPLIED)
            if found.action != Action.UNMERGE:
                return applied(revision, found, self.person, self.note)
            merges = proposals.merges_among(revision.tx, {found.concept_id or 0})
            merge = next((each for each in merges if each.concept_id == found.concept_id), None)
            change = undone(revision, merge, self.person, self.note) if merge else Change()
            state = Decision.APPLIED if merge else Decision.OUTDATED
            change.proposals.insert(0, replace(found, state=state, decided_by=self.person, note=self.note))
            return change

        return self._commit("accept", draft)

    def reject(self, number: int) -> Proposal:
        def draft(revision: Revision) -> Change:
            return self._ruling(in_state(revision.tx, number, Decision.OPEN), Decision.REJECTED)

        return self._commit("reject", draft)

    def reopen(self, number: int) -> Proposal:
        """As far as it still applies. From now on only a person can accept it."""

        def draft(revision: Revision) -> Change:
            found = in_state(revision.tx, number, Decision.REJECTED)
            if found.action in ON_BELIEFS:
                raise InputError(f"{proposal_ref(number)} is about a belief. Supersede or retract that belief instead.")
            if not (now := as_it_stands(revision.tx, found)):
                raise InputError(f"Later changes have left {proposal_ref(number)} with nothing to do.")
            return self._ruling(now, Decision.OPEN)

        return self._commit("reopen", draft)

    def edit(self, number: int, label: str | None, into: int | None, without: Sequence[int]) -> Proposal:
        """It stays open, and from now on only a person can accept it."""

        def draft(revision: Revision) -> Change:
            tx = revision.tx
            found = in_state(tx, number, Decision.OPEN)
            if label and found.action not in (Action.MERGE, *MAKING_A_CONCEPT):
                raise InputError(f"Only a merge, split or promotion takes a label; this one is `{found.action}`.")
            if into and found.action != Action.MERGE:
                raise InputError(f"Only a merge has a survivor to choose; this one is `{found.action}`.")
            if absent := set(without) - {move.key.event_id for move in found.moves}:
                raise InputError(f"{proposal_ref(number)} does not move {event_ref(min(absent))} by itself.")
            if into:
                target = live(tx, into)
                source = found.target_id if target == found.concept_id else found.concept_id
                found = replace(found, concept_id=source, target_id=target)
            if without:
                moves = tuple(move for move in found.moves if move.key.event_id not in without)
                found = replace(found, moves=moves, spans=len(moves))
            require_a_free_label(tx, replace(found, label=label))
            return self._ruling(replace(found, label=label or found.label), Decision.OPEN)

        return self._commit("edit", draft)

    def undo(self, number: int) -> Proposal:
        def draft(number: int, revision: Revision, *, pins: bool = True) -> Change:
            found = in_state(revision.tx, number, Decision.APPLIED)
            if found.action in ON_BELIEFS:
                return self._ruling(found, Decision.UNDONE)
            if found.action in ON_THEMES:
                return changes.undone(revision.tx, found, self.person, self.note)
            return undone(revision, found, self.person, self.note, pins=pins)

        with self.ledger.read(self.scope) as tx:
            found = in_state(tx, number, Decision.APPLIED)
            if found.action == Action.UNMERGE:
                raise InputError(
                    f"{proposal_ref(number)} undid a merge. Join them again with `rifflebox concepts merge`."
                )
            later = to_undo_first(tx, found)
        for each in later:
            self._commit("undo", partial(draft, each.id, pins=False))
        return self._commit("undo", partial(draft, number))

    def set(self, action: Action, concept_id: int, label: str | None = None) -> Proposal:
        return self._decide(action, lambda tx: ProposalRow(action, A_PERSON_DECIDED, live(tx, concept_id), label=label))

    def archive(self, concept_id: int) -> Proposal:
        def propose(tx: Transaction) -> ProposalRow:
            concept = evidence.live_concepts(tx, [key := live(tx, concept_id)])[key]
            if concept.dormant:
                raise InputError(f"{concept_ref(key)} is archived already.")
            return ProposalRow(Action.ARCHIVE, A_PERSON_DECIDED, key, spans=concept.spans)

        return self._decide(Action.ARCHIVE, propose)

    def unarchive(self, concept_id: int) -> Proposal:
        """Undoes its archiving, whoever decided that."""
        with self.ledger.read(self.scope) as tx:
            if not evidence.live_concepts(tx, [key := live(tx, concept_id)])[key].dormant:
                raise InputError(f"{concept_ref(key)} is not archived.")
            archiving = next(each for each in proposals.applied_to(tx, key, 0) if each.action == Action.ARCHIVE)
        return self.undo(archiving.id)

    def unname(self, concept_id: int) -> Proposal:
        def propose(tx: Transaction) -> ProposalRow:
            if (key := live(tx, concept_id)) in evidence.seeded_ids(tx):
                raise InputError(f"{concept_ref(key)} is defined by its name. Rename it instead.")
            if not reads.is_named_by_a_person(tx, key):
                raise InputError(f"No person has named {concept_ref(key)}.")
            return ProposalRow(Action.UNNAME, A_PERSON_DECIDED, key)

        return self._decide(Action.UNNAME, propose)

    def merge(self, concept_id: int, into: int, label: str | None) -> Proposal:
        def propose(tx: Transaction) -> ProposalRow:
            key, target = live(tx, concept_id), live(tx, into)
            if key == target:
                raise InputError(f"{concept_ref(concept_id)} and {concept_ref(into)} are already one concept.")
            spans = sum(each.spans for each in evidence.live_concepts(tx, (key, target)).values())
            return ProposalRow(Action.MERGE, A_PERSON_DECIDED, key, target, spans=spans, label=label)

        return self._decide(Action.MERGE, propose)

    def split(self, concept_id: int, event_ids: Sequence[int], label: str | None) -> Proposal:
        """With no events named, the smaller of its two most distinct halves goes."""

        def propose(tx: Transaction) -> ProposalRow:
            key = live(tx, concept_id)
            spans = evidence.of_concept(tx, key)
            if absent := set(event_ids) - {span.key.event_id for span in spans}:
                raise InputError(f"{event_ref(min(absent))} is not evidence for {concept_ref(key)}.")
            part = [span for span in spans if span.key.event_id in event_ids] or _smaller_half(tx, spans)
            if not 0 < len(part) < len(spans):
                raise InputError(f"That would not divide {concept_ref(key)}. Name some of its messages, but not all.")
            moves = tuple(Move(span.key, key) for span in part)
            return ProposalRow(Action.SPLIT, A_PERSON_DECIDED, key, moves=moves, label=label)

        return self._decide(Action.SPLIT, propose)

    def _decide(self, action: Action, propose: Callable[[Transaction], ProposalRow]) -> Proposal:
        def draft(revision: Revision) -> Change:
            change = applied(revision, self._own(revision.tx, propose(revision.tx)), self.person, self.note)
            if change.proposals[0].state != Decision.APPLIED:
                raise InputError(
                    "No two voices in those messages share a word to name it by. Give it a label.", field="label"
                )
            return change

        return self._commit(action, draft)

    def _ruling(self, proposal: ProposalRow, state: Decision) -> Change:
        return Change(proposals=[replace(proposal, state=state, decided_by=self.person, note=self.note)])

    def _own(self, tx: Transaction, proposal: ProposalRow) -> ProposalRow:
        return replace(proposal, id=proposals.last_id(tx) + 1, author=self.person)

    def _commit(self, cause: str, draft: Callable[[Revision], Change]) -> Proposal:
        with self.ledger.write(self.scope) as tx:
            base = commits.lock_head(tx)
            change = draft(Revision(tx, space_of(tx), self.policy.concepts))
            replaced = _title_replaced(tx, decided := change.proposals[0])
            head = commit_with_beliefs(tx, base, change, self.signature(cause, _about(decided)), self.policy)
            (record,) = proposals.records(tx, [replace(change.proposals[0], opened=head.number)])
            return record.model_copy(update={"replaced": replaced})


def _title_replaced(tx: Transaction, proposal: ProposalRow) -> str | None:
    """It is not kept with the proposal, since its message may be held or erased later."""
    if proposal.action not in (Action.RENAME, Action.RENAME_THEME) or proposal.state != Decision.APPLIED:
        return None
    (record,) = proposals.records(tx, [proposal])
    return record.labels.get(record.concept or record.theme or "")


def _about(proposal: ProposalRow) -> str:
    """By ids alone, since a label may have to be erased."""
    concepts = [concept_ref(key) for key in (proposal.concept_id, proposal.target_id) if key]
    themes = [theme_ref(key) for key in (None if concepts else proposal.theme_id, proposal.target_theme_id) if key]
    return proposal_ref(proposal.id) + f" on {' to '.join(concepts + themes)}" * bool(concepts or themes)


def in_state(tx: Transaction, number: int, state: Decision, *, amends: bool = False) -> ProposalRow:
    found = proposals.by_id(tx, number)
    if found is None:
        raise NotFoundError(f"The scope `{tx.scope}` has no {proposal_ref(number)}. See `rifflebox proposals list`.")
    if found.amendment and not amends:
        raise InputError(f"{proposal_ref(number)} changes the policy, so an admin accepts or rejects it as it is.")
    if found.state != state:
        raise InputError(f"{proposal_ref(number)} is {found.state}, not {state}.")
    return found


def live(tx: Transaction, concept_id: int) -> int:
    """A merged id stands for its survivor."""
    if found := evidence.survivors(tx, [concept_id])[concept_id]:
        return found
    if evidence.any_concepts(tx, [concept_id]):
        raise InputError(f"{concept_ref(concept_id)} has been archived or retracted, and holds no evidence.")
    raise NotFoundError(f"The scope `{tx.scope}` has no {concept_ref(concept_id)}. See `rifflebox concepts`.")


def _smaller_half(tx: Transaction, spans: Sequence[Evidence]) -> list[Evidence]:
    """Two-means, started from the direction in which the spans differ most."""
    if len(spans) < 2:
        return []
    vectors = space_of(tx).place_spans(spans)
    spread = vectors - vectors.mean(axis=0)
    side = spread @ np.linalg.eigh(spread.T @ spread)[1][:, -1] > 0
    for _ in range(10):
        side = vectors @ (unit(vectors[side].sum(axis=0)) - unit(vectors[~side].sum(axis=0))) > 0
    return [spans[at] for at in np.flatnonzero(side if side.sum() * 2 <= len(side) else ~side).tolist()]
