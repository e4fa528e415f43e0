"""Looking after a scope's concepts."""

from collections.abc import Iterable
from typing import Annotated

from rifflebox.api.actions import By, Label, Note, Param, action
from rifflebox.api.arguments import PERSON, Time, as_list, checked_choice, checked_label, checked_ref
from rifflebox.api.review import Reviews
from rifflebox.consolidation.amendments.amender import Amender
from rifflebox.consolidation.index.factory import open_index
from rifflebox.consolidation.maintenance.curator import Curator
from rifflebox.consolidation.maintenance.maintainer import Maintainer
from rifflebox.consolidation.review.responder import Responder
from rifflebox.consolidation.review.retention import expire
from rifflebox.ledger import proposals
from rifflebox.ledger.queries import reads
from rifflebox.ledger.rows import ProposalRow
from rifflebox.schemas.access import Right
from rifflebox.schemas.base import proposal_ref
from rifflebox.schemas.errors import InputError, NotFoundError
from rifflebox.schemas.limits import LABEL_CHARACTERS
from rifflebox.schemas.records import Proposal
from rifflebox.schemas.responses import Impact
from rifflebox.schemas.vocabulary import ON_BELIEFS, Action, Decision
from rifflebox.streams.model import settle_model
from rifflebox.text.prose import counted

ConceptId = Annotated[str, Param("A concept, such as c12.")]
ProposalId = Annotated[str, Param("A proposal, such as p12.")]
Proposals = Annotated[str, Param("A proposal, such as p12.", several=True)]
Into = Annotated[str | None, Param("The concept that survives a merge.", "CONCEPT")]
Without = Annotated[Iterable[str], Param("Messages to leave out.", "EVENT")]


def _proposed(made: list[Proposal], _: object) -> str:
    return f"Maintenance made {counted(len(made), 'new proposal')}." if made else "Nothing new to propose."


def _applied(made: list[Proposal], _: object) -> str:
    return f"Applied {counted(len(made), 'proposal')}." if made else "Nothing was applied."


