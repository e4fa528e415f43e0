"""What the organisation accepts, and how things relate."""

import secrets
from collections.abc import Callable, Iterable
from typing import Annotated

from rifflebox.api.actions import By, Note, Param, action
from rifflebox.api.arguments import (
    PERSON,
    Time,
    checked_choice,
    checked_label,
    checked_person,
    checked_ref,
    checked_time,
    checked_words,
    is_ref,
)
from rifflebox.api.review import Reviews
from rifflebox.consolidation.beliefs.decisions import Believer
from rifflebox.consolidation.beliefs.records import all_beliefs
from rifflebox.insights.relations import all_relations
from rifflebox.ledger import beliefs
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.access import Right
from rifflebox.schemas.base import belief_ref, concept_ref, ref_number, relation_ref
from rifflebox.schemas.beliefs import RECORDED, Belief, Relation
from rifflebox.schemas.errors import InputError, NotFoundError
from rifflebox.schemas.limits import STATEMENT_CHARACTERS
from rifflebox.schemas.policy import SourcePolicy
from rifflebox.schemas.records import Proposal
from rifflebox.schemas.vocabulary import Basis, BeliefState, RelationType, Tier
from rifflebox.sinks.render.beliefs import why_not_in_force
from rifflebox.streams.formats.records import RecordReader
from rifflebox.text.redact import redact

_EXISTS: dict[str, Callable[[Transaction, int], object]] = {
    "b": lambda tx, key: beliefs.held(tx, [key]),
    "c": lambda tx, key: evidence.any_concepts(tx, [key]),
    "e": reads.event,
}
BeliefId = Annotated[str, Param("A belief, such as b3.")]
Subject = Annotated[str | None, Param("What it is about, such as Refunds.", "TEXT")]
Since = Annotated[Time, Param("When it began to hold.", "TIME")]
End = Annotated[str, Param("A concept (c12) or a belief (b3).")]


