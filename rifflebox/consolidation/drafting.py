"""Draft the change that one batch makes. This reads the ledger and the index, and writes neither."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rifflebox.consolidation.index import ConceptIndex
from rifflebox.consolidation.matching import Candidate, match
from rifflebox.consolidation.naming import name
from rifflebox.consolidation.pool import Pool
from rifflebox.ledger import evidence, reads
from rifflebox.ledger.rows import Change, ConceptRow, Evidence, Placement, SpanKey, Standing, Waiting
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.policy import ConceptPolicy
from rifflebox.schemas.vocabulary import Reason, State, Status, Substance, Verdict
from rifflebox.text import tone
from rifflebox.text.vectors import unpack
from rifflebox.text.words import term

_CANDIDATES = 5
_NAMING_SAMPLE = 200
# A concept is named again each time it grows by half, so naming costs little per message.
_RENAME_AT_GROWTH = 1.5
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

    shrunk = _withdraw(tx, change.withdrawn, policy)
    known = evidence.live_concepts(tx, index.nearest(tx.scope, spans.vectors, _CANDIDATES)) | shrunk
    last_id, pool = evidence.last_concept_id(tx), pool.without_events(change.withdrawn)
    matches = match(spans, pool, _candidates(tx, known), last_id, evidence.linked_spans(tx), policy)
    change.placements |= {each.key: each for each in matches.placements}

    voices = {span.voice for gained in matches.gained.values() for span in gained}
    earlier = {span.key.event_id for gained in matches.gained.values() for span in gained} - set(change.taken)
    placed_before = evidence.placements_of(tx, earlier)
    counted = evidence.already_counted(tx, voices, change.withdrawn)
    linked = {(each.key.event_id, each.concept_id) for each in placed_before}
    released: list[Evidence] = []
    for concept_id in sorted(matches.gained.keys() | shrunk.keys()):
        gained = matches.gained.get(concept_id, [])
        before = known.get(concept_id) or ConceptRow(concept_id, np.zeros_like(spans.vectors[0]))
        new_voices = {span.voice for span in gained if (span.voice, concept_id) not in counted}
        new_messages = {span.key.event_id for span in gained if (span.key.event_id, concept_id) not in linked}
        after = replace(_with(before, gained, len(new_voices), len(new_messages), policy), revision=before.revision + 1)
        change.concepts[concept_id] = after
        if concept_id in shrunk or _size_class(after) != _size_class(before):
            released += _rename(tx, change, after, gained, from_all=concept_id in shrunk)

    earlier |= {span.key.event_id for span in released} - set(change.taken)
    _settle_standings(change, readable, evidence.placements_of(tx, earlier))
    return change, matches.pool + Pool.of(released)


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


def _candidates(tx: Transaction, known: dict[int, ConceptRow]) -> dict[int, Candidate]:
    phrases = reads.phrases(tx, "key-phrase", known)
    return {
        key: Candidate(concept.total, concept.spans, {term(each.text) or "": each.weight for each in phrases[key]})
        for key, concept in known.items()
        if concept.spans
    }


def _withdraw(tx: Transaction, withdrawn: set[int], policy: ConceptPolicy) -> dict[int, ConceptRow]:
    """The concepts that these events supported, counted again from the rest of their evidence."""
    touched = {each.concept_id for each in evidence.placements_of(tx, withdrawn) if each.concept_id}
    shrunk = {}
    for concept in evidence.live_concepts(tx, touched).values():
        rest = [span for span in evidence.of_concept(tx, concept.id) if span.key.event_id not in withdrawn]
        voices, messages = {span.voice for span in rest}, {span.key.event_id for span in rest}
        shrunk[concept.id] = _with(_emptied(concept), rest, len(voices), len(messages), policy)
    return shrunk


def _with(
    concept: ConceptRow, gained: Sequence[Evidence], voices: int, messages: int, policy: ConceptPolicy
) -> ConceptRow:
    times = [time for time in (concept.first_seen, concept.last_seen, *(span.said for span in gained)) if time]
    return replace(
        concept,
        total=concept.total + unpack([span.vector for span in gained]).sum(axis=0) if gained else concept.total,
        spans=concept.spans + len(gained),
        support=concept.support + voices,
        messages=concept.messages + messages,
        state=State.CONFIRMED if concept.support + voices >= policy.voices_to_confirm else State.TENTATIVE,
        first_seen=min(times, default=None),
        last_seen=max(times, default=None),
    )


def _emptied(concept: ConceptRow) -> ConceptRow:
    return ConceptRow(concept.id, np.zeros_like(concept.total), revision=concept.revision, kind=concept.kind)


def _size_class(concept: ConceptRow) -> int:
    return int(math.log(concept.support, _RENAME_AT_GROWTH)) if concept.support else -1


def _rename(
    tx: Transaction, change: Change, concept: ConceptRow, gained: list[Evidence], *, from_all: bool
) -> list[Evidence]:
    """Name the concept again. One that withdrawals leave nameless is retracted, and its spans are returned."""
    kept = evidence.of_concept(tx, concept.id, None if from_all else _NAMING_SAMPLE) if concept.revision > 1 else []
    spans = [span for span in kept if span.key.event_id not in change.withdrawn] + gained
    kind = tone.prevailing(span.kind for span in spans)
    found = name(spans[-_NAMING_SAMPLE:], kind) or name(spans, kind)
    if found:
        change.concepts[concept.id], change.names[concept.id] = replace(concept, kind=kind), found
    elif from_all:
        change.concepts[concept.id], change.names[concept.id] = replace(_emptied(concept), state=State.RETRACTED), None
        change.placements |= {span.key: Placement(span.key, "retracted", reason=Reason.UNMATCHED) for span in spans}
        return spans
    return []


def _settle_standings(change: Change, batch: Sequence[Waiting], earlier: Sequence[Placement]) -> None:
    """An event's status follows from where its spans went. An earlier event gets a new one only if it differs."""
    before, after = defaultdict(list), defaultdict(list)
    for each in earlier:
        before[each.key.event_id].append(each)
    for each in ({each.key: each for each in earlier} | change.placements).values():
        after[each.key.event_id].append(each)
    change.standings |= {event.id: _standing(after[event.id]) for event in batch}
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
