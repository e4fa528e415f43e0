"""Giving messages new spans in one commit. They are consolidated again, and the concepts that they made live on."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from rifflebox.consolidation.batch.draft import discarded
from rifflebox.consolidation.beliefs.reconcile import commit_with_beliefs
from rifflebox.consolidation.maintenance.maintainer import space_of
from rifflebox.consolidation.revision import Revision
from rifflebox.consolidation.states import settle_standings
from rifflebox.ledger import commits, cursors, inbox, proposals, readings, versions
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.rows import Change, Evidence, NewSpan, SpanKey
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.vocabulary import Status, Substance
from rifflebox.text.vectors import unpack

_RULE = "read-again"
_SAY_THE_SAME = 0.8
_COMPARED = 500


def reread(
    tx: Transaction, new: Mapping[int, Sequence[NewSpan]], reader: str, policy: Policy, signature: commits.Signature
) -> None:
    """Call it with the head locked. A concept that would lose most of its spans keeps a few of their successors."""
    base = commits.head(tx)
    placed = {each.id for each in versions.among(tx, new) if each.status != Status.PENDING}
    old = {each.key: each.concept_id for each in evidence.placements_of(tx, placed) if each.concept_id}
    revision = Revision(tx, space_of(tx), policy.concepts, change := Change(withdrawn=placed))
    first = readings.replace(tx, signature.producer.model, reader, new)

    fresh = defaultdict(list)
    for span in evidence.of_events(tx, {key.event_id for key in old}):
        fresh[span.key.event_id].append(span)
    homes = dict(_heirs(tx, old, fresh, policy.concepts.voices_to_add))
    staying = sorted({key.event_id for key in homes})
    moves = defaultdict(list)
    for event_id in staying:
        for span in fresh[event_id]:
            moves[homes.get(span.key)].append(span)
        for at, each in enumerate(new[event_id], first[event_id]):
            if each.read.substance != Substance.TOPIC:
                change.placements[SpanKey(event_id, at)] = discarded(SpanKey(event_id, at), each.read.substance)
    for concept_id, spans in moves.items():
        revision.move(spans, concept_id, _RULE)
    revision.finish()

    own = Change(taken=staying, placements={key: it for key, it in change.placements.items() if key.event_id in placed})
    settle_standings(tx, own)
    change.standings |= own.standings
    change.requeued = placed - set(staying)
    commit_with_beliefs(tx, base, change, signature, policy)
    cursors.rewind(tx, proposals.MAINTAIN, inbox.taken(tx))  # so that maintenance takes them for new


def _heirs(
    tx: Transaction, old: Mapping[SpanKey, int], fresh: Mapping[int, Sequence[Evidence]], voices: int
) -> Iterator[tuple[SpanKey, int]]:
    """For each such concept, new spans that say what most of its messages now say. A person's concepts choose first."""
    leaving = defaultdict(list)
    for span_key, concept_id in old.items():
        leaving[concept_id].append(span_key.event_id)
    concepts, labels = evidence.live_concepts(tx, leaving), reads.phrases(tx, "label", leaving)
    curated = {key for key, it in concepts.items() if it.pinned or any(not e.event_id for e in labels.get(key, ()))}
    taken: set[SpanKey] = set()
    for key in sorted(concepts, key=lambda key: (key not in curated, -concepts[key].spans, key)):
        spans = [span for event_id in sorted(set(leaving[key])) for span in fresh.get(event_id, ())]
        spans = [it for it in spans if it.key not in taken and it.side * concepts[key].side >= 0][-_COMPARED:]
        if not spans or 2 * len(leaving[key]) < concepts[key].spans:
            continue
        vectors = unpack([each.vector for each in spans])
        similarity = vectors @ vectors.T
        typical = similarity[np.argmax((similarity >= _SAY_THE_SAME).sum(axis=1) + similarity.mean(axis=1))]
        core = [spans[at] for at in np.argsort(-typical, kind="stable") if typical[at] >= _SAY_THE_SAME]
        # Its other points would wait in the pool, so a message with few is the better to keep.
        by_voice = {each.voice: each for each in sorted(core, key=lambda it: -len(fresh[it.key.event_id]))}
        heirs = sorted(by_voice.values(), key=lambda it: len(fresh[it.key.event_id]))[:voices]
        if len(heirs) == voices or key in curated:
            taken |= {each.key for each in heirs}
            yield from ((each.key, key) for each in heirs)