class Beliefs(Reviews):
    def beliefs(self, *, everything: bool = False, valid_at: Time = None, known_at: Time = None) -> list[Belief]:
        """The beliefs in force, by subject. With `everything`, those in any state."""
        with self._read(known_at, valid_at) as tx:
            return [each for each in all_beliefs(tx) if everything or each.state == BeliefState.CURRENT]

    def promoters(self) -> list[str]:
        """Who may record a belief, or promote something to one."""
        return list(self._policy_in_force().beliefs.promoters)

    @action("beliefs record", "beliefs/record", Right.CURATE)
    def record_belief(
        self,
        statement: Annotated[str, Param(f"One rule or fact, in up to {STATEMENT_CHARACTERS:,} characters.", "TEXT")],
        *,
        subject: Subject = None,
        since: Since = None,
        by: By = PERSON,
        note: Note = None,
    ) -> Belief:
        """Record a fact in your own words, from now or from a date. Your name must be in `beliefs.promoters`."""
        self._require_a_promoter()
        statement = checked_words("statement", statement, STATEMENT_CHARACTERS)
        subject, start = checked_label(subject), checked_time("since", since)
        pipeline, id = self._pipeline(checked_person(by)), secrets.token_hex(8)
        believer = self._acting(Believer, by, note)
        believer.require_recordable(redact(statement, pipeline.policy.redaction.kept), subject)
        if any(each.name == RECORDED and each.blocked for each in self.sources()):
            raise InputError(f"The source `{RECORDED}` is blocked, so nothing can be recorded until it is unblocked.")
        # As a message it is redacted, screened and embedded, and can be rolled back or erased, like any other basis.
        reading = SourcePolicy(tier=Tier.AUTHORITY)
        message = {"id": id, "time": self._clock().isoformat(), "subject": subject or "", "text": statement}
        pipeline.admitter(RECORDED, reading).admit("api", RecordReader(reading).read_all([message], "api"))
        number = believer.record(id, start)
        self._consolidate_up_to(ref_number(self._belief(number).basis[0]))
        return self._made(number)

    @action("beliefs promote", "beliefs/promote", Right.CURATE, "id")
    def promote(
        self,
        id: Annotated[str, Param("A concept (c12), or a staff message (e34, or its own id).")],
        *,
        statement: Annotated[
            str | None,
            Param(f"Up to {STATEMENT_CHARACTERS:,} characters. By default, the label or the message.", "TEXT"),
        ] = None,
        subject: Subject = None,
        since: Since = None,
        by: By = PERSON,
        note: Note = None,
    ) -> Belief:
        """Accept a concept or a staff message as a belief. Your name must be in the policy's `beliefs.promoters`."""
        self._require_a_promoter()
        if statement is not None:
            statement = checked_words("statement", statement, STATEMENT_CHARACTERS)
            statement = redact(statement, self._policy_in_force().redaction.kept)
        believer = self._acting(Believer, by, note)
        details = statement, checked_label(subject), checked_time("since", since)
        if is_ref(id, "c"):
            number = believer.promote_concept(ref_number(id), *details)
        else:
            number = believer.promote_message(self._event_numbers([id])[0], *details)
        return self._made(number)

    @action("beliefs retract", "beliefs/retract", Right.CURATE, "belief")
    def retract(self, belief: BeliefId, *, by: By = PERSON, note: Note = None) -> Proposal:
        """Rule that a belief never held. What it had superseded returns."""
        self._require_a_promoter()
        return self._acting(Believer, by, note).retract(checked_ref("b", belief))

    @action("beliefs supersede", "beliefs/supersede", Right.CURATE, "old", "new")
    def supersede(self, old: BeliefId, new: BeliefId, *, by: By = PERSON, note: Note = None) -> Proposal:
        """Rule that one belief ends where another begins, whatever their subjects."""
        self._require_a_promoter()
        return self._acting(Believer, by, note).supersede(checked_ref("b", old), checked_ref("b", new))

    def relations(
        self,
        about: str | None = None,
        *,
        type: RelationType | str | None = None,
        valid_at: Time = None,
        known_at: Time = None,
    ) -> list[Relation]:
        """What supersedes, contradicts or causes what. With `about`, only those of this concept, belief or event."""
        wanted = None if type is None else checked_choice("type", RelationType, type)
        if about is not None and not is_ref(about, "bce"):
            raise InputError(f"{about[:40]!r} is not the id of a belief (b2), a concept (c12) or an event (e34).")
        with self._read(known_at, valid_at) as tx:
            if about and not _EXISTS[about[0]](tx, int(about[1:])):
                raise NotFoundError(f"The scope `{self._scope}` has no {about}.")
            if about and about[0] == "c":
                about = concept_ref(self._concept_number(tx, about))
            return [
                each
                for each in all_relations(tx)
                if wanted in (None, each.type) and (not about or about in (each.source, each.target, *each.evidence))
            ]

    @action("relations add", "relations/add", Right.CURATE, "source", "target")
    def relate(
        self,
        source: End,
        type: Annotated[RelationType | str, Param("How the first relates to the second.")],
        target: End,
        *,
        basis: Annotated[Basis | str, Param("What it rests on. The policy says which each type permits.")],
        evidence: Annotated[Iterable[str], Param("Messages that show it.", "EVENT")],
        by: By = PERSON,
        note: Note = None,
    ) -> Relation:
        """Link two concepts or beliefs."""
        if wrong := [end for end in (source, target) if not is_ref(end, "bc")]:
            raise InputError(f"{wrong[0][:40]!r} is not the id of a belief (b2) or a concept (c12).")
        kind, ground = checked_choice("type", RelationType, type), checked_choice("basis", Basis, basis)
        if not (events := self._event_numbers(evidence)):
            raise InputError("A relation needs evidence. Name at least one message that shows it.")
        number = self._acting(Believer, by, note).relate(source, kind, target, ground, events)
        return next(each for each in self.relations() if each.id == relation_ref(number))

    @action("relations remove", "relations/remove", Right.CURATE, done="{relation} is removed.")
    def unrelate(
        self,
        relation: Annotated[str, Param("One that a person made, such as r4.")],
        *,
        by: By = PERSON,
        note: Note = None,
    ) -> None:
        """Remove a link."""
        self._acting(Believer, by, note).unrelate(checked_ref("r", relation))

    def _belief(self, number: int) -> Belief:
        return next(each for each in self.beliefs(everything=True) if each.id == belief_ref(number))

    def _made(self, number: int) -> Belief:
        if why := why_not_in_force(made := self._belief(number)):
            self._say(why)
        return made
