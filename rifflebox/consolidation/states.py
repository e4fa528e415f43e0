"""What follows from the evidence: a concept's state, and an event's status."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import Change, ConceptRow, Placement, Standing
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.policy import ConceptPolicy
from rifflebox.schemas.vocabulary import Kind, Reason, State, Status, Substance

# A concept is contested when this many voices are on each side, they are this share of those who take one,
# and this share of all take one.
_FEWEST_ON_A_SIDE, _SMALLER_SIDE, _TAKING_SIDES = 4, 0.25, 0.35


def state_by_support(concept: ConceptRow, policy: ConceptPolicy) -> State:
    if not concept.is_live:
        return concept.state
    if is_contested(concept):
        return State.CONTESTED
    return State.CONFIRMED if concept.support >= policy.voices_to_confirm else State.TENTATIVE


def with_state(concept: ConceptRow, old: ConceptRow, policy: ConceptPolicy) -> ConceptRow:
    """A stale one stays so until it gains a message later than its last, or any if its messages have no time."""
    is_raised_again = bool(concept.last_seen and old.last_seen and concept.last_seen > old.last_seen)
    is_raised_again |= not old.last_seen and concept.messages > old.messages
    if concept.state == State.STALE and not is_raised_again:
        return concept
    return replace(concept, state=state_by_support(concept, policy), dormant=False)


def is_divided(in_favour: int, against: int, voices: float) -> bool:
    sided = in_favour + against
    return min(in_favour, against) >= max(_FEWEST_ON_A_SIDE, _SMALLER_SIDE * sided) and sided >= _TAKING_SIDES * voices


def is_contested(concept: ConceptRow) -> bool:
    is_an_opinion = concept.kind in (Kind.PROBLEM, Kind.PRAISE, Kind.REMARK)
    return is_an_opinion and is_divided(concept.in_favour, concept.against, concept.voices)


def settle_standings(tx: Transaction, change: Change) -> None:
    """An event's status follows from where its spans went. An earlier event gets a new one only if it differs."""
    earlier = evidence.placements_of(tx, {key.event_id for key in change.placements} - set(change.taken))
    before, after = defaultdict(list), defaultdict(list)
    for each in earlier:
        before[each.key.event_id].append(each)
    for each in ({each.key: each for each in earlier} | change.placements).values():
        after[each.key.event_id].append(each)
    change.standings |= {key: _standing(after[key]) for key in change.taken if key not in change.standings}
    for event_id, was in before.items():
        if (now := _standing(after[event_id])) != _standing(was):
            change.standings[event_id] = now


def _standing(placements: Sequence[Placement]) -> Standing:
    if any(each.concept_id for each in placements):
        return Standing(Status.ATTACHED)
    reasons, rules = {each.reason for each in placements}, {each.rule for each in placements}
    reason = next((reason for reason in Reason if reason in reasons), Reason.EMPTY)
    detail = next(each for each in Substance if each in rules) if reason == Reason.NO_CONTENT else None
    return Standing(Status.RESIDUAL, reason, detail)
