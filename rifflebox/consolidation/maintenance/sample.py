"""The part of a scope that one maintenance run looks at. Its size does not grow with the scope's."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rifflebox.consolidation.index.base import ConceptIndex
from rifflebox.consolidation.space import SAMPLE, Space
from rifflebox.ledger import commits, cursors, inbox, proposals
from rifflebox.ledger.plans import Plan
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import ConceptRow, Evidence
from rifflebox.ledger.transaction import Transaction, chunks

_OF_THE_POOL, FULL_SAMPLE = 3_000, 10_000
# Unless a person asked for it, a run costs in step with what has come since the last, down to this floor.
_FOR_A_NEW_MESSAGE, _LEAST_SAMPLE = 10, 3_000
# Concepts give in step with their sizes, within these bounds. About half of a scope's messages are in one.
_LEAST_OF_ONE, _MOST_OF_ONE, _IN_A_CONCEPT = 30, 700, 0.5
_MOST_CONCEPTS = 1_000
_NEIGHBOURS = 4
# A cursor at the commit from which the last run started.
LAST_START = "maintained"


@dataclass(frozen=True)
class Sample:
    space: Space
    concepts: dict[int, ConceptRow]
    """None that a person defined, since those keep their own boundaries."""
    changed: set[int]
    """Those that changed since the last run."""
    main_spans: dict[int | None, list[Evidence]]
    """The latest of each concept, and under None those of the pool."""
    usually_main: float
    """The share of concepts' spans that are main ones."""
    other_residuals: list[Evidence]
    extent: float
    """Its size as a share of a full sample's."""


def start(tx: Transaction, index: ConceptIndex) -> Plan:
    """A plan from the scope's head, to which the index must have caught up."""
    last = cursor.position if (cursor := cursors.read_if_present(tx, LAST_START)) else 0
    changed, concepts = evidence.concepts_changed_after(tx, last), dict[int, ConceptRow]()
    for concept in _most_in_need(tx, index, last, changed):
        if concept.seed is None:
            concepts[concept.id] = concept
        if len(concepts) == _MOST_CONCEPTS:
            break
    return Plan(commits.head(tx).number, inbox.taken(tx), list(concepts.values()), changed & concepts.keys())


def take(tx: Transaction, plan: Plan, *, is_scheduled: bool) -> Sample:
    space = Space.of(evidence.latest_main(tx, 2 * SAMPLE))
    usually_main = evidence.share_of_main_spans(tx, space.sample[0].key.event_id) if space.sample else 1
    concepts: dict[int, ConceptRow] = {}
    spans: dict[int | None, list[Evidence]] = {None: evidence.unmatched(tx, _OF_THE_POOL, main=True)}
    last = cursors.read_if_present(tx, proposals.MAINTAIN)
    new = plan.taken - (last.position if last else 0)
    allowed = min(max(_FOR_A_NEW_MESSAGE * new, _LEAST_SAMPLE), FULL_SAMPLE) if is_scheduled else FULL_SAMPLE
    room, share = allowed, FULL_SAMPLE / _IN_A_CONCEPT / (plan.taken or 1)
    for concept in plan.concepts:
        if room <= 0:
            break
        concepts[concept.id] = concept
        count = min(max(_LEAST_OF_ONE, math.ceil(concept.messages * share)), _MOST_OF_ONE)
        spans[concept.id] = evidence.of_concept(tx, concept.id, count, main=True)
        room -= len(spans[concept.id])
    sampled, extent = {span.key for span in spans[None]}, allowed / min(FULL_SAMPLE, plan.taken or 1)
    others = [span for span in evidence.unmatched(tx, 2 * allowed) if span.key not in sampled]
    return Sample(space, concepts, plan.changed, spans, usually_main, others, min(extent, 1) if room <= 0 else 1)


def _most_in_need(tx: Transaction, index: ConceptIndex, last: int, ids: set[int]) -> Iterator[ConceptRow]:
    """Those that changed most since the last run, each with its neighbours; then others, from a random id."""
    changed = evidence.live_concepts(tx, sorted(ids)[-3 * _MOST_CONCEPTS :])
    before = evidence.sizes_then(tx, last)
    by_growth = sorted(changed.values(), key=lambda each: (before.get(each.id, 0) / max(each.messages, 1), each.id))
    for some in chunks(by_growth, 20):
        yield from some
        near = index.nearest(tx.scope, np.array([each.mean for each in some]), _NEIGHBOURS + 1)
        yield from evidence.live_concepts(tx, near).values()
    first = random.Random(inbox.taken(tx)).randrange(evidence.last_concept_id(tx) + 1)
    yield from evidence.live_concepts(tx, evidence.live_ids(tx, first, _MOST_CONCEPTS)).values()
