"""What undoing an applied proposal changes. Evidence that has come since is kept, and goes where it fits."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rifflebox.consolidation.maintenance.apply import DEFINITIONS, SPLITS, merge, spans_at
from rifflebox.consolidation.revision import Revision
from rifflebox.consolidation.teaching.lessons import CORRECTED, Lessons
from rifflebox.consolidation.themes.changes import refile
from rifflebox.ledger import answers, proposals, themes
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.rows import (
    BY_A_PERSON,
    DEFINED,
    FOLLOWED,
    Change,
    ConceptRow,
    Move,
    Placement,
    ProposalRow,
    SpanKey,
)
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import concept_ref, proposal_ref
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.vocabulary import Action, Decision, Reason, State

_SETTINGS = (Action.RENAME, Action.UNNAME, Action.PIN, Action.UNPIN, Action.BOILERPLATE, Action.TOPICAL)
_PINNING = (*_SETTINGS, *SPLITS, Action.MERGE)
_SHAPING = (*DEFINITIONS, Action.TEACH)


def to_undo_first(tx: Transaction, proposal: ProposalRow) -> list[ProposalRow]:
    """A concept that is about to be unmade must give back those that were merged into it, and what it was taught."""
    made = proposal.target_id
    if not made or proposal.action == Action.MERGE or evidence.any_concepts(tx.as_of(proposal.opened - 1), [made]):
        return []
    later = proposals.applied_to(tx, made, proposal.opened)
    return [
        each for each in later if each.action in _SHAPING or (each.action == Action.MERGE and each.target_id == made)
    ]


def undone(
    revision: Revision, proposal: ProposalRow, decided_by: str, note: str | None, *, pins: bool = True
) -> Change:
    tx, commit = revision.tx, proposal.opened
    touched = evidence.concepts_revised_by(tx, commit)
    before, after = (evidence.any_concepts(tx.as_of(number), touched) for number in (commit - 1, commit))
    current = evidence.any_concepts(tx, touched)
    made = [key for key in touched if key not in before]
    if proposal.action in _SETTINGS:
        _require_latest(tx, current[proposal.concept_id or 0], proposal)
    if (
        proposal.action in _SHAPING
        and (shaped := after[proposal.target_id or proposal.concept_id or 0]).seed is not None
    ):
        _require_latest_boundary(tx, shaped.id, proposal)
    revived = {key for key in before if before[key].is_live and not after[key].is_live and not current[key].is_live}
    for key in revived:
        revision.edit(key, state=State.TENTATIVE, merged_into=None)
    revision.change.filings |= themes.filed_again(tx, commit - 1, revived)
    if proposal.action == Action.MERGE and revived:
        _return_later_spans(revision, proposal)

    kept = proposal.target_id if proposal.action == Action.MERGE else proposal.concept_id
    parent = kept if kept in revived else evidence.survivors(tx, [kept])[kept]
    for key in (key for key in made if current[key].is_live):
        if proposal.action in SPLITS and parent and parent != key:
            merge(revision, key, parent)
        else:
            revision.edit(key, state=State.ARCHIVED)
    moves = _return_spans(revision, commit, revived)
    _restore_settings(revision, proposal, {key: each for key, each in before.items() if current[key].is_live}, after)
    if (
        pins
        and proposal.author in (proposals.MAINTAIN, proposals.LLM)
        and proposal.action in (Action.MERGE, Action.SPLIT, Action.DISSOLVE)
    ):
        for key in filter(None, {*revived, parent}):
            revision.edit(key, pinned=True)

    _unlearn(revision, commit)
    if proposal.action in (*DEFINITIONS, Action.BOILERPLATE):
        refile(tx, revision.change, commit)
    if proposal.action in DEFINITIONS:
        revision.change.filings |= dict.fromkeys(made)
        _point_back(revision, commit, made)

    change = revision.finish()
    change.proposals = [replace(proposal, state=Decision.UNDONE, moves=moves, decided_by=decided_by, note=note)]
    return change


def _require_latest(tx: Transaction, concept: ConceptRow, proposal: ProposalRow) -> None:
    """A name or setting can be taken back only while it is the one in force."""
    refusal = f"Cannot undo {proposal_ref(proposal.id)}: {concept_ref(concept.id)}"
    if not concept.is_live:
        raise InputError(f"{refusal} has since been {concept.state}.")
    for later in proposals.applied_to(tx, concept.id, proposal.opened):
        if later.action in _SETTINGS or later.label:
            raise InputError(f"{refusal} was changed again by {proposal_ref(later.id)}. Undo that first.")


def _require_latest_boundary(tx: Transaction, key: int, proposal: ProposalRow) -> None:
    for later in proposals.applied_to(tx, key, proposal.opened):
        if later.action in _SHAPING:
            refusal = f"Cannot undo {proposal_ref(proposal.id)}: {concept_ref(key)}"
            raise InputError(f"{refusal} was changed again by {proposal_ref(later.id)}. Undo that first.")


def _unlearn(revision: Revision, commit: int) -> None:
    """Take back the commit's answers. What has followed them since goes where the span that it followed now is."""
    tx, change, given = revision.tx, revision.change, answers.given_in(revision.tx, commit)
    if not given:
        return
    earlier = {key: answers.about(tx.as_of(commit - 1), key) for key in {each.concept_id for each in given}}
    change.answers |= {(it.concept_id, it.key.event_id): earlier[it.concept_id].get(it.key.event_id) for it in given}
    gone = Lessons.of(tx, revision.space, (each for each in given if each.is_right))
    others = (each for each in answers.lessons(tx) if (each.concept_id, each.key.event_id) not in change.answers)
    kept = Lessons.of(tx, revision.space, [*others, *filter(None, change.answers.values())])
    returning = defaultdict(list)
    for key in sorted({each.concept_id for each in gone.taught}):
        spans = [span for span in evidence.of_concept(tx, key) if span.key not in change.placements]
        rules = {it.key: it.rule for it in evidence.placements_of(tx, (span.key.event_id for span in spans))}
        for span in (span for span in spans if rules[span.key] == FOLLOWED and not kept.about(span).get(key)):
            for leader in gone.on(span)[:1]:
                home = change.placements.get(leader.key)
                returning[home.concept_id if home else None].append(span)
    for destination, some in returning.items():
        revision.move(some, destination, "undone")


