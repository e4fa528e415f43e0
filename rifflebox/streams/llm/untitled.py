"""The concepts, themes and incidents that are due a written title."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rifflebox.ledger import incidents, themes, written
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.rows import ConceptRow, Evidence
from rifflebox.ledger.transaction import Transaction
from rifflebox.ledger.written import Role
from rifflebox.schemas.incidents import Course
from rifflebox.streams.llm.samples import has_changed, said_in
from rifflebox.text.vectors import Vectors

FEWEST_VOICES = 3
# The largest concepts and themes, and the latest incidents.
_MOST_CONCEPTS, _MOST_THEMES, _MOST_INCIDENTS = 300, 60, 30
_DRAWN_FROM = 200


class Owner(NamedTuple):
    id: int
    messages: int
    spans: Callable[[], Sequence[Evidence]]
    mean: Vectors | None
    """By which its siblings are found. An incident has none."""
    is_fixed: bool = False
    """A person has named or pinned it."""


def owners(tx: Transaction, role: Role) -> list[Owner]:
    if role == Role.INCIDENT:
        return _incidents(tx)
    live = [each for each in evidence.live_concepts(tx).values() if not (each.boilerplate or each.dormant)]
    live.sort(key=lambda each: (-each.messages, each.id))
    return _themes(tx, live) if role == Role.THEME else _concepts(tx, live[:_MOST_CONCEPTS])


def due(tx: Transaction, role: Role, found: Sequence[Owner], producer: str | None) -> list[Owner]:
    """Untitled by this model and prompt, or of quite another size since, or without most of its sample."""
    tried = written.writings(tx, role)
    homes = _homes(tx, role, (event_id for each in tried.values() for event_id in each.own), tried)

    def is_due(owner: Owner) -> bool:
        if not (was := tried.get(owner.id)) or was.producer != producer or has_changed(was.messages, owner.messages):
            return True
        return 2 * sum((event_id, owner.id) in homes for event_id in was.own) <= len(was.own)

    return [each for each in found if not each.is_fixed and is_due(each)]


def _concepts(tx: Transaction, live: Sequence[ConceptRow]) -> list[Owner]:
    named = {key for key, own in reads.phrases(tx, "label").items() if not own[0].event_id}
    return [
        Owner(each.id, each.messages, partial(said_in, tx, each), each.mean, each.pinned or each.id in named)
        for each in live
        if each.voices >= FEWEST_VOICES
    ]


def _themes(tx: Transaction, live: Sequence[ConceptRow]) -> list[Owner]:
    filed, known, under = themes.filed(tx), themes.rows(tx), defaultdict(list)
    for each in (each for each in live if each.id in filed):
        under[filed[each.id].theme_id].append(each)

    def owner(key: int, own: Sequence[ConceptRow]) -> Owner:
        size = sum(each.messages for each in own)

        def spans() -> list[Evidence]:
            return [span for it in own for span in said_in(tx, it, math.ceil(_DRAWN_FROM * it.messages / size))]

        mean = np.average([it.mean for it in own], axis=0, weights=[it.messages for it in own])
        return Owner(key, size, spans, mean.astype(np.float32), known[key].pinned)

    found = [owner(key, own) for key, own in under.items() if sum(each.voices for each in own) >= FEWEST_VOICES]
    return sorted(found, key=lambda each: (-each.messages, each.id))[:_MOST_THEMES]


def _incidents(tx: Transaction) -> list[Owner]:
    keys = [row.id for row in incidents.rows(tx) if row.course != Course.WITHDRAWN][::-1][:_MOST_INCIDENTS]
    members = incidents.members(tx, keys)

    def spans(key: int) -> list[Evidence]:
        return evidence.of_events(tx, (it.event for it in members[key][:: len(members[key]) // _DRAWN_FROM + 1]))

    return [Owner(key, len(members[key]), partial(spans, key), None) for key in keys]


def _homes(tx: Transaction, role: Role, event_ids: Iterable[int], keys: Iterable[int]) -> set[tuple[int, int]]:
    """Each event with each owner that it is in now."""
    if role == Role.CONCEPT:
        return {(each.key.event_id, each.concept_id or 0) for each in evidence.placements_of(tx, event_ids)}
    if role == Role.THEME:
        return {(event_id, key) for event_id, own in themes.of_events(tx, event_ids).items() for key in own}
    return {(each.event, key) for key, own in incidents.members(tx, keys).items() for each in own}
