"""Proposals from what the LLM judged, and what maintenance must then leave alone. This does not write the ledger."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from rifflebox.consolidation.maintenance.earlier import Earlier
from rifflebox.consolidation.space import Space
from rifflebox.ledger import proposals
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import Evidence, Move, ProposalRow, SpanKey
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.vocabulary import Action
from rifflebox.text.vectors import unit

# Concepts that are less alike than this are not merged, whatever a reply says.
LEAST_SIMILARITY = 0.25
# The rest of a concept is sorted by its vectors, so they must agree with the model on this share of the sample.
_LEAST_AGREEMENT = 0.75


def merges(tx: Transaction, space: Space, group: Collection[int], others: Collection[int]) -> Iterator[ProposalRow]:
    """Into the largest of a group that was judged the same. `others` were shown with it, and judged different."""
    followed = {each.concept_id for each in proposals.judged(tx, Action.MERGE)}
    now = evidence.survivors(tx, group)
    heirs = (to for key in group if (to := now[key]) and (to == key or (key in followed and to not in others)))
    concepts = sorted(evidence.live_concepts(tx, heirs).values(), key=lambda each: (-each.messages, each.id))
    if len(concepts) < 2:
        return
    centres, apart, joined = space.centres(concepts), proposals.kept_apart(tx), concepts[:1]
    earlier = Earlier(tx)
    for concept, similarity in zip(concepts[1:], (centres[1:] @ centres[0]).tolist(), strict=True):
        is_apart = any(frozenset((concept.id, it.id)) in apart or concept.side * it.side < 0 for it in joined)
        why = (
            "A model read messages of both, and judged that one change would satisfy them. "
            f"They are {similarity:.0%} alike."
        )
        found = ProposalRow(Action.MERGE, why, concept.id, joined[0].id, spans=concept.spans + joined[0].spans)
        if similarity >= LEAST_SIMILARITY and not is_apart and earlier.new_part(found):
            joined.append(concept)
            yield replace(found, author=proposals.LLM)


def split(
    tx: Transaction, space: Space, key: int, sides: Sequence[Collection[SpanKey]], fewest_voices: int
) -> ProposalRow | None:
    """Of a concept in which two sets of spans were judged to make different claims. The smaller part leaves."""
    spans = evidence.of_concept(tx, key)
    judged = [[at for at, span in enumerate(spans) if span.key in side] for side in sides]
    if min(len({spans[at].voice for at in side}) for side in judged) < max(2, fewest_voices):
        return None
    placed = space.place_spans(spans)
    sums = np.array([placed[side].sum(axis=0) for side in judged])
    # Each is compared with its own side without itself.
    agreed = sum(
        int(placed[at] @ unit(sums[own] - placed[at]) > placed[at] @ unit(sums[1 - own]))
        for own, side in enumerate(judged)
        for at in side
    )
    if agreed < _LEAST_AGREEMENT * sum(map(len, judged)):
        return None
    parts = (placed @ unit(sums).T).argmax(axis=1)
    parts[judged[0]], parts[judged[1]] = 0, 1
    smaller = int(2 * parts.sum() <= len(parts))
    moves = _free(tx, key, [spans[at] for at in np.flatnonzero(parts == smaller)])
    why = (
        f"A model read its messages, and judged that {len(judged[smaller])} of them make another claim than "
        f"{len(judged[1 - smaller])} others. All that are closer to that claim go with them."
    )
    found = ProposalRow(Action.SPLIT, why, key, moves=moves, spans=len(moves), author=proposals.LLM)
    return Earlier(tx).new_part(found) if moves else None


def without_reversals(tx: Transaction, proposal: ProposalRow) -> ProposalRow | None:
    """Maintenance may not part what the LLM has merged. Only messages that came since can outweigh that."""
    if proposal.author != proposals.MAINTAIN or proposal.action not in (Action.SPLIT, Action.MOVE, Action.DISSOLVE):
        return proposal
    judged = proposals.judged(tx, Action.MERGE)
    now = evidence.survivors(tx, (each.target_id for each in judged))
    if proposal.action == Action.DISSOLVE:
        merged = (each.spans for each in judged if now[each.target_id] == proposal.concept_id)
        return None if 2 * max(merged, default=0) > proposal.spans else proposal
    sources, kept = {move.source for move in proposal.moves}, set[SpanKey]()
    for merge in (each for each in judged if now[each.target_id] in sources):
        kept.update(each.key for each in evidence.placements_made_by(tx, merge.opened))
        if proposal.action == Action.SPLIT:  # which could as well take the survivor's own spans from the others
            kept.update(each.key for each in evidence.links_of_concept(tx.as_of(merge.opened), merge.target_id or 0))
    moves = tuple(move for move in proposal.moves if not (move.source and move.key in kept))
    is_spent = proposal.action == Action.SPLIT and 2 * len(moves) <= len(proposal.moves)
    return None if is_spent else replace(proposal, moves=moves)


def _free(tx: Transaction, key: int, spans: Sequence[Evidence]) -> tuple[Move, ...]:
    fixed = evidence.placed_by_a_person(tx, (span.key for span in spans))
    return tuple(Move(span.key, key) for span in spans if span.key not in fixed)
