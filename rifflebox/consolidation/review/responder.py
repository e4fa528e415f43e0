"""A reviewer's response to bad input. Each is one commit, and its dry run is that commit, never kept."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Literal

from rifflebox.consolidation.actor import Actor
from rifflebox.consolidation.amendments import upkeep
from rifflebox.consolidation.beliefs.reconcile import commit_with_beliefs
from rifflebox.consolidation.beliefs.records import belief_changes
from rifflebox.consolidation.maintenance.maintainer import space_of
from rifflebox.consolidation.review import retraction
from rifflebox.consolidation.review.holds import without_its_hold
from rifflebox.consolidation.review.merges import review_merges
from rifflebox.consolidation.revision import Revision
from rifflebox.detectors.injection.screen import weighed
from rifflebox.detectors.provenance import Keyring
from rifflebox.ledger import (
    awaited,
    commits,
    cursors,
    incidents,
    journal,
    proposals,
    published,
    readings,
    replies,
    sources,
    team_texts,
    versions,
    written,
)
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.rows import SUPERSEDED, Change, Judgement, Version
from rifflebox.ledger.team_texts import TeamText
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import commit_ref, event_ref, incident_ref, proposal_ref, ref_number
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.messages import WithdrawalMessage, message_id
from rifflebox.schemas.records import Concept, Finding
from rifflebox.schemas.responses import ConceptChange, ConceptOutline, Impact
from rifflebox.schemas.vocabulary import HOLDS, Decision, Review, Rule, Status, Verdict

ROLLBACK, UNDO_ROLLBACK, REDACT = "rollback", "undo-rollback", "redact"
_EVER = datetime(1970, 1, 1, tzinfo=UTC)
_REVIEWABLE = (Status.PENDING, Status.ATTACHED, Status.RESIDUAL, Status.QUARANTINED)


@dataclass(frozen=True)
class Responder(Actor):
    dry_run: bool = False

    @property
    def keyring(self) -> Keyring:
        return Keyring(self.ledger.key, self.scope)

    def fingerprint(self, version: awaited.Identity) -> str:
        """The same under any id that the version is given."""
        return self.keyring.fingerprint("version", version.source, version.sender_id, version.content_hash)

    def rollback(self, criteria: versions.Criteria, about: str) -> Impact:
        with self.writing() as tx:
            chosen = versions.among(tx, versions.matching(tx, criteria))
            impact = self.withdraw(self.revision(tx, retraction.rolled_back(tx, chosen)), ROLLBACK, about, chosen)
            if impact.commit:
                named = self._fingerprints(tx, (each.id for each in chosen))
                journal.record(tx, journal.Entry(cause="rollback", scope=self.scope, versions=named))
        self.publish()
        return impact

    def undo_rollback(self, commit: int) -> Impact:
        with self.writing() as tx:
            found = reads.log(tx, number=commit)
            if not found or found[0].cause != ROLLBACK:
                raise InputError(f"{commit_ref(commit)} is not a rollback. See `rifflebox log --people`.")
            if not (impact := self.put_back(tx, commit)):
                raise InputError(f"Nothing that {commit_ref(commit)} retracted is still retracted by it.")
            named = self._fingerprints(tx, map(ref_number, impact.events))
            awaited.remove(tx, Status.RETRACTED, named)
            journal.record(tx, journal.Entry(cause="undo-rollback", scope=self.scope, versions=named))
        self.publish()
        return impact

    def put_back(self, tx: Transaction, commit: int) -> Impact | None:
        change = retraction.returning(tx, commit)
        if not change.requeued:
            return None
        chosen = versions.among(tx, change.requeued)
        change = retraction.put_back(self.revision(tx, change), commit)
        return self._commit(tx, change, UNDO_ROLLBACK, commit_ref(commit), chosen)

    def set_blocked(self, source: str, cause: Literal["block", "unblock"]) -> None:
        with self.ledger.write(self.scope) as tx:
            base = commits.lock_head(tx)
            signature = self.signature(cause, f"source {source}")
            sources.set_blocked(tx, source, signature, partial(upkeep.keep_true, tx), to=cause == "block")
            if commits.head(tx) != base:
                self.record_block(tx, source, cause)
        self.publish()

    def record_block(self, tx: Transaction, source: str, cause: Literal["block", "unblock"]) -> None:
        """What a block has held stays held after it, so the journal names those too."""
        named = self._fingerprints(tx, sources.held_by_a_block(tx, source))
        journal.record(tx, journal.Entry(cause=cause, scope=self.scope, source=source, versions=named))

    def publish(self) -> None:
        if not self.dry_run:
            journal.publish(self.ledger)

    def review(self, event_ids: Sequence[int], verdict: Verdict, about: str) -> Impact:
        """Quarantine confirms them, and any other verdict releases them."""
        review = Review.CONFIRMED if verdict == Verdict.QUARANTINE else Review.RELEASED

        def judge(event: Version) -> Judgement:
            if event.replaced_by:
                raise InputError(f"{event_ref(event.id)} is an old version. Name {event_ref(event.replaced_by)}.")
            if event.status not in _REVIEWABLE:
                raise InputError(f"{event_ref(event.id)} is {event.status}, so there is nothing to decide.")
            if event.judgement.verdict == verdict == Verdict.PASS and not event.judgement.review:
                raise InputError(
                    f"{event_ref(event.id)} passed screening and is not held: there is nothing to release."
                )
            was = event.judgement
            if verdict == Verdict.QUARANTINE != was.verdict and all(
                each.rule != Rule.REVIEWER for each in was.findings
            ):
                found = Finding(rule=Rule.REVIEWER, score=1, start=0, end=len(event.text))
                was = was._replace(risk=1, findings=(found, *was.findings))
            if review == Review.RELEASED and any(each.rule in HOLDS for each in was.findings):
                own = [each for each in was.findings if each.rule not in (*HOLDS, Rule.REVIEWER)]
                return without_its_hold(was, weighed(own, self.policy.screening), verdict)
            return was._replace(verdict=verdict, review=review)

        return self.judge(event_ids, judge, "confirm" if review == Review.CONFIRMED else "release", about)

    def judge(self, event_ids: Sequence[int], judge: Callable[[Version], Judgement], cause: str, about: str) -> Impact:
        with self.writing() as tx:
            events = versions.among(tx, event_ids)
            new = {each.id: found for each in events if (found := judge(each)) != each.judgement}
            if cause == "release" and (held := sum(each.verdict == Verdict.QUARANTINE for each in new.values())):
                about += f" · {held:,} {'stays' if held == 1 else 'stay'} held"
            return self.withdraw(self.revision(tx, retraction.judged_again(new, events)), cause, about, events)

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        with self.ledger.write(self.scope, keep=not self.dry_run) as tx:
            hold_still(tx)
            yield tx

    def revision(self, tx: Transaction, change: Change) -> Revision:
        return Revision(tx, space_of(tx), self.policy.concepts, change)

    def withdraw(
        self,
        revision: Revision,
        cause: str,
        about: str,
        chosen: Sequence[Version],
        *,
        always: bool = False,
        reworded: Mapping[TeamText, str] | None = None,
    ) -> Impact:
        """Commit the change with all that follows from it. One that does nothing is committed only if `always`.

        Notes and names are `reworded` in the same commit.
        """
        tx, change, reworded = revision.tx, revision.change, reworded or {}
        decided = change.standings.keys() | change.verdicts.keys()
        acted_on = [each for each in chosen if each.id in decided or cause == REDACT]
        if not (acted_on or always or reworded):
            return Impact(cause=cause, about=about, dry_run=self.dry_run, commit=None)
        accepted = upkeep.phrases_in_force(tx)
        upkeep.strike_out(tx, reworded, self.signature("policy"))
        base, (renamed, restated) = commits.head(tx).number, team_texts.owners(tx, reworded)
        for key in renamed:  # so that its topic gets it again
            revision.edit(key)
        replies.forget(tx, (each.id for each in acted_on))
        change.reworded |= {each.id for each in acted_on if cause == REDACT}
        reviewed = review_merges(revision)
        impact = self._commit(tx, revision.finish(), cause, about, acted_on)
        if cause == "erase":
            upkeep.forget_phrases(tx)
        shown = [each.id for each in acted_on if each.status != Status.QUARANTINED or cause in ("erase", REDACT)]
        since = versions.first_received(tx, shown)
        if reworded:
            team_texts.rewrite(tx, reworded)
            after = {each.id: _outline(each) for each in reads.all_concepts(tx, list(change.concepts))}
            concepts = tuple(each.model_copy(update={"after": after[each.id]}) for each in impact.concepts)
            believed = belief_changes(tx, base, also=restated)
            impact = impact.model_copy(update={"concepts": concepts, "beliefs": believed, "notes": len(reworded)})
            since = _EVER if any(each.kind != "note" for each in reworded) else since
        refs = {*map(event_ref, shown), *map(incident_ref, incidents.holding(tx, shown))}
        self._take_back_insights(tx, since, refs | {each.id for each in impact.concepts}, cause)
        lapsed = tuple(map(proposal_ref, sorted(accepted - upkeep.phrases_in_force(tx))))
        return impact.model_copy(update={"merges_reviewed": reviewed, "amendments": lapsed})

    def _fingerprints(self, tx: Transaction, event_ids: Iterable[int]) -> tuple[str, ...]:
        return tuple(map(self.fingerprint, awaited.identities(tx, event_ids)))

    def _commit(self, tx: Transaction, change: Change, cause: str, about: str, acted_on: Sequence[Version]) -> Impact:
        # Retention takes a few every few minutes, and they were sound. They only teach no more.
        if self.person != proposals.RETENTION and readings.have_taught(tx, (each.id for each in acted_on)):
            readings.learn_again(tx)
        base = commits.head(tx)
        head = commit_with_beliefs(tx, base, change, self.signature(cause, about), self.policy)
        raised = [each for each in proposals.in_states(tx, Decision.OPEN)[::-1] if each.opened == head.number]
        current = [each for each in acted_on if not each.replaced_by or each.id in change.reinstated.values()]
        return Impact(
            cause=cause,
            about=about,
            dry_run=self.dry_run,
            commit=None if self.dry_run else commit_ref(head.number),
            events=tuple(event_ref(each.id) for each in acted_on),
            before=_statuses(current),
            after=_statuses(versions.among(tx, (each.id for each in current))),
            verdicts=Counter(each.verdict for each in change.verdicts.values()),
            restored=tuple(map(event_ref, change.reinstated.values())) if cause == ROLLBACK else (),
            titles=written.ended_by(tx, head.number),
            concepts=concept_changes(tx, base.number, list(change.concepts)),
            beliefs=belief_changes(tx, base.number),
            proposals=tuple(proposals.records(tx, raised)),
        )

    def _take_back_insights(self, tx: Transaction, since: datetime | None, refs: set[str], cause: str) -> None:
        head, now = commits.head(tx), self.clock()
        if since and (taken := published.take_back(tx, since, refs)):
            message = WithdrawalMessage(
                id=message_id("withdrawal", head.hash),
                scope=self.scope,
                time=now,
                commit=commit_ref(head.number),
                cause=cause,
                withdrawn=tuple(taken),
            )
            published.add(
                tx, [published.NewInsight("withdrawal", head.number, now, (), None, message.model_dump_json())]
            )


def hold_still(tx: Transaction) -> None:
    """Until it ends, nothing is admitted or committed, and a digest that is being made is not published."""
    for name in (published.ALERTS, published.DIGEST):
        cursors.rewind(tx, name, commits.head(tx).number)
    commits.lock_counter(tx, "events")
    commits.lock_head(tx)


def settled(tx: Transaction, impact: Impact) -> Impact:
    """The impact as it stands once the events that it sent back to the inbox have been consolidated."""
    ids = [ref_number(ref) for ref in (*impact.events, *impact.restored)]
    keys = {ref_number(each.id) for each in impact.concepts}
    keys |= {each.concept_id for each in evidence.placements_of(tx, ids) if each.concept_id}
    events = [each for each in versions.among(tx, ids[: len(impact.events)]) if each.detail != SUPERSEDED]
    changes = concept_changes(tx, ref_number(impact.commit or "k1") - 1, list(keys))
    believed = belief_changes(tx, ref_number(impact.commit or "k1") - 1)
    return impact.model_copy(update={"after": _statuses(events), "concepts": changes, "beliefs": believed})


def concept_changes(tx: Transaction, since: int, keys: Sequence[int]) -> tuple[ConceptChange, ...]:
    before: Mapping[str, ConceptOutline] = {
        each.id: _outline(each) for each in reads.all_concepts(tx.as_of(since), keys)
    }
    changes = [
        ConceptChange(id=each.id, before=before.get(each.id), after=_outline(each))
        for each in reads.all_concepts(tx, keys)
    ]
    return tuple(
        sorted(changes, key=lambda each: -abs(each.after.support - (each.before.support if each.before else 0)))
    )


def _outline(concept: Concept) -> ConceptOutline:
    return ConceptOutline(label=concept.label, state=concept.state, support=concept.support, messages=concept.messages)


def _statuses(events: Sequence[Version]) -> dict[Status, int]:
    return dict(Counter(each.status for each in events if each.status))
