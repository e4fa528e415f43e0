"""Holding what has been found against the proposals that are open or were refused, so that each is asked once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rifflebox.consolidation.maintenance.stale import outdated
from rifflebox.ledger import proposals
from rifflebox.ledger.rows import ProposalRow, SpanKey
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.vocabulary import ON_BELIEFS, ON_THEMES, Action, Decision

_REMEMBERED = 5_000


class Earlier:
    def __init__(self, tx: Transaction) -> None:
        states = (Decision.OPEN, Decision.REJECTED, Decision.UNDONE)
        others = (*ON_BELIEFS, *ON_THEMES, Action.ARCHIVE, Action.AMEND)
        known = proposals.in_states(tx, *states, limit=_REMEMBERED, but=others)
        self._open = [each for each in known if each.state == Decision.OPEN]
        self._refused_moves = {
            (move.key, move.destination)
            for each in known
            if each.action == Action.MOVE and each.state != Decision.OPEN
            for move in each.moves
        }
        self._grouped = {key for each in known if each.action != Action.MOVE for key in _spans(each)}
        self._needed: dict[object, float] = defaultdict(float)
        for each in known:
            bar = float("inf") if each.state == Decision.OPEN else proposals.NEW_EVIDENCE * each.spans
            self._needed[_subject(each)] = max(self._needed[_subject(each)], bar)

    def new_part(self, found: ProposalRow) -> ProposalRow | None:
        """Leave out what is already open, and what a person refused, unless the evidence has grown by half."""
        if found.action == Action.MOVE:
            moves = tuple(move for move in found.moves if (move.key, move.destination) not in self._refused_moves)
            return replace(found, moves=moves, spans=len(moves)) if moves else None
        if found.moves:
            is_new = len(found.moves) >= proposals.NEW_EVIDENCE * len(_spans(found) & self._grouped)
            is_new &= all(_gives_way(each, found) for each in self._open if _are_twins(each, found))
        else:
            is_new = found.spans >= self._needed[_subject(found)]
        return found if is_new else None

    def replaced_by(self, fresh: Iterable[ProposalRow]) -> Iterator[ProposalRow]:
        """The open proposals whose place these take, as outdated."""
        fresh = list(fresh)
        return (outdated(old) for old in self._open if any(_gives_way(old, it) and _are_twins(old, it) for it in fresh))


def _subject(each: ProposalRow) -> object:
    return each.action, frozenset((each.concept_id, each.target_id))


def _spans(each: ProposalRow) -> set[SpanKey]:
    return {move.key for move in each.moves}


def _gives_way(old: ProposalRow, new: ProposalRow) -> bool:
    """Maintenance replaces only its own, and no group or merge that a person has worked on."""
    return old.author == new.author == proposals.MAINTAIN and (old.action == Action.MOVE or not old.decided_by)


def _are_twins(old: ProposalRow, new: ProposalRow) -> bool:
    """Two groups that share most of the smaller one, or else the same action on the same concept."""
    if old.moves and new.moves and Action.MOVE not in (old.action, new.action):
        return 2 * len(_spans(old) & _spans(new)) >= min(len(old.moves), len(new.moves))
    return (old.action, old.concept_id) == (new.action, new.concept_id)
