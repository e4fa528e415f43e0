"""Giving residuals a concept, one that exists or a new one. Each decision is one commit."""

from collections import defaultdict
from collections.abc import Sequence

from rifflebox.consolidation.actor import A_PERSON_DECIDED
from rifflebox.consolidation.maintenance.curator import live
from rifflebox.consolidation.revision import Revision
from rifflebox.consolidation.teaching.teacher import Teacher
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import Change, Evidence, Move, ProposalRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import concept_ref, event_ref
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.records import Proposal
from rifflebox.schemas.vocabulary import Action


class Gatherer(Teacher):
    def attach(self, event_ids: Sequence[int], concept_id: int) -> Proposal:
        """Of each message, the span that is closest to the concept. Look-alikes follow."""

        def draft(revision: Revision) -> Change:
            tx, space, key = revision.tx, revision.space, live(revision.tx, concept_id)
            centre = space.centres([evidence.live_concepts(tx, [key])[key]])[0]
            spans = [own[int((space.place_spans(own) @ centre).argmax())] for own in _in_the_pool(tx, event_ids)]
            return self._moved(revision, spans, None, key)

        return self._commit(Action.MOVE, draft)

    def make(self, event_ids: Sequence[int], label: str | None) -> Proposal:
        """Of each message, its main span if that has no concept, and otherwise its first that has none."""

        def propose(tx: Transaction) -> ProposalRow:
            moves = tuple(Move(own[0].key, None) for own in _in_the_pool(tx, event_ids))
            return ProposalRow(Action.PROMOTE, A_PERSON_DECIDED, moves=moves, label=label)

        return self._decide(Action.PROMOTE, propose)


def _in_the_pool(tx: Transaction, event_ids: Sequence[int]) -> list[list[Evidence]]:
    """Each message's spans that have a topic and no concept, the main one first."""
    homes = {each.key: each.concept_id for each in evidence.placements_of(tx, event_ids)}
    free = defaultdict(list)
    for span in sorted(evidence.of_events(tx, event_ids), key=lambda span: not span.main):
        if span.key in homes and not homes[span.key]:
            free[span.key.event_id].append(span)
    if absent := next((each for each in event_ids if each not in free), None):
        home = next((key for at, key in homes.items() if key and at.event_id == absent), None)
        why = f"is in {concept_ref(home)} already" if home else "has no topic, or does not count now"
        raise InputError(f"{event_ref(absent)} {why}. Leave it out.")
    return [free[each] for each in sorted(free)]
