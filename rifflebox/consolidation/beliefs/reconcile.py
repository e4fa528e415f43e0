"""Bring beliefs and relations into line with a change, as part of its commit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rifflebox.consolidation.amendments.upkeep import keep_true
from rifflebox.consolidation.beliefs.basis import Grounds, lapses
from rifflebox.consolidation.beliefs.contradictions import Matters
from rifflebox.consolidation.beliefs.precedence import Pair, hold_together, may_supersede, settle
from rifflebox.consolidation.maintenance.stale import overtaken
from rifflebox.detectors import owned
from rifflebox.ledger import beliefs, know_how, proposals, relations, sources, versions
from rifflebox.ledger.beliefs import BeliefRow, Held, NewBelief
from rifflebox.ledger.changes import commit_change
from rifflebox.ledger.commits import Head, Signature
from rifflebox.ledger.relations import RelationRow, Said
from rifflebox.ledger.rows import Change, ProposalRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import belief_ref, event_ref
from rifflebox.schemas.beliefs import RECORDED
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.vocabulary import (
    FOR_GOOD,
    ON_BELIEFS,
    Action,
    Basis,
    Decision,
    Lapse,
    Reason,
    RelationType,
    Tier,
)
from rifflebox.text.claims import states_something, subject_key
from rifflebox.text.clean import readable
from rifflebox.text.know_how import without_steps
from rifflebox.text.links import stated_links

# A new belief is held against this many earlier spans from staff, and as many from customers.
_LOOK_BACK = 20_000
_WHY_WITHHELD = {
    Lapse.QUARANTINED: "its message is quarantined",
    Lapse.SUSPECT: "its message is suspect",
    Lapse.ROLLED_BACK: "its message was rolled back",
    Lapse.TOO_FEW_VOICES: "too few of the voices behind it still count",
}


def commit_with_beliefs(
    tx: Transaction, base: Head, change: Change, signature: Signature, policy: Policy, new: Sequence[NewBelief] = ()
) -> Head:
    """No reader sees a belief in force whose basis has gone, nor an open proposal that the change has overtaken.

    `new` are the beliefs that a person promotes.
    """

    def sequel(number: int) -> None:
        _reconcile(tx, number, change, policy, new)
        proposals.write(tx, number, list(overtaken(tx, number, change, policy.concepts)))
        if signature.actor not in proposals.OWN_STEPS:
            keep_true(tx, number, touches_messages=bool(change.withdrawn or change.verdicts))

    return commit_change(tx, base, change, signature, sequel)


def _reconcile(tx: Transaction, commit: int, change: Change, policy: Policy, promoted: Sequence[NewBelief]) -> None:
    new, spans = [*promoted, *_stated(tx, change, policy)], relations.said_in(tx, change.taken)
    found = list(_links(spans))
    if new or beliefs.exist(tx):
        events = {*change.taken, *change.withdrawn, *change.verdicts, *change.reinstated.values()}
        touched = beliefs.resting_on(tx, versions.with_other_versions(tx, events))
        touched |= {each.belief_id for each in change.proposals if each.belief_id}
        if new or touched or spans:
            found += _Reconciliation(tx, commit, policy, new).run(touched, spans)
    known = relations.found_in(tx, (each.event_id for each in found))
    permitted = [each for each in dict.fromkeys(found) if each.basis in policy.relations.bases(each.type)]
    if fresh := [[each] for each in permitted if each not in known]:
        relations.add(tx, commit, fresh)


def _stated(tx: Transaction, change: Change, policy: Policy) -> Iterator[NewBelief]:
    """One for each authority message. A suspect one is made too, so that it is withheld where a person sees it."""
    if not (said := beliefs.statements_among(tx, change.taken, Tier.AUTHORITY)):
        return
    made = {each.row.event_id for each in beliefs.held(tx, list(beliefs.resting_on(tx, change.taken))).values()}
    grounds, blocked, number = Grounds(tx, (each.id for each in said)), sources.blocked(tx), beliefs.last_id(tx)
    steps = know_how.of_events(tx, (each.id for each in said))
    for each in said:
        standing = change.standings[each.id]
        is_unread = standing.reason in (Reason.FAILED, Reason.OWN_OUTPUT)
        # A late old version is never held, so a block must be looked at here.
        is_shut_out = each.message[0] in blocked and standing.reason is None
        if each.message[0] == RECORDED:  # it has only the authority of the person who records it
            continue
        if each.id in made or is_unread or is_shut_out or grounds.lapse(each.id) not in (None, Lapse.SUSPECT):
            continue
        statement = owned.without_them(without_steps(each.text, steps[each.id]), each.subject, policy.owned_facts)
        if states_something(statement, each.subject):
            number, subject = number + 1, readable(each.subject or "") if subject_key(each.subject) else None
            row = BeliefRow(number, each.tier, each.time, each.dated, each.id)
            yield NewBelief(Held(row, subject, statement, each.message), {each.id: None})


def _links(spans: Sequence[Said]) -> Iterator[RelationRow]:
    for said in spans:
        for type, basis, start, stop in stated_links(said.text):
            yield RelationRow(
                type, basis, said.event_id, None, None, said.position, said.start + start, said.start + stop
            )


class _Reconciliation:
    def __init__(self, tx: Transaction, commit: int, policy: Policy, new: Sequence[NewBelief]) -> None:
        self._tx, self._commit, self._policy = tx, commit, policy
        self._held = beliefs.held(tx)
        self._before = {key: each.row for key, each in self._held.items()}
        self._new = {each.held.row.id for each in new}
        self._held |= {each.held.row.id: each.held for each in new}
        beliefs.add(tx, commit, new)

    def run(self, touched: set[int], spans: Sequence[Said]) -> list[RelationRow]:
        """Writes the beliefs and their proposals, and returns the drift."""
        tx, touched = self._tx, touched | self._new
        earlier = proposals.of_action(tx, *ON_BELIEFS)[::-1] if touched else []
        raised = [*self._reviews(touched, earlier)]
        pairs = {(p.belief_id or 0, p.successor_id or 0): p for p in earlier if p.action == Action.SUPERSEDE}
        if touched:
            raised += self._supersessions(pairs)
            beliefs.write(tx, self._commit, [e.row for key, e in self._held.items() if e.row != self._before.get(key)])
        alive = {key: each for key, each in self._held.items() if each.row.lapse != Lapse.ERASED}
        matters = Matters(alive, beliefs.vectors_of(tx, alive) if spans or self._new else {})
        raised += self._conflicts(matters, {*pairs, *((p.belief_id, p.successor_id) for p in raised)})
        numbers = iter(range(proposals.last_id(tx) + 1, 2**62))
        proposals.write(tx, self._commit, [each if each.id else replace(each, id=next(numbers)) for each in raised])

        drift = list(self._drift(matters, spans, set(alive)))
        for tiers in ([Tier.STAFF], [Tier.CUSTOMER, Tier.ANONYMOUS]) if self._new else ():
            drift += self._drift(matters, relations.latest_said(tx, tiers, _LOOK_BACK), self._new)
        return drift

    def _reviews(self, touched: set[int], earlier: Sequence[ProposalRow]) -> Iterator[ProposalRow]:
        """Look at these beliefs' bases again. One that is withheld is raised for review, for as long as it is."""
        ended = ((Action.RETRACT, Decision.APPLIED), (Action.BELIEVE, Decision.UNDONE))
        retracted = {each.belief_id for each in earlier if (each.action, each.state) in ended}
        asked = {p.belief_id: p for p in earlier if (p.action, p.state) == (Action.RETRACT, Decision.OPEN)}
        for key, lapse in lapses(self._tx, {key: self._held[key].row for key in sorted(touched)}).items():
            was = self._held[key].row.lapse
            if key in retracted and lapse not in beliefs.UNQUOTABLE:
                lapse = Lapse.RETRACTED
            self._set(replace(self._held[key].row, lapse=lapse))
            if lapse and lapse not in FOR_GOOD and not was and key not in retracted:
                why = f"It is withheld, because {_WHY_WITHHELD[lapse]}. It returns by itself if that is undone."
                yield ProposalRow(Action.RETRACT, why, belief_id=key)
            elif key in asked and lapse in (None, *FOR_GOOD):
                yield replace(asked[key], state=Decision.OUTDATED)

    def _supersessions(self, pairs: Mapping[Pair, ProposalRow]) -> Iterator[ProposalRow]:
        decided = {pair: each.state for pair, each in pairs.items()}
        done = settle(self._held, decided, applies_itself=Action.SUPERSEDE in self._policy.maintenance.apply)
        for row in done.rows.values():
            self._set(row)
        for pair in sorted(done.taken | (done.waiting - pairs.keys())):
            why = f"{belief_ref(pair[1])} is a newer statement on the same matter, from equal or higher authority."
            found = pairs.get(pair) or ProposalRow(Action.SUPERSEDE, why, belief_id=pair[0], successor_id=pair[1])
            yield replace(found, state=Decision.APPLIED, decided_by=proposals.APPLY) if pair in done.taken else found
        for pair, each in pairs.items():
            if each.state in (Decision.OPEN, Decision.OUTDATED) and pair not in done.taken:
                is_due = hold_together(done.rows[pair[0]], done.rows[pair[1]])
                if is_due != (each.state == Decision.OPEN):
                    yield replace(each, state=Decision.OPEN if is_due else Decision.OUTDATED)

    def _conflicts(self, matters: Matters, known: set[tuple[int | None, int | None]]) -> Iterator[ProposalRow]:
        """One that is not due now is kept as outdated, since a rollback may bring the two together."""
        for key in sorted(self._new):
            for other, how in matters.conflicts_of(key):
                old, new = self._held[other].row, self._held[key].row
                old, new = (old, new) if may_supersede(new, old) else (new, old)
                if (old.id, new.id) not in known:
                    known.add((old.id, new.id))
                    why = f"They seem to be on the same matter, and differ in {how}. Until a person decides, both hold."
                    state = Decision.OPEN if hold_together(old, new) else Decision.OUTDATED
                    yield ProposalRow(Action.SUPERSEDE, why, state=state, belief_id=old.id, successor_id=new.id)

    def _drift(self, matters: Matters, spans: Sequence[Said], among: set[int]) -> Iterator[RelationRow]:
        """It is recorded whenever it was said. A reader sees it only against a belief that held at the time."""
        for said, key, how in matters.contradicted_by(spans, self._policy.owned_facts, among):
            if said.event_id != self._held[key].row.event_id:
                ends = (event_ref(said.event_id), belief_ref(key))
                place = (said.position, said.start, said.stop)
                yield RelationRow(RelationType.CONTRADICTS, Basis.DIRECT, said.event_id, *ends, *place, how)

    def _set(self, row: BeliefRow) -> None:
        self._held[row.id] = replace(self._held[row.id], row=row)