def _point_back(revision: Revision, commit: int, unmade: list[int]) -> None:
    """A residual that has come to be counted in an unmade concept's theme goes back to the theme that it was in."""
    tx = revision.tx
    spans = {it.key: it for it in evidence.left_unmatched_after(tx, commit) if it.key not in revision.change.placements}
    near = [it for it in evidence.placements_of(tx, (key.event_id for key in spans)) if it.nearest_id in unmade]
    earlier = {it.key: it for it in evidence.placements_of(tx.as_of(commit - 1), (it.key.event_id for it in near))}
    for each in (each for each in near if each.key in spans):
        revision.place(spans[each.key], _in_the_pool(earlier.get(each.key, each._replace(nearest_id=None)), each.rule))


def _in_the_pool(was: Placement, rule: str) -> Placement:
    """As near to a concept as it was, since that decides its theme."""
    return Placement(was.key, rule, None, Reason.UNMATCHED, was.score if was.nearest_id else None, was.nearest_id)


def unmerged_spans(tx: Transaction, sources: Iterable[int | None]) -> dict[tuple[SpanKey, int | None], int | None]:
    """Where spans belong that these concepts had only through a merge which has been undone."""
    undone_merges = (each for key in filter(None, set(sources)) for each in proposals.unmerged_from(tx, key))
    return {(move.key, move.destination): move.source for each in undone_merges for move in each.moves}


def _return_spans(revision: Revision, commit: int, revived: set[int]) -> tuple[Move, ...]:
    """Those that the commit moved and that are still where it put them. Returns the commit's own moves."""
    tx = revision.tx
    made = evidence.placements_made_by(tx, commit)
    events = {each.key.event_id for each in made}
    earlier = {each.key: each for each in evidence.placements_of(tx.as_of(commit - 1), events)}
    current = {each.key: each for each in evidence.placements_of(tx, events)}
    unmerged = unmerged_spans(tx, (each.concept_id for each in earlier.values() if each.rule == "merged"))
    now = evidence.survivors(tx, {*(each.concept_id for each in (*made, *earlier.values())), *unmerged.values()})
    spans, returning = spans_at(tx, (each.key for each in made)), defaultdict(list)
    for each in made:
        held, source = current.get(each.key), earlier[each.key].concept_id
        source = unmerged.get((each.key, source), source) if earlier[each.key].rule == "merged" else source
        was_moved_by_a_person = held and held.rule == BY_A_PERSON != each.rule
        is_regrouped = held and each.rule == CORRECTED and held.rule not in (FOLLOWED, DEFINED)
        is_adrift = is_regrouped or (source in revived and each.concept_id is None)
        if held and not was_moved_by_a_person and (held.concept_id == now[each.concept_id] or is_adrift):
            rule = earlier[each.key].rule if earlier[each.key].rule in (BY_A_PERSON, FOLLOWED, DEFINED) else "undone"
            returning[source if source in revived else now[source], rule].append(spans[each.key])
    for (destination, rule), some in returning.items():
        if destination:
            revision.move(some, destination, rule)
        else:
            for span in some:
                revision.place(span, _in_the_pool(earlier[span.key], rule))
    return tuple(Move(each.key, earlier[each.key].concept_id, each.concept_id) for each in made)


