"""Draft the change that one batch makes. This reads the ledger and the index, and writes neither."""

from collections.abc import Sequence

from rifflebox.consolidation.batch.match import match
from rifflebox.consolidation.batch.pool import Pool
from rifflebox.consolidation.index.base import ConceptIndex
from rifflebox.consolidation.review.holds import holds_for
from rifflebox.consolidation.review.merges import review_merges
from rifflebox.consolidation.revision import Revision
from rifflebox.consolidation.space import Space
from rifflebox.consolidation.teaching.lessons import Lessons
from rifflebox.ledger import proposals
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import SUPERSEDED, Change, Evidence, PendingEvent, Placement, SpanKey, Standing
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.vocabulary import Reason, Status, Substance, Tier, Verdict

_CANDIDATES = 5
_NEVER_BELIEVED = (Substance.OWNED_FACT, Substance.KNOW_HOW, Substance.OWN_OUTPUT)
_DISCARDED_AS = {
    Substance.OTHER_LANGUAGE: Reason.OTHER_LANGUAGE,
    Substance.OWNED_FACT: Reason.OWNED_FACT,
    Substance.KNOW_HOW: Reason.KNOW_HOW,
    Substance.REPEAT: Reason.REPEAT,
    Substance.OWN_OUTPUT: Reason.OWN_OUTPUT,
}


def draft(
    tx: Transaction,
    index: ConceptIndex,
    pool: Pool,
    latest: Sequence[Evidence],
    policy: Policy,
    batch: Sequence[PendingEvent],
) -> Change:
    change = Change([event.id for event in batch], {event.replaces for event in batch if event.replaces})
    holds = holds_for(
        tx, [event.id for event in batch if Substance.OWN_OUTPUT not in event.substances], policy.campaigns
    )
    change.verdicts, change.sketches = holds.verdicts, holds.sketches
    change.withdrawn |= holds.earlier
    change.standings |= dict.fromkeys(holds.earlier, Standing(Status.QUARANTINED))
    readable = [event for event in batch if _sort_out(event, change)]
    spans = Pool.of(evidence.of_events(tx, (event.id for event in readable)))
    if len(spans) != sum(event.substances.count(Substance.TOPIC) for event in readable):
        raise ValueError("a span has no vector")

    space = Space.of([*latest, *(span for span in spans.evidence if span.main)])
    lessons = Lessons.load(tx, space)
    near = {*index.nearest(tx.scope, spans.vectors, _CANDIDATES), *(each.concept_id for each in lessons.taught)}
    candidates = evidence.live_concepts(tx, near)
    pool = pool.without_events(change.withdrawn)
    refused = proposals.refused_groups(tx)
    placed = match(spans, pool, candidates, refused, lessons, evidence.last_concept_id(tx), policy.concepts)
    revision = Revision(tx, space, policy.concepts, change)
    if holds.earlier:
        review_merges(revision)
    for span, placement in placed:
        revision.place(span, placement)
    return revision.finish()


def _sort_out(event: PendingEvent, change: Change) -> bool:
    """Settle what needs no matching; True if the event is to be matched. What an authority says is no feedback."""
    if event.outdated:
        change.standings[event.id] = Standing(Status.RETRACTED, detail=SUPERSEDED)
    elif event.verdict == Verdict.QUARANTINE or event.id in change.verdicts:
        change.standings[event.id] = Standing(Status.QUARANTINED)
    else:
        for position, substance in enumerate(event.substances):
            key = SpanKey(event.id, position)
            if substance is None:
                continue
            if event.tier == Tier.AUTHORITY and substance not in _NEVER_BELIEVED:
                change.placements[key] = Placement(key, Reason.BELIEF, reason=Reason.BELIEF)
            elif substance != Substance.TOPIC:
                change.placements[key] = discarded(key, substance)
    return event.id not in change.standings and event.tier != Tier.AUTHORITY


def discarded(key: SpanKey, substance: Substance) -> Placement:
    return Placement(key, substance, reason=_DISCARDED_AS.get(substance, Reason.NO_CONTENT))
