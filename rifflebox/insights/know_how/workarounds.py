"""What customers say they tried against each problem, and whether it helped."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from rifflebox.consolidation.maintenance.maintainer import space_of
from rifflebox.ledger import incidents
from rifflebox.ledger.queries import evidence, steps
from rifflebox.ledger.queries.selection import concept_ids, resolved
from rifflebox.ledger.queries.steps import Found
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import concept_ref, event_ref, ref_number
from rifflebox.schemas.know_how import KnowHow, KnowHowState, know_how_ref
from rifflebox.schemas.selection import Selection
from rifflebox.schemas.vocabulary import Advice, Kind, Status
from rifflebox.text.clean import readable
from rifflebox.text.prose import capitalised
from rifflebox.text.vectors import Vectors, unpack

_SAME_STEP = 0.66
# For a message in no concept, by its length. A remedy is less like its problem than a report is, and a long message
# has more chances to match by accident.
_LENGTHS, _LEAST_FITS = (170, 380), (0.42, 0.72)
_STEPS_AT_ONCE, _LATEST_STEPS = 128, 10_000


def workarounds(tx: Transaction, selection: Selection) -> list[KnowHow]:
    """Those that helped most voices come first, and those for no concept last."""
    found = []
    for concept, own in _by_problem(tx, resolved(tx, selection)).items():
        vectors = unpack([each.vector for each in own])
        found += [_workaround(concept, [own[at] for at in rows], vectors[rows]) for rows in _same_steps(vectors)]
    return sorted(found, key=lambda each: (not each.concept, -each.worked, -each.failed, ref_number(each.refs[0])))


def _by_problem(tx: Transaction, selection: Selection) -> dict[int | None, list[Found]]:
    """A message that only gives a workaround supports no problem, so no selection of one holds it."""
    own, found = steps.tried(tx, selection, _LATEST_STEPS), defaultdict(list)
    outside = selection.but(concepts=(), incident=None, status=Status.RESIDUAL)
    if selection.incident:
        (row,) = incidents.rows(tx, ids=[ref_number(selection.incident)])
        concept, more = steps.commonest_concept(tx, selection), steps.tried(tx, outside, _LATEST_STEPS)
        more = [it for it in more if it.said and row.onset <= it.said <= (row.ended or it.said)] if concept else []
        return {concept: sorted({*own, *(step for step, home in _with_concepts(tx, more) if home == concept)})}
    wanted = concept_ids(tx, selection)
    for step, home in _with_concepts(tx, sorted(own + steps.tried(tx, outside, _LATEST_STEPS)) if wanted else own):
        if not wanted or home in wanted:
            found[home].append(step)
    return found


def _with_concepts(tx: Transaction, found: Sequence[Found]) -> Iterator[tuple[Found, int | None]]:
    """Each is for the nearest of its message's own problems, or with none, for any that is near enough."""
    live = evidence.live_concepts(tx).values() if found else ()
    if not (problems := [each for each in live if each.kind != Kind.PRAISE and not each.boilerplate]):
        yield from ((step, None) for step in found)
        return
    space, placed = space_of(tx), steps.concepts_of(tx, (each.event_id for each in found))
    fits = space.place(unpack([each.about for each in found])) @ space.centres(problems).T
    columns, nearest = {each.id: at for at, each in enumerate(problems)}, fits.argmax(axis=1)
    is_near = fits.max(axis=1) >= np.interp([each.length for each in found], _LENGTHS, _LEAST_FITS)
    for row, step in enumerate(found):
        own = [key for key in sorted(placed[step.event_id]) if key in columns]
        other = problems[nearest[row]].id if is_near[row] and not placed[step.event_id] else None
        yield step, max(own, key=lambda key: fits[row, columns[key]], default=other)


def _same_steps(vectors: Vectors) -> list[list[int]]:
    """Each joins the earliest group whose first step it is like, so a later message changes no group's id."""
    groups: dict[int, list[int]] = {}
    for start in range(0, len(vectors), _STEPS_AT_ONCE):
        rows = list(range(start, min(start + _STEPS_AT_ONCE, len(vectors))))
        firsts, is_first = [*groups, *rows], np.arange(len(groups) + len(rows)) < len(groups)
        for column, similarity in enumerate(vectors[rows] @ vectors[firsts].T, len(groups)):
            is_first[column] = True  # it is like itself, if like no earlier one
            earliest = int((is_first & (similarity >= _SAME_STEP)).argmax())
            is_first[column] = earliest == column
            groups.setdefault(firsts[earliest], []).append(firsts[column])
    return list(groups.values())


def _workaround(concept: int | None, own: Sequence[Found], vectors: Vectors) -> KnowHow:
    in_time = sorted(own, key=lambda each: each.said.timestamp() if each.said else 0)
    last = {each.voice: each.advice for each in in_time}
    counted = [each for each in own if each.advice == last[each.voice]]
    typical = (own[at] for at in np.argsort(-np.round(vectors @ vectors.sum(axis=0), 3), kind="stable"))
    # Its sentence is shown beside its counts, so it comes from the larger of them.
    usual = Advice.WORKED if 2 * list(last.values()).count(Advice.WORKED) >= len(last) else Advice.FAILED
    quotable = (each for each in typical if each.is_quotable)
    named = max(quotable, key=lambda each: (each.advice == last[each.voice], each.advice == usual), default=None)
    label, messages = readable(named.text) if named else "", {each.event_id: each.sender_id for each in counted}
    worked, failed = ([each for each in counted if each.advice == side] for side in (Advice.WORKED, Advice.FAILED))
    return KnowHow(
        id=know_how_ref(*own[0].key),
        label=capitalised(label),
        kind="workaround",
        state=KnowHowState.UNVERIFIED,
        events=tuple(messages.values()),
        refs=tuple(map(event_ref, messages)),
        quote=readable(named.sentence) if named else "",
        concept=concept_ref(concept) if concept else None,
        worked=len({each.voice for each in worked}),
        failed=len({each.voice for each in failed}),
        worked_refs=tuple(dict.fromkeys(event_ref(each.event_id) for each in worked)),
        failed_refs=tuple(dict.fromkeys(event_ref(each.event_id) for each in failed)),
    )