def _return_later_spans(revision: Revision, merged: ProposalRow) -> None:
    """What joined the survivor after the merge goes to whichever of the two it is closer to."""
    tx, then = revision.tx, revision.tx.as_of(merged.opened - 1)
    survivor = evidence.survivors(tx, [merged.target_id])[merged.target_id]
    sides = [evidence.of_concept(then, key or 0) for key in (merged.concept_id, merged.target_id)]
    if survivor != merged.target_id or not survivor or not all(sides):
        return
    known = {span.key for side in sides for span in side}
    later = [span for span in evidence.of_concept(tx, survivor) if span.key not in known]
    fixed = evidence.placed_by_a_person(tx, (span.key for span in later))
    if later := [span for span in later if span.key not in fixed]:
        centres = np.array([revision.space.place_spans(side).mean(axis=0) for side in sides])
        fits = revision.space.place_spans(later) @ (centres / np.linalg.norm(centres, axis=1, keepdims=True)).T
        revision.move([later[row] for row in np.flatnonzero(fits[:, 0] > fits[:, 1])], merged.concept_id, "undone")


def _restore_settings(
    revision: Revision, proposal: ProposalRow, before: dict[int, ConceptRow], after: dict[int, ConceptRow]
) -> None:
    earlier, later = (_given_names(revision.tx.as_of(it), before) for it in (proposal.opened - 1, proposal.opened))
    for key, was in before.items():
        # What a person has decided since stands.
        since = proposals.applied_to(revision.tx, key, proposal.opened)
        since = [each for each in since if each.decided_by != proposals.APPLY and each.action in _PINNING]
        for setting in ("boilerplate", "dormant") if since else ("boilerplate", "dormant", "pinned"):
            if getattr(was, setting) != getattr(after[key], setting):
                revision.edit(key, **{setting: getattr(was, setting)})
        if proposal.action == Action.ARCHIVE and was.state != State.STALE:
            revision.edit(key, state=was.state)
        if earlier.get(key) != later.get(key) and not any(_names(each, key) for each in since):
            title, *_ = reads.phrases(revision.tx.as_of(proposal.opened - 1), "label", [key]).get(key, [None])
            revision.label(key, title.text if title else None, title.event_id if title else None)
        is_shaped = proposal.action in _SHAPING and key == (proposal.target_id or proposal.concept_id)
        if is_shaped and after[key].seed is not None:
            _restore_seed(revision, proposal, was)


def _given_names(tx: Transaction, keys: Iterable[int]) -> dict[int, str]:
    return {key: label.text for key, (label, *_) in reads.phrases(tx, "label", keys).items() if not label.event_id}


def _names(proposal: ProposalRow, key: int) -> bool:
    return bool(proposal.label or proposal.action == Action.UNNAME) and key == (
        proposal.target_id or proposal.concept_id
    )


def _restore_seed(revision: Revision, proposal: ProposalRow, was: ConceptRow) -> None:
    tx, key = revision.tx, was.id
    if reads.log(tx, number=proposal.opened)[0].producer.model != reads.log(tx, 1)[0].producer.model:
        raise InputError("The store has changed its model since. Define the concept again as it was.")
    revision.edit(key, seed=was.seed, reach=was.reach)
    then = tx.as_of(proposal.opened - 1)
    roles = ("description", "example")
    revision.change.seed_texts[key] = {role: tuple(reads.phrases(then, role, [key]).get(key, ())) for role in roles}
