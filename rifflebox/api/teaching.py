"""Defining concepts of your own, correcting them, and auditing their counts."""

from collections.abc import Iterable
from typing import Annotated

from rifflebox.api.actions import By, Label, Note, Param, action
from rifflebox.api.arguments import PERSON, File, as_list, as_path, checked_label, checked_ref, is_ref
from rifflebox.api.concepts import ConceptId, Curation
from rifflebox.consolidation.maintenance.curator import live
from rifflebox.consolidation.teaching.gatherer import Gatherer
from rifflebox.consolidation.teaching.teacher import Teacher
from rifflebox.insights.audit import audit, definition
from rifflebox.ledger.queries import evidence, reads
from rifflebox.schemas.access import Right
from rifflebox.schemas.audit import Audit, Definition
from rifflebox.schemas.base import event_ref, ref_number
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.limits import ITEMS_IN_A_PAGE, LABEL_CHARACTERS
from rifflebox.schemas.records import Proposal
from rifflebox.schemas.vocabulary import Action
from rifflebox.streams.formats.taxonomy import Seed, read_taxonomy

Rights = Annotated[Iterable[str], Param("A message that belongs in it.", "EVENT")]
Wrongs = Annotated[Iterable[str], Param("A message that does not.", "EVENT")]
Loose = Annotated[Iterable[str], Param(f"Up to {ITEMS_IN_A_PAGE} messages that have no concept.", "EVENT")]
_LARGEST_SAMPLE = 200