class Curation(Reviews):
    """Each decision is recorded with `by` and `note`, and comes back as a Proposal whose id `undo` takes.

    A merged concept's id stands for its survivor.
    """

    @action("maintain", "maintain", Right.CURATE, done=_proposed)
    def maintain(self) -> list[Proposal]:
        """Propose merges, splits, archives, promotions and changes to the policy now, and apply none. It also ages the
        concepts, and erases text that is past its retention limit.
        """
        if expired := self.expire():
            self._say(f"Erased {counted(expired, 'message')} past the retention limit.")
        return self._propose()

    @action("apply", "apply", Right.CURATE, done=_applied)
    def apply(self) -> list[Proposal]:
        """Apply up to 1,000 of the open proposals that the policy allows."""
        maintainer = self._maintainer()
        if applied := self._records(maintainer.apply()):
            maintainer.arrange()
            applied += self._records(maintainer.apply())
        if waiting := len(self.proposals()):
            self._say(f"{counted(waiting, 'proposal')} still open: see `rifflebox proposals list`.")
        return applied

    def expire(self) -> int:
        """Erase the text that is past its retention limit, as every run does. Returns how many messages and rejects."""
        acting = (self._open(), self._scope, self._policy_in_force(), self._producer(), self._clock)
        if self._policy:
            self._pipeline()
        return expire(Responder(*acting, proposals.RETENTION, None))

    def proposals(
        self, state: Decision | str | None = Decision.OPEN, *, limit: int | None = None, known_at: Time = None
    ) -> list[Proposal]:
        """The proposals, the latest first. With no state, all of them."""
        states = Decision if state is None else [checked_choice("state", Decision, state)]
        with self._read(known_at) as tx:
            return proposals.records(tx, proposals.in_states(tx, *states, limit=limit))

    @action("proposals accept", "proposals/accept", Right.CURATE, "proposal")
    def accept(
        self,
        proposal: Proposals,
        *,
        label: Label = None,
        into: Into = None,
        without: Without = (),
        by: By = PERSON,
        note: Note = None,
    ) -> Proposal:
        """Apply an open proposal, with any edits that are given. A change to the policy needs an admin."""
        (found,), without = self._records([row := self._to_decide(proposal)]), as_list(without)
        if found.state == Decision.OUTDATED:  # as accepting the one before it in a list may have left it
            return found
        if row.amendment and self._is_in_bulk:
            raise InputError(f"{found.id} changes the policy, so read it and accept it alone.")
        if without or label not in (None, found.label) or into not in (None, found.target):
            self.edit(proposal, label=label, into=into, without=without, by=by, note=note)
        return self._decider(row, by, note).accept(row.id)

    @action("proposals reject", "proposals/reject", Right.CURATE, "proposal")
    def reject(self, proposal: Proposals, *, by: By = PERSON, note: Note = None) -> Proposal:
        """Refuse an open proposal. It is made again only when its evidence has grown by half."""
        return self._decider(row := self._to_decide(proposal), by, note).reject(row.id)

    @action("proposals reopen", "proposals/reopen", Right.CURATE, "proposal")
    def reopen(self, proposal: Proposals, *, by: By = PERSON, note: Note = None) -> Proposal:
        """Open a rejected proposal again, as far as it still applies."""
        return self._decider(row := self._to_decide(proposal), by, note).reopen(row.id)

    @action("proposals edit", "proposals/edit", Right.CURATE, "proposal")
    def edit(
        self,
        proposal: ProposalId,
        *,
        label: Label = None,
        into: Into = None,
        without: Without = (),
        by: By = PERSON,
        note: Note = None,
    ) -> Proposal:
        """Name a proposal's result, choose a merge's survivor, or leave messages out. It stays open."""
        number, events = self._to_decide(proposal).id, self._event_numbers(without)
        if label is None and not into and not events:
            raise InputError("Say what to change: its label, what it merges into, or messages to leave out.")
        target = checked_ref("c", into) if into else None
        return self._curator(by, note).edit(number, checked_label(label), target, events)

    @action("undo", "proposals/undo", Right.CURATE, "change")
    def undo(
        self,
        change: Annotated[
            str, Param("An applied proposal (p12), its commit, or a rollback's (k34).", field="proposal")
        ],
        *,
        by: By = PERSON,
        note: Note = None,
    ) -> Proposal | Impact:
        """Take back a rollback, or a change to the concepts, beliefs or policy that was a proposal, whoever made it."""
        if change.startswith("k"):
            number = checked_ref("k", change)
            with self._read() as tx:
                causes = [each.cause for each in reads.log(tx, number=number)]
                found = proposals.applied_by(tx, number)
            if causes == ["rollback"]:
                if self._holder:
                    self._holder.require(Right.GUARD)
                return self.undo_rollback(change, by=by, note=note)
            if causes in (["erase"], ["redact"]):
                raise InputError(f"{change} destroyed words, which cannot be undone.")
            if not found:
                raise InputError(
                    f"{change} applied no proposal, so it cannot be undone this way. See `rifflebox log`. "
                    "To reverse a review, decide it again; to take messages back, use `rifflebox rollback`."
                )
            change = proposal_ref(found.id)
        return self._decider(row := self._to_decide(change), by, note).undo(row.id)

    @action("concepts rename", "concepts/rename", Right.CURATE, "concept", proposable=True)
    def rename(
        self,
        concept: ConceptId,
        label: Annotated[str, Param(f"Up to {LABEL_CHARACTERS} characters.")],
        *,
        by: By = PERSON,
        note: Note = None,
    ) -> Proposal:
        """Name a concept, which also pins it."""
        return self._curator(by, note).set(Action.RENAME, checked_ref("c", concept), checked_label(label or ""))

    @action("concepts pin", "concepts/pin", Right.CURATE, "concept", proposable=True)
    def pin(self, concept: ConceptId, *, by: By = PERSON, note: Note = None) -> Proposal:
        """Keep a concept's label and evidence. Any proposal about it waits for a person."""
        return self._curator(by, note).set(Action.PIN, checked_ref("c", concept))

    @action("concepts unpin", "concepts/unpin", Right.CURATE, "concept", proposable=True)
    def unpin(self, concept: ConceptId, *, by: By = PERSON, note: Note = None) -> Proposal:
        """Let maintenance change a concept again. A name that a person gave it stays."""
        return self._curator(by, note).set(Action.UNPIN, checked_ref("c", concept))

    @action("concepts unname", "concepts/unname", Right.CURATE, "concept")
    def unname(self, concept: ConceptId, *, by: By = PERSON, note: Note = None) -> Proposal:
        """Drop the name that a person gave a concept, so that it takes its title from its messages again."""
        return self._curator(by, note).unname(checked_ref("c", concept))

    @action("concepts archive", "concepts/archive", Right.CURATE, "concept")
    def archive(self, concept: ConceptId, *, by: By = PERSON, note: Note = None) -> Proposal:
        """Take a concept out of the list. It keeps its messages, and returns when someone raises it again."""
        return self._curator(by, note).archive(checked_ref("c", concept))

    @action("concepts unarchive", "concepts/unarchive", Right.CURATE, "concept")
    def unarchive(self, concept: ConceptId, *, by: By = PERSON, note: Note = None) -> Proposal:
        """Bring an archived concept back, by undoing its archiving."""
        return self._curator(by, note).unarchive(checked_ref("c", concept))

    @action("concepts merge", "concepts/merge", Right.CURATE, "concept", "into", proposable=True)
    def merge(
        self,
        concept: ConceptId,
        into: Annotated[str, Param("The one that survives.")],
        *,
        label: Label = None,
        by: By = PERSON,
        note: Note = None,
    ) -> Proposal:
        """Merge one concept into another. Its id then forwards there."""
        return self._curator(by, note).merge(checked_ref("c", concept), checked_ref("c", into), checked_label(label))

    @action("concepts split", "concepts/split", Right.CURATE, "concept", proposable=True)
    def split(
        self,
        concept: ConceptId,
        events: Annotated[
            Iterable[str], Param("Its messages that belong apart. By default, its most distinct part.", "EVENT")
        ] = (),
        *,
        label: Label = None,
        by: By = PERSON,
        note: Note = None,
    ) -> Proposal:
        """Make some of a concept's messages a new concept."""
        numbers = self._event_numbers(events)
        return self._curator(by, note).split(checked_ref("c", concept), numbers, checked_label(label))

    def _propose(self) -> list[Proposal]:
        ledger, maintainer = self._open(), self._maintainer()
        with ledger.lock(self._scope), open_index(ledger, self._qdrant) as index:
            return self._records(maintainer.maintain(index, "asked") + maintainer.age())

    def _to_decide(self, proposal: str) -> ProposalRow:
        with self._read() as tx:
            found = proposals.by_id(tx, checked_ref("p", proposal))
        if not found:
            raise NotFoundError(f"The scope `{self._scope}` has no {proposal}. See `rifflebox proposals list`.")
        if found.action in ON_BELIEFS:
            self._require_a_promoter()
        if found.amendment and self._holder:
            self._holder.require(Right.ADMINISTER)
        return found

    def _decider(self, proposal: ProposalRow, by: str, note: str | None) -> Curator:
        return self._acting(Amender if proposal.amendment else Curator, by, note)

    def _maintainer(self) -> Maintainer:
        ledger, policy = self._open(), self._policy_in_force()
        return Maintainer(
            ledger, self._scope, policy, self._producer(), self._clock, lambda: settle_model(ledger, policy.model)[1]
        )

    def _curator(self, by: str, note: str | None) -> Curator:
        return self._acting(Curator, by, note)

    def _records(self, rows: Iterable[ProposalRow]) -> list[Proposal]:
        with self._read() as tx:
            return proposals.records(tx, filter(None, (proposals.by_id(tx, each.id) for each in rows)))
