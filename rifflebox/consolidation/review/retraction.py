"""What taking events out changes, and what putting them back does. This reads the ledger and does not write it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from rifflebox.consolidation.maintenance.apply import spans_at
from rifflebox.consolidation.maintenance.undo import unmerged_spans
from rifflebox.consolidation.revision import Revision
from rifflebox.ledger import proposals, versions
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.rows import EDIT_ROLLED_BACK, SUPERSEDED, Change, Judgement, Name, Placement, Standing, Version
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.vocabulary import Action, Decision, Reason, State, Status, Verdict

_OUT = (Status.RETRACTED, Status.ERASED)


def rolled_back(tx: Transaction, chosen: Sequence[Version]) -> Change:
    """Where an edit goes, the latest version before it that is not among the chosen comes back."""
    change, by_id = Change(), {each.id: each for each in chosen}
    for event in chosen:
        if event.replaced_by and event.status == Status.PENDING:
            _end(change, event, Standing(Status.RETRACTED, detail=SUPERSEDED))
        elif not event.replaced_by and event.status not in _OUT:
            _end(change, event, Standing(Status.RETRACTED))
            earlier = event.replaces
            while earlier in by_id:
                earlier = by_id[earlier].replaces
            if earlier:
                change.reinstated[event.id] = earlier
    last = versions.last_standings(tx, change.reinstated.values())
    for edit, earlier in list(change.reinstated.items()):
        standing, closed = last.get(earlier, (None, None))
        if standing and standing.status in _OUT and standing.detail != SUPERSEDED:
            del change.reinstated[edit]
            continue
        change.standings[edit] = Standing(Status.RETRACTED, detail=EDIT_ROLLED_BACK)
        if standing and (closed or standing.detail == SUPERSEDED):
            change.withdrawn.add(earlier)
            change.requeued.add(earlier)
        else:  # the edit had not been consolidated, so nothing has touched it
            change.withdrawn.discard(earlier)
    return change


def erased(chosen: Sequence[Version]) -> Change:
    change = Change()
    for event in chosen:
        if event.status != Status.ERASED:
            _end(change, event, Standing(Status.ERASED, detail=SUPERSEDED if event.replaced_by else None))
    return change


def judged_again(judgements: Mapping[int, Judgement], events: Sequence[Version]) -> Change:
    """One that turns suspect is consolidated again, so that no label goes on resting on it."""
    change = Change(verdicts=dict(judgements))
    for event in (each for each in events if each.id in judgements and each.status != Status.PENDING):
        was, now = event.judgement.verdict, judgements[event.id].verdict
        if now == Verdict.QUARANTINE:
            change.withdrawn.add(event.id)
            change.standings[event.id] = Standing(Status.QUARANTINED)
        elif now != was:
            change.withdrawn.add(event.id)
            change.requeued.add(event.id)
    return change


def _end(change: Change, event: Version, standing: Standing) -> None:
    change.standings[event.id] = standing
    change.withdrawn.add(event.id)
    if event.status == Status.PENDING:  # it leaves the inbox, and ends the version before it as a batch would
        change.taken.append(event.id)
        change.withdrawn.update(filter(None, [event.replaces]))


def returning(tx: Transaction, commit: int) -> Change:
    """The events that a rollback retracted, unless they have been edited or erased since."""
    change, found = Change(), versions.among(tx, versions.still_retracted_by(tx, commit))
    stand_ins = {each.id: each for each in versions.among(tx, filter(None, (each.replaced_by for each in found)))}
    for event in found:
        if stand_in := stand_ins.get(event.replaced_by or 0):
            if event.detail != EDIT_ROLLED_BACK or stand_in.replaced_by or stand_in.status in _OUT:
                continue
            change.reinstated[stand_in.id] = event.id
            change.withdrawn.add(stand_in.id)
            if stand_in.status == Status.PENDING:
                _end(change, stand_in, Standing(Status.RETRACTED, detail=SUPERSEDED))
        change.withdrawn.add(event.id)
        change.requeued.add(event.id)
    return change


def put_back(revision: Revision, commit: int) -> Change:
    """Each span goes where it was, and the concepts that ended return. What had no place is consolidated afresh."""
    tx, then, change = revision.tx, revision.tx.as_of(commit - 1), revision.change
    touched = evidence.concepts_revised_by(tx, commit)
    before, after, current = (evidence.any_concepts(at, touched) for at in (then, tx.as_of(commit), tx))
    unchanged = {key for key in touched if current[key].revision == after[key].revision}
    revived = {key for key in touched if before[key].state != after[key].state and not current[key].is_live}
    revived = {key for key in revived if not after[key].is_live and current[key].state == after[key].state}
    for key in revived:
        revision.edit(key, state=before[key].state, merged_into=before[key].merged_into)

    adrift = {each.key for each in evidence.placements_made_by(tx, commit)}
    adrift &= {each.key for each in evidence.placements_of(tx, (key.event_id for key in adrift)) if not each.concept_id}
    earlier = evidence.placements_of(then, change.requeued | {key.event_id for key in adrift})
    earlier = [each for each in earlier if each.key in adrift or each.key.event_id in change.requeued]
    _place_again(revision, earlier, {key for key in revived if before[key].is_live})
    change.taken += sorted(placed := change.requeued & {each.key.event_id for each in earlier})
    change.requeued -= placed

    revision.finish()
    _name_as_before(revision, then, [key for key in touched if key in unchanged and key in change.concepts])
    revision.namer.tell_apart()
    change.proposals = [
        replace(each, state=Decision.OUTDATED)
        for each in proposals.of_action(tx, Action.UNMERGE)
        if each.opened == commit and each.state == Decision.OPEN
    ]
    return change


def _place_again(revision: Revision, earlier: Sequence[Placement], revived: set[int]) -> None:
    """A span whose merge has been undone meanwhile goes to the concept that it was merged from."""
    homes = unmerged_spans(revision.tx, (each.concept_id for each in earlier if each.rule == "merged"))
    strays = {each.key: home for each in earlier if (home := homes.get((each.key, each.concept_id)))}
    earlier = [
        each._replace(concept_id=strays[each.key], rule="undone") if each.key in strays else each for each in earlier
    ]
    for key, concept in evidence.any_concepts(revision.tx, strays.values()).items():
        if not concept.is_live and not concept.merged_into:
            revision.edit(key, state=State.TENTATIVE)
            revived.add(key)
    now = evidence.survivors(revision.tx, (each.concept_id for each in earlier))
    spans, elsewhere = spans_at(revision.tx, (each.key for each in earlier)), defaultdict(list)
    for each in earlier:
        if each.key not in spans:
            revision.change.placements[each.key] = each
        elif each.reason == Reason.UNMATCHED or each.concept_id in revived or now[each.concept_id] == each.concept_id:
            revision.place(spans[each.key], each)
        else:
            elsewhere[now[each.concept_id]].append(spans[each.key])
    for destination, some in elsewhere.items():
        revision.move(some, destination, "undone")


def _name_as_before(revision: Revision, then: Transaction, keys: Sequence[int]) -> None:
    """Unless a word of the old name has since been withdrawn for another reason."""
    change, was = revision.change, evidence.any_concepts(then, keys)
    labels, key_phrases, aliases = (reads.phrases(then, role, keys) for role in ("label", "key-phrase", "alias"))
    used = {each.event_id for role in (labels, key_phrases, aliases) for some in role.values() for each in some}
    standing = {None, *change.taken} | {
        each.id
        for each in versions.among(revision.tx, filter(None, used))
        if each.status in (Status.ATTACHED, Status.RESIDUAL) and each.judgement.verdict == Verdict.PASS
    }
    for key in labels:
        name = Name(labels[key][0], tuple(key_phrases.get(key, ())), tuple(aliases.get(key, ())))
        now = change.concepts[key]
        is_whole = (now.messages, now.is_live) == (was[key].messages, was[key].is_live)
        if is_whole and all(each.event_id in standing for each in (name.label, *name.key_phrases, *name.aliases)):
            change.names[key] = name
