"""Slow poisoning: a confirmed concept whose latest evidence no longer says what confirmed it."""

from collections.abc import Iterator, Sequence

import numpy as np

from rifflebox.consolidation.labels import term_shares
from rifflebox.consolidation.maintenance.sample import Sample
from rifflebox.ledger import proposals
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import Evidence, Move, ProposalRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import commit_ref
from rifflebox.schemas.vocabulary import Action, Decision
from rifflebox.text.vectors import unit
from rifflebox.text.words import terms

_LATEST, _FEWEST, _CONFIRMING = 12, 8, 60
# Both sets must each be about one thing, and the two must be this little alike for how tight they are.
_TIGHT, _APART = 0.4, 0.6
_DEFINING, _STILL_USED = 0.5, 0.25


def drifted(tx: Transaction, sample: Sample, commit: int) -> Iterator[ProposalRow]:
    """As of a commit. A person's decision on one, or their merge into it, confirms it anew."""
    watched = [
        key
        for key, concept in sample.concepts.items()
        if key in sample.changed and not concept.boilerplate and len(sample.main_spans.get(key, ())) >= _FEWEST
    ]
    confirmed = {key: at for key, at in evidence.first_confirmed(tx, watched).items() if at <= commit}
    raised = proposals.of_action(tx, Action.DRIFTED)
    by_people = [each for each in proposals.merges_among(tx, confirmed.keys()) if each.decided_by != proposals.APPLY]
    for each in (*raised, *by_people):
        if (key := each.concept_id if each.action == Action.DRIFTED else each.target_id) in confirmed:
            confirmed[key] = max(confirmed[key], each.opened)
    waiting = {each.concept_id for each in raised if each.state == Decision.OPEN}
    for key in sorted(confirmed.keys() - waiting):
        first = evidence.of_concept(tx.as_of(confirmed[key]), key, _CONFIRMING)
        last_then = max((span.key for span in first), default=(0, 0))
        later = [span for span in sample.main_spans[key] if span.key > last_then]
        if len(later) >= _FEWEST and len(first) > 1 and (found := _judged(sample, key, first, later, confirmed[key])):
            standing = {each.key.event_id for each in evidence.placements_of(tx, (s.key.event_id for s in first))}
            if sum(span.key.event_id in standing for span in first) * 2 > len(first):
                yield found


def _judged(
    sample: Sample, key: int, first: Sequence[Evidence], later: Sequence[Evidence], commit: int
) -> ProposalRow | None:
    then, since = sample.space.place_spans(first), sample.space.place_spans(later)
    now = since[-_LATEST:]
    tightness, between = (_cohesion(then), _cohesion(now)), float(then.mean(axis=0) @ now.mean(axis=0))
    if min(tightness) < _TIGHT or between >= _APART * float(np.sqrt(np.prod(tightness))):
        return None
    defining = [stem for stem, share in term_shares(first).items() if share >= _DEFINING]
    kept = [sum(stem in terms(span.text) for span in later[-_LATEST:]) >= _STILL_USED * len(now) for stem in defining]
    if sum(kept) * 2 > len(kept):
        return None
    is_away = since @ unit(now.mean(axis=0)) > since @ unit(then.mean(axis=0))
    moves = tuple(Move(later[at].key, key) for at in np.flatnonzero(is_away).tolist())
    why = (
        f"Its latest {len(now)} messages are {between:.0%} like those that confirmed it in {commit_ref(commit)}, "
        f"which are {tightness[0]:.0%} like each other. Accept to split them off, or reject to keep the new meaning."
    )
    return ProposalRow(Action.DRIFTED, why, key, moves=moves, spans=len(moves))


def _cohesion(vectors: np.ndarray) -> float:
    total = vectors.sum(axis=0)
    return float((total @ total - len(vectors)) / (len(vectors) * (len(vectors) - 1)))