class Teaching(Curation):
    @action("concepts define", "concepts/define", Right.CURATE)
    def define(
        self,
        label: Annotated[str, Param(f"What customers say, in up to {LABEL_CHARACTERS} characters.")],
        *,
        examples: Annotated[Iterable[str], Param("As a customer might put it.", "TEXT", ("--example",))] = (),
        description: Annotated[str | None, Param("A sentence on what it covers.", "TEXT")] = None,
        theme: Annotated[str | None, Param("The title of its theme, which is made if need be.", "TITLE")] = None,
        by: By = PERSON,
        note: Note = None,
    ) -> Definition:
        """Make a concept of your own, and fill it from the whole history and from what comes later."""
        if theme and is_ref(theme):
            raise InputError(f"Give the theme's title, or use `rifflebox themes move` to put a concept in {theme}.")
        name, title = checked_label(label or ""), checked_label(theme or None)
        seed = Seed.checked(name, description, as_list(examples), title, "the definition")
        change = next(iter(self._define([seed], Action.DEFINE, by, note)), None)
        if not change:
            self._say("It is already defined so.")
        with self._read() as tx:
            defined = {text.casefold(): key for key, text in reads.labels(tx, evidence.seeded_ids(tx)).items()}
            key = ref_number(change.target) if change and change.target else defined[seed.name.casefold()]
            return definition(tx, key).model_copy(update={"change": change})

    def definition(self, concept: str) -> Definition:
        """A concept's clearest matches and its borderline cases, to mark with `teach`."""
        with self._read() as tx:
            return definition(tx, live(tx, checked_ref("c", concept)))

    @action("concepts teach", "concepts/teach", Right.CURATE)
    def teach(
        self, concept: ConceptId, *, right: Rights = (), wrong: Wrongs = (), by: By = PERSON, note: Note = None
    ) -> Definition:
        """Mark messages as right or wrong for a concept; their look-alikes follow. Then show what to mark next."""
        if not (marks := self._marks(right, wrong)):
            return self.definition(concept)
        with self._read() as tx:
            seed = Seed.stored(tx, key := live(tx, checked_ref("c", concept)))
        described = seed.vector(self._pipeline().encoder) if seed else None
        change = self._acting(Teacher, by, note).teach(key, marks, described)
        with self._read() as tx:
            return definition(tx, key).model_copy(update={"change": change})

    @action("concepts audit", "concepts/audit", Right.CURATE)
    def audit(
        self,
        concept: ConceptId,
        *,
        right: Rights = (),
        wrong: Wrongs = (),
        size: Annotated[int, Param("How many of its messages to draw, with half as many near misses.", "N")] = 20,
        by: By = PERSON,
        note: Note = None,
    ) -> Audit:
        """Judge a random sample of a concept's messages and near misses, to learn how far its count is right.

        The answers are recorded, and change no count.
        """
        if not 1 <= size <= _LARGEST_SAMPLE:
            raise InputError(f"The size of a sample is from 1 to {_LARGEST_SAMPLE}.")
        key, marks = checked_ref("c", concept), self._marks(right, wrong)
        if marks:
            self._acting(Teacher, by, note).record_audit(key, marks)
        with self._read() as tx:
            found = audit(tx, live(tx, key), size)
        if outside := marks.keys() - {ref_number(each.quote.ref) for each in found.cases}:
            self._say(
                f"The estimate leaves out answers that are not about the sample, such as {event_ref(min(outside))}."
            )
        return found

    @action("concepts move", "concepts/move", Right.CURATE, "event", "to", "out_of", proposable=True)
    def move(
        self,
        event: Annotated[str, Param("A message: e345, or its own id.")],
        to: Annotated[str | None, Param("A concept, or none for the residual pool.", none="none")],
        *,
        out_of: Annotated[str | None, Param("By default, its main concept.", "CONCEPT", ("--from",))] = None,
        by: By = PERSON,
        note: Note = None,
    ) -> Proposal:
        """Move a message to another concept. Its look-alikes follow, now and as they arrive."""
        target, source = (None if ref is None else checked_ref("c", ref) for ref in (to, out_of))
        return self._acting(Teacher, by, note).move(self._event_numbers([event])[0], target, source)

    @action("concepts attach", "concepts/attach", Right.CURATE, "concept")
    def attach(self, concept: ConceptId, events: Loose = (), *, by: By = PERSON, note: Note = None) -> Proposal:
        """Add messages that have no concept to one, as one decision. Their look-alikes follow."""
        return self._acting(Gatherer, by, note).attach(self._chosen(events), checked_ref("c", concept))

    @action("concepts make", "concepts/make", Right.CURATE)
    def make_concept(self, events: Loose = (), *, label: Label = None, by: By = PERSON, note: Note = None) -> Proposal:
        """Make a new concept of messages that have none, and pin it."""
        return self._acting(Gatherer, by, note).make(self._chosen(events), checked_label(label))

    @action("concepts import", "concepts/import", Right.CURATE)
    def import_concepts(
        self,
        file: Annotated[File, Param("CSV or JSON Lines with name, description, examples and theme.")],
        *,
        by: By = PERSON,
        note: Note = None,
    ) -> list[Proposal]:
        """Define each concept of your own taxonomy. Returns the new and changed ones."""
        if not (changed := self._define(read_taxonomy(as_path(file)), Action.IMPORT, by, note)):
            self._say("All of them are already there, unchanged.")
        return changed

    def _define(self, seeds: Iterable[Seed], how: Action, by: str, note: str | None) -> list[Proposal]:
        encoder = self._pipeline().encoder
        teacher = self._acting(Teacher, by, note)
        made = [teacher.define(each.name, each.texts, each.vector(encoder), each.theme, how) for each in seeds]
        return list(filter(None, made))

    def _chosen(self, events: Iterable[str]) -> list[int]:
        if not 0 < len(ids := as_list(events)) <= ITEMS_IN_A_PAGE:
            raise InputError(f"Choose from 1 to {ITEMS_IN_A_PAGE} messages.")
        return self._event_numbers(ids)

    def _marks(self, right: Iterable[str], wrong: Iterable[str]) -> dict[int, bool]:
        rights, wrongs = self._event_numbers(right), self._event_numbers(wrong)
        if both := set(rights) & set(wrongs):
            raise InputError(f"e{min(both)} is marked both right and wrong.")
        return dict.fromkeys(rights, True) | dict.fromkeys(wrongs, False)
