"""What applying a proposal changes. This reads the ledger and does not write it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from rifflebox.consolidation.maintenance.judgements import without_reversals
from rifflebox.consolidation.maintenance.stale import as_it_stands
from rifflebox.consolidation.revision import Revision
from rifflebox.consolidation.space import SAMPLE, Space
from rifflebox.consolidation.teaching.lessons import Lessons
from rifflebox.consolidation.themes import changes
from rifflebox.ledger import answers, assignments, proposals, themes
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.rows import BY_A_PERSON, Change, Evidence, ProposalRow, SpanKey
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import concept_ref
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.policy import MaintenancePolicy
from rifflebox.schemas.vocabulary import MAKING_A_CONCEPT, ON_THEMES, Action, Decision, State

SPLITS = (Action.SPLIT, Action.DRIFTED)
DEFINITIONS = (Action.IMPORT, Action.DEFINE)
# The policy's word for what is proposed for themes.
_ALLOWED_AS = {Action.MERGE_THEMES: Action.MERGE, Action.MOVE_TO_THEME: Action.MOVE}
_RULES = {Action.SPLIT: "split", Action.DRIFTED: "split", Action.PROMOTE: "promoted", Action.MOVE: "regrouped"}


def may_apply_itself(tx: Transaction, proposal: ProposalRow, policy: MaintenancePolicy) -> bool:
    if _ALLOWED_AS.get(proposal.action, proposal.action) not in policy.apply or proposal.decided_by:
        return False
    if proposal.author not in (proposals.MAINTAIN, proposals.LLM):  # an agent's
        return False
    if proposal.action in ON_THEMES:
        return changes.is_free(tx, proposal)
    concepts = evidence.live_concepts(tx, (key for key in (proposal.concept_id, proposal.target_id) if key))
    moved = len(proposal.moves)
    if proposal.action in (Action.MERGE, Action.DISSOLVE) and proposal.concept_id in concepts:
        if concept_ref(proposal.concept_id) in assignments.in_force(tx):  # someone is following it
            return False
        moved = concepts[proposal.concept_id].spans
    if moved > policy.most_moves or any(each.pinned for each in concepts.values()):
        return False
    return not (proposal.action == Action.MERGE and len(concepts) == 2 and _are_taught_apart(tx, *concepts))


def _are_taught_apart(tx: Transaction, one: int, other: int) -> bool:
    """Whether either holds something like what a person took out of the other."""
    if not any(it.teaches and not it.is_right for key in (one, other) for it in answers.about(tx, key).values()):
        return False
    lessons = Lessons.load(tx, Space.of(evidence.latest_main(tx, SAMPLE)))
    pairs = ((one, other), (other, one))
    return not all(lessons.allow(span, to) for key, to in pairs for span in evidence.of_concept(tx, key, SAMPLE))


def applied(revision: Revision, proposal: ProposalRow, decided_by: str, note: str | None = None) -> Change:
    """A proposal that later changes have left with nothing to do becomes outdated."""
    by_a_person = decided_by != proposals.APPLY
    revision.namer.leaves_growth = not by_a_person
    allowed = proposal if by_a_person else without_reversals(revision.tx, proposal)
    done = allowed and _carry_out(revision, allowed, by_a_person=by_a_person)
    if done and proposal.label and done.action not in ON_THEMES and (named := done.target_id or done.concept_id):
        revision.label(named, proposal.label)
        if proposal.action not in DEFINITIONS:
            require_a_free_label(revision.tx, done)
            revision.edit(named, pinned=True)
    change = revision.finish() if done else Change()
    is_named_anew = done and done.action in (*MAKING_A_CONCEPT, Action.UNNAME)
    if done and is_named_anew and not change.concepts[done.target_id or done.concept_id or 0].is_live:
        done, change = None, Change()
    state = Decision.APPLIED if done else Decision.OUTDATED
    change.proposals = [replace(done or proposal, state=state, moves=(), decided_by=decided_by, note=note)]
    return change


def require_a_free_label(tx: Transaction, proposal: ProposalRow) -> None:
    """No concept may have its label, but those that it renames or merges."""
    own = () if proposal.action in MAKING_A_CONCEPT else (proposal.concept_id, proposal.target_id)
    other = proposal.label and reads.owners_of_labels(tx, [proposal.label]).get(proposal.label.lower())
    if other and other not in own:
        raise InputError(f"{concept_ref(other)} already has that label. Choose another, or merge the two.")


def spans_at(tx: Transaction, keys: Iterable[SpanKey]) -> dict[SpanKey, Evidence]:
    wanted = set(keys)
    return {span.key: span for span in evidence.of_events(tx, (key.event_id for key in wanted)) if span.key in wanted}


def merge(revision: Revision, key: int, into: int) -> None:
    """A span that a person placed stays so."""
    tx = revision.tx
    spans = evidence.of_concept(tx, key)
    fixed = evidence.placed_by_a_person(tx, (span.key for span in spans))
    revision.move([span for span in spans if span.key not in fixed], into, "merged")
    revision.move([span for span in spans if span.key in fixed], into, BY_A_PERSON)
    revision.edit(key, state=State.MERGED, merged_into=into)
    revision.alias(into, reads.phrases(tx, "label", [key]).get(key, ()))


def _carry_out(revision: Revision, proposal: ProposalRow, *, by_a_person: bool) -> ProposalRow | None:
    """The proposal with the ids that it came to apply to, or None if there is nothing to do."""
    tx, action = revision.tx, proposal.action
    if action in ON_THEMES:
        return changes.carry_out(tx, revision.change, proposal, by_a_person=by_a_person)
    if action in (*DEFINITIONS, Action.TEACH):
        return proposal
    if not (now := as_it_stands(tx, proposal, by_a_person=by_a_person)):
        return None
    key, target, moves = now.concept_id or 0, now.target_id, now.moves
    if action in _RULES:
        target = target if action == Action.MOVE else revision.new_concept()
        spans, arriving = spans_at(tx, (move.key for move in moves)), defaultdict(list)
        for move in moves:
            arriving[move.destination if action == Action.MOVE else target].append(spans[move.key])
        is_own_move = action not in SPLITS and proposal.author != proposals.MAINTAIN
        for destination, some in arriving.items():
            revision.move(some, destination, BY_A_PERSON if is_own_move else _RULES[action])
        is_shaped = action in SPLITS or (is_own_move and action == Action.PROMOTE)
        pins: tuple[int | None, ...] = (key, target) if is_shaped else ()
        if action in SPLITS and by_a_person and key and target:
            revision.change.filings[target] = themes.filed(tx, [key]).get(key)
        now = replace(now, spans=len(revision.change.placements))
    elif action == Action.MERGE:
        merge(revision, key, target or 0)
        pins = (target,)
    else:
        _set(revision, key, action)
        pins = (key,) if action in (Action.BOILERPLATE, Action.TOPICAL) else ()
    for pinned in filter(None, pins if by_a_person else ()):
        revision.edit(pinned, pinned=True)
    return replace(now, target_id=target)


def _set(revision: Revision, key: int, action: Action) -> None:
    if action == Action.DISSOLVE:
        revision.edit(key, state=State.ARCHIVED)
    elif action in (Action.BOILERPLATE, Action.TOPICAL):
        revision.edit(key, boilerplate=action == Action.BOILERPLATE)
        revision.change.filings[key] = None
    elif action in (Action.PIN, Action.UNPIN):
        revision.edit(key, pinned=action == Action.PIN)
    elif action == Action.UNNAME:
        revision.label(key, None)
    elif action == Action.ARCHIVE:
        revision.edit(key, state=State.STALE, dormant=True)
