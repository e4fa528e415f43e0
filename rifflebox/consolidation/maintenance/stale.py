"""What is left of an open proposal after the changes since it was made. This reads the ledger and does not write it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rifflebox.consolidation.themes import changes
from rifflebox.ledger import proposals
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import BY_A_PERSON, FOLLOWED, Change, Move, ProposalRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.policy import ConceptPolicy
from rifflebox.schemas.vocabulary import MAKING_A_CONCEPT, ON_BELIEFS, ON_THEMES, Action, Decision, State


def as_it_stands(tx: Transaction, proposal: ProposalRow, *, by_a_person: bool = True) -> ProposalRow | None:
    """With today's ids, and only the moves that can still be made. None if nothing is left to do."""
    action = proposal.action
    if action in ON_THEMES:
        return proposal if changes.carry_out(tx, Change(), proposal, by_a_person=by_a_person) else None
    if action == Action.UNMERGE:  # its concept is a merged one
        return proposal
    now = evidence.survivors(tx, (proposal.concept_id, proposal.target_id))
    key, target = now[proposal.concept_id], now[proposal.target_id]
    if action in (*MAKING_A_CONCEPT, Action.MOVE):
        moves = _still_possible(tx, proposal.moves, by_a_person=by_a_person)
        if not moves or (action != Action.MOVE and len(moves) * 2 < len(proposal.moves)):
            return None
        return replace(proposal, concept_id=key, target_id=target, moves=moves, spans=len(moves))
    if not key or key != proposal.concept_id:
        return None
    if action == Action.MERGE and (
        not target or target == key or (not by_a_person and {key, target} in proposals.kept_apart(tx))
    ):
        return None
    if action == Action.ARCHIVE:
        concept = evidence.live_concepts(tx, [key])[key]
        if concept.dormant or (proposal.author == proposals.MAINTAIN and concept.state != State.STALE):
            return None
    return replace(proposal, target_id=target)


def overtaken(tx: Transaction, commit: int, change: Change, policy: ConceptPolicy) -> Iterator[ProposalRow]:
    """The open proposals that a commit, already written, has narrowed or outdated, as they now are."""
    moved = {key.event_id for key in change.placements} | change.withdrawn
    for each in proposals.in_states(tx, Decision.OPEN, but=(*ON_BELIEFS, Action.AMEND)):
        is_touched = each.concept_id in change.concepts or each.target_id in change.concepts
        # Batches are many, so they look only at what they touch.
        if each.opened == commit or (
            change.taken and not is_touched and moved.isdisjoint(move.key.event_id for move in each.moves)
        ):
            continue
        if (now := narrowed(tx, each, policy)) != each:
            yield now or outdated(each)


def narrowed(tx: Transaction, proposal: ProposalRow, policy: ConceptPolicy) -> ProposalRow | None:
    """As it stands, unless too little is left of it."""
    now = as_it_stands(tx, proposal)
    return None if now and now != proposal and _is_pointless(tx, now, policy) else now


def outdated(proposal: ProposalRow) -> ProposalRow:
    """It keeps the spans that show what it was about. Moves among concepts are many, and about nothing."""
    return replace(proposal, state=Decision.OUTDATED, moves=() if proposal.action == Action.MOVE else proposal.moves)


def _is_pointless(tx: Transaction, proposal: ProposalRow, policy: ConceptPolicy) -> bool:
    """Its new concept would be too small for one, or it would leave nothing of the concept that it splits."""
    if proposal.action not in MAKING_A_CONCEPT:
        return False
    source = evidence.live_concepts(tx, [key := proposal.concept_id or 0]).get(key)
    is_left = source and source.spans > sum(move.source == key for move in proposal.moves)
    is_too_small = len({move.key.event_id for move in proposal.moves}) < policy.voices_to_add
    return is_too_small or not (is_left or proposal.action == Action.PROMOTE)


def _still_possible(tx: Transaction, moves: Sequence[Move], *, by_a_person: bool) -> tuple[Move, ...]:
    """Those whose span is still where it was, with their ends as they stand now."""
    now = evidence.survivors(tx, {key for move in moves for key in (move.source, move.destination)})
    placed = {each.key: each for each in evidence.placements_of(tx, (move.key.event_id for move in moves))}
    pinned = {key for key, each in evidence.live_concepts(tx, filter(None, now.values())).items() if each.pinned}
    possible = []
    for key, source, destination in moves:
        move, held = Move(key, now[source], now[destination]), placed.get(key)
        has_somewhere_to_go = destination is None or move.destination not in (None, move.source)
        if not held or held.concept_id != move.source or not has_somewhere_to_go:
            continue
        is_fixed = held.rule in (BY_A_PERSON, FOLLOWED)
        if by_a_person or not (is_fixed or (move.source and pinned & {move.source, move.destination})):
            possible.append(move)
    return tuple(possible)
