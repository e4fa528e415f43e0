"""Looking again at the merges that leaned on evidence which is being withdrawn."""

from collections.abc import Sequence
from dataclasses import replace

from rifflebox.consolidation.maintenance.communities import SAME_CENTRE
from rifflebox.consolidation.revision import Revision
from rifflebox.ledger import proposals
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import Evidence, ProposalRow
from rifflebox.schemas.base import proposal_ref
from rifflebox.schemas.vocabulary import Action, Decision, State
from rifflebox.text.vectors import unpack

_SAMPLE = 400
# A merge leaned on evidence that was this share of a side, or that made the sides this much more alike.
_LARGE_SHARE, _LARGE_DROP = 0.25, 0.1


def review_merges(revision: Revision) -> int:
    """Retract a merged concept that has nothing left, and propose to take apart a pair that is no longer alike.

    Returns how many merges had any of the evidence.
    """
    tx, withdrawn = revision.tx, revision.change.withdrawn
    if not revision.namer.tainted:
        return 0
    asked = {each.concept_id for each in proposals.of_action(tx, Action.UNMERGE) if each.state == Decision.OPEN}
    reviewed, found = 0, []
    for merge in proposals.merges_among(tx, revision.namer.tainted):
        then, key = tx.as_of(merge.opened - 1), merge.concept_id or 0
        sides = [evidence.of_concept(then, side or 0, _SAMPLE) for side in (key, merge.target_id)]
        events = {span.key.event_id for side in sides for span in side}
        if events.isdisjoint(withdrawn) or evidence.any_concepts(tx, [key])[key].state != State.MERGED:
            continue
        reviewed += 1
        standing = {each.key.event_id for each in evidence.placements_of(tx, events - withdrawn)}
        left = [[span for span in side if span.key.event_id in standing] for side in sides]
        if not left[0] and len(sides[0]) < _SAMPLE:
            revision.edit(key, state=State.RETRACTED, merged_into=None)
        elif min(len({span.voice for span in side}) for side in left) >= 2 and key not in asked:
            was, now = _similarity(revision, sides), _similarity(revision, left)
            lost = max(1 - len(rest) / len(side) for rest, side in zip(left, sides, strict=True))
            if now < SAME_CENTRE and (lost >= _LARGE_SHARE or was - now >= _LARGE_DROP):
                why = (
                    f"{proposal_ref(merge.id)} merged them on evidence that has been withdrawn. "
                    f"They were {was:.0%} alike with it, and are {now:.0%} alike without."
                )
                found.append(ProposalRow(Action.UNMERGE, why, key, merge.target_id, spans=len(left[0])))
    revision.change.proposals += [replace(each, id=n) for n, each in enumerate(found, proposals.last_id(tx) + 1)]
    return reviewed


def _similarity(revision: Revision, sides: Sequence[Sequence[Evidence]]) -> float:
    one, other = (revision.space.place(unpack([span.vector for span in side]).mean(axis=0)) for side in sides)
    return float(one @ other)
