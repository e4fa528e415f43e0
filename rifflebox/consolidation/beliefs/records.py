"""Beliefs and their drift as the records that readers get, at the reader's valid time."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import cast

from rifflebox.consolidation.maintenance.decay import days_between
from rifflebox.ledger import beliefs, commits, proposals, relations
from rifflebox.ledger.beliefs import UNQUOTABLE, BeliefRow, Held
from rifflebox.ledger.queries import reads
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import belief_ref, commit_ref, concept_ref, event_ref, ref_number
from rifflebox.schemas.beliefs import Belief, BeliefChange, BeliefDetail, Drift
from rifflebox.schemas.records import Quote
from rifflebox.schemas.vocabulary import FOR_GOOD, ON_BELIEFS, Action, BeliefState, Decision, Status, Tier, Verdict
from rifflebox.text.claims import Difference, subject_key
from rifflebox.text.clean import readable


def moment_of(tx: Transaction) -> datetime:
    return tx.valid_at or tx.today or commits.head(tx).time or datetime.min.replace(tzinfo=UTC)


def state_at(row: BeliefRow, time: datetime) -> BeliefState:
    if row.lapse:
        return BeliefState.RETRACTED if row.lapse in FOR_GOOD else BeliefState.WITHHELD
    if row.outranked_by:
        return BeliefState.OUTRANKED
    if row.valid_until and row.valid_until <= max(time, row.valid_from):
        return BeliefState.SUPERSEDED
    return BeliefState.CURRENT if row.valid_from <= time else BeliefState.UPCOMING


def held_at(belief: Belief, time: datetime) -> bool:
    return belief.valid_from <= time and not (belief.valid_until and belief.valid_until <= time)


def all_beliefs(tx: Transaction) -> list[Belief]:
    """In any state, by subject and then the latest first."""
    if not (held := beliefs.held(tx)):
        return []
    now, bases = moment_of(tx), beliefs.bases_of(tx, held)
    replaced, rivals = defaultdict(list), defaultdict(list)
    for key, each in held.items():
        replaced[each.row.superseded_by].append(key)
    for open in proposals.of_action(tx, Action.SUPERSEDE):
        if open.state == Decision.OPEN and open.belief_id and open.successor_id:
            rivals[open.belief_id].append(open.successor_id)
            rivals[open.successor_id].append(open.belief_id)
    found = [_record(each, now, bases[key], replaced[key], rivals[key]) for key, each in held.items()]
    drift, _ = contradictions(tx, {each.id: each for each in found})
    against = Counter((each.belief, each.tier == Tier.STAFF) for each in drift)
    found = [
        it.model_copy(
            update={"disputed_by_customers": against[it.id, False], "disputed_by_staff": against[it.id, True]}
        )
        for it in found
    ]
    found.sort(key=lambda each: (each.valid_from, ref_number(each.id)), reverse=True)
    return sorted(found, key=lambda each: (each.subject is None, (each.subject or "").casefold()))


def contradictions(tx: Transaction, among: Mapping[str, Belief]) -> tuple[list[Drift], dict[int, set[str]]]:
    """What was said against these beliefs while each held, the latest first; and those that each event differs from.

    A message that states one of them is no drift, and none is drift from what rests on it.
    """
    own = {ref for each in among.values() if each.made == "stated" for ref in each.basis}
    bases = {(each.id, ref) for each in among.values() for ref in each.basis}
    drift, differing = [], defaultdict(set)
    for each in relations.attested(tx, drift=True):
        if (
            (belief := among.get(each.row.target or ""))
            and each.row.source not in own
            and (belief.id, each.row.source) not in bases
        ):
            differing[each.row.event_id].add(belief.id)
            if held_at(belief, each.time):
                ref, how = event_ref(each.row.event_id), cast(Difference, each.row.detail)
                quote = Quote(event=each.own_id, ref=ref, text=readable(each.words), time=each.said)
                found = Drift(belief=belief.id, source=each.source, tier=each.tier, difference=how, quote=quote)
                drift.append((each.time, found))
    return [each for _, each in sorted(drift, key=lambda pair: pair[0], reverse=True)], differing


def belief_detail(tx: Transaction, belief_id: int, limit: int | None) -> BeliefDetail | None:
    known = {each.id: each for each in all_beliefs(tx)}
    if not (belief := known.get(belief_ref(belief_id))):
        return None
    decided = [p for p in proposals.of_action(tx, *ON_BELIEFS) if belief_id in (p.belief_id, p.successor_id)]
    return BeliefDetail(
        belief=belief,
        evidence=citations(tx, belief, limit),
        history=tuple(history_of(belief, known)),
        drift=tuple(each for each in contradictions(tx, known)[0] if each.belief == belief.id)[:limit],
        proposals=tuple(proposals.records(tx, decided)),
        added_by=reads.log(tx, number=beliefs.added_in(tx, belief_id))[0],
        producer=reads.log(tx, number=ref_number(belief.commit))[0].producer,
    )


def citations(tx: Transaction, belief: Belief, limit: int | None) -> tuple[Quote, ...]:
    """The messages of its basis that may be quoted, the latest first."""
    found = reads.events_among(replace(tx, valid_at=None), map(ref_number, belief.basis))
    counting = [each for each in found if each.verdict == Verdict.PASS and each.status != Status.ERASED]
    return tuple(
        Quote(event=each.id, ref=each.ref, text=readable(each.text), time=each.time)
        for each in reversed(counting)
        if belief.made == "stated" or each.status != Status.RETRACTED
    )[:limit]


def history_of(belief: Belief, known: Mapping[str, Belief]) -> list[Belief]:
    """The others on its subject, and those that it replaced or gave way to, at any remove. The latest first."""
    subject = subject_key(belief.subject)
    found = {key: each for key, each in known.items() if subject and subject_key(each.subject) == subject}
    pending = [belief, *found.values()]
    while pending:
        at = pending.pop()
        linked = (*at.supersedes, at.superseded_by, at.outranked_by)
        pending += (new := [known[key] for key in linked if key and key not in found])
        found |= {each.id: each for each in new}
    others = (each for each in found.values() if each.id != belief.id)
    return sorted(others, key=lambda each: (each.valid_from, ref_number(each.id)), reverse=True)


def successors_of(belief: Belief, known: Iterable[Belief]) -> list[Belief]:
    """Those that a person may rule to supersede it: see `may_supersede`."""

    def rank(each: Belief) -> tuple[int, datetime, int]:
        return each.authority.rank, each.valid_from, ref_number(each.id)

    holding = (BeliefState.CURRENT, BeliefState.UPCOMING)
    return [each for each in known if belief.state in holding and each.state in holding and rank(each) > rank(belief)]


def belief_changes(tx: Transaction, since: int, also: Collection[int] = ()) -> tuple[BeliefChange, ...]:
    """Those whose state is not what it was after that commit."""
    if not beliefs.exist(tx):
        return ()
    tx = replace(tx, today=moment_of(tx))
    before = {each.id: each.state for each in all_beliefs(tx.as_of(since))}
    return tuple(
        BeliefChange(
            id=each.id, subject=each.subject, statement=each.statement, before=before.get(each.id), after=each.state
        )
        for each in all_beliefs(tx)
        if before.get(each.id) != each.state or ref_number(each.id) in also
    )


def _record(held: Held, now: datetime, basis: list[int], replaced: list[int], rivals: list[int]) -> Belief:
    row, is_quoted = held.row, held.row.lapse not in UNQUOTABLE
    return Belief(
        id=belief_ref(row.id),
        subject=held.subject if is_quoted else None,
        statement=held.statement if is_quoted else None,
        state=state_at(row, now),
        lapse=row.lapse,
        authority=row.authority,
        source=held.message[0] if held.message else None,
        promoted_by=row.promoted_by,
        made="inferred" if row.concept_id else "stated",
        concept=concept_ref(row.concept_id) if row.concept_id else None,
        basis=tuple(map(event_ref, basis)),
        valid_from=row.valid_from,
        dated=row.dated,
        valid_until=row.valid_until,
        age_days=days_between(row.valid_from, now) if row.valid_from <= now else None,
        supersedes=tuple(map(belief_ref, replaced)),
        superseded_by=belief_ref(row.superseded_by) if row.superseded_by else None,
        outranked_by=belief_ref(row.outranked_by) if row.outranked_by else None,
        conflicts_with=tuple(map(belief_ref, sorted(rivals))),
        retract_if=_retract_if(held),
        commit=commit_ref(held.opened),
    )


def _retract_if(held: Held) -> str:
    row, causes = held.row, []
    if row.concept_id:
        causes.append(f"fewer than {row.needs} of the voices behind it still count")
    if row.event_id:
        causes.append(f"{event_ref(row.event_id)} is quarantined, rolled back or erased")
    newer = "a newer statement on its subject" if held.subject else "an accepted newer statement"
    return f"{', or '.join(causes)}; or a person retracts it. It gives way to {newer} of equal or higher authority."
