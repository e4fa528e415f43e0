"""Draft the change that one batch makes. This reads the ledger and the index, and writes neither."""

from collections.abc import Sequence

from rifflebox.consolidation.index import ConceptIndex
from rifflebox.consolidation.matching import match
from rifflebox.consolidation.pool import Pool
from rifflebox.consolidation.revising import Revision
from rifflebox.consolidation.space import SAMPLE, Space
from rifflebox.ledger import evidence
from rifflebox.ledger.rows import Change, Placement, SpanKey, Standing, Waiting
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.policy import ConceptPolicy
from rifflebox.schemas.vocabulary import Reason, Status, Substance, Verdict

_CANDIDATES = 5
_DISCARDED_AS = {Substance.OTHER_LANGUAGE: Reason.OTHER_LANGUAGE, Substance.REPEAT: Reason.REPEAT}


def draft(
    tx: Transaction, index: ConceptIndex, batch: Sequence[Waiting], pool: Pool, policy: ConceptPolicy
) -> tuple[Change, Pool]:
    """The change, and the pool as it will stand once the change is committed."""
    change = Change([event.id for event in batch], {event.replaces for event in batch if event.replaces})
    readable = [event for event in batch if _sort_out(event, change)]
    spans = Pool.of(evidence.of_events(tx, (event.id for event in readable)))
    if len(spans) != sum(event.substances.count(Substance.TOPIC) for event in readable):
        raise ValueError("a span has no vector")

    space = Space.of([*evidence.latest_main(tx, SAMPLE), *(span for span in spans.evidence if span.main)])
    candidates = evidence.live_concepts(tx, index.nearest(tx.scope, spans.vectors, _CANDIDATES))
    pool = pool.without_events(change.withdrawn)
    matches = match(spans, pool, candidates, space, evidence.last_concept_id(tx), policy)
    revision = Revision(tx, space, policy, change)
    for span, placement in matches.placed:
        revision.place(span, placement)
    return revision.finish(), matches.pool + Pool.of(revision.released)


def _sort_out(event: Waiting, change: Change) -> bool:
    """Settle what needs no matching; True if the event is to be matched."""
    if event.outdated:
        change.standings[event.id] = Standing(Status.RETRACTED, detail="edited before it was consolidated")
    elif event.verdict == Verdict.QUARANTINE:
        change.standings[event.id] = Standing(Status.QUARANTINED)
    else:
        for position, substance in enumerate(event.substances):
            if substance != Substance.TOPIC:
                key = SpanKey(event.id, position)
                change.placements[key] = Placement(
                    key, substance, reason=_DISCARDED_AS.get(substance, Reason.NO_CONTENT)
                )
    return event.id not in change.standings
