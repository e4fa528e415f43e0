"""One scope of one store."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Unpack

from rifflebox.api.arguments import (
    PERSON,
    REF,
    File,
    PathLike,
    Time,
    as_paths,
    checked_choice,
    checked_name,
    checked_note,
    checked_person,
    load_policy,
)
from rifflebox.api.believing import Believing
from rifflebox.api.curating import Curating
from rifflebox.api.evaluating import Evaluating
from rifflebox.api.following import Following
from rifflebox.api.guarding import Guarding
from rifflebox.api.screening import Screening
from rifflebox.consolidation.ageing import aged_concepts
from rifflebox.consolidation.beliefs.reading import belief_detail
from rifflebox.consolidation.erasing import rejects_by
from rifflebox.consolidation.verify import verify
from rifflebox.detectors.provenance import Keyring
from rifflebox.insights.themes import all_themes
from rifflebox.ledger import commits, details, evidence, proposals, reads, rejects, versions
from rifflebox.ledger.copy import copy_store
from rifflebox.ledger.strata import strata
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.beliefs import BeliefDetail, Stratum
from rifflebox.schemas.digest import Theme
from rifflebox.schemas.errors import InputError, NotFoundError
from rifflebox.schemas.policy import Policy, ReadOptions
from rifflebox.schemas.records import (
    Admission,
    Commit,
    Concept,
    ConceptDetail,
    Diff,
    Event,
    EventDetail,
    Preview,
    ProposalDetail,
    Reject,
    Verification,
)
from rifflebox.schemas.vocabulary import Reason
from rifflebox.streams.inputs.opening import opened
from rifflebox.streams.inputs.records import RecordReader
from rifflebox.streams.pipeline import Pipeline
from rifflebox.streams.previewing import preview
from rifflebox.streams.progress import Progress
from rifflebox.streams.reembed import reembed

Detail = BeliefDetail | ConceptDetail | EventDetail | Diff | ProposalDetail


class Rifflebox(Believing, Curating, Evaluating, Following, Guarding, Screening):
    """One scope of a store: a folder, or a PostgreSQL URL. The store is made by the first write.

    A `policy` is put in force by the first write; without one, the scope's stored policy applies.
    `qdrant` is the URL of a Qdrant server to hold the index in place of Qdrant Edge.
    Every fault that a user can mend is raised as a RiffleboxError.
    """

    def run(
        self,
        files: File | Iterable[File],
        *,
        source: str = "feedback",
        allow_edits: bool = False,
        progress: Progress | None = None,
        **options: Unpack[ReadOptions],
    ) -> list[Admission]:
        """Admit files, folders or archives, and consolidate until nothing is pending. Waits for any other writer."""
        progress, reading = progress or Progress(), self._source_policy(source, options)
        with opened(as_paths(files), reading) as inputs, self._open(create=True).turn(self._scope, progress.waiting):
            return self._pipeline().run(inputs, source, reading, progress, allow_edits=allow_edits)

    def preview(
        self,
        files: File | Iterable[File],
        *,
        source: str = "feedback",
        limit: int = 5,
        **options: Unpack[ReadOptions],
    ) -> list[Preview]:
        """How `run` would read them, with their first messages. It needs no store or model."""
        reading = self._source_policy(source, options)
        with opened(as_paths(files), reading) as inputs:
            return [preview(each, reading.tier, self._policy_in_force(), limit, self._clock()) for each in inputs]

    def admit(self, messages: Iterable[Mapping[str, object]], *, source: str = "feedback") -> Admission:
        """Make messages durable and pending. Their keys are those of a file's columns."""
        checked_name("source", source)
        if isinstance(messages, str | Mapping):
            raise InputError('Pass a list of messages, such as [{"id": "1", "text": "..."}].')
        pipeline = self._pipeline()
        reading = pipeline.policy.source(source)
        return pipeline.admitter(source, reading).admit("api", RecordReader(reading).read_all(messages, "api"))

    def consolidate(self, *, flush: bool = False) -> list[Commit]:
        """Commit each batch that is full or has waited too long; with `flush`, all that waits.

        Maintenance runs in between when it is due.
        """
        with self._open(create=True).turn(self._scope), self._pipeline().consolidator() as consolidator:
            numbers = consolidator.work(flush=flush)
        with self._read() as tx:
            return [reads.log(tx, number=number)[0] for number in numbers]

    @contextmanager
    def rehearsal(self) -> Iterator["Rifflebox"]:
        """A temporary copy of the scope. Nothing that is done to it is kept."""
        with (
            tempfile.TemporaryDirectory(prefix="rifflebox-") as folder,
            Rifflebox(folder, scope=self._scope, policy=self._policy, clock=self._clock) as copy,
        ):
            target = copy._open(create=True)
            if source := self._open_if_present():
                copy_store(source, target, only=self._scope)
            yield copy

    def concepts(self, *, valid_at: Time = None, known_at: Time = None) -> list[Concept]:
        """In all states, the best supported first.

        Here and on every read, `valid_at` leaves out what was said later, and `known_at`, a commit (k12) or a time,
        what was recorded later.
        """
        with self._read(known_at, valid_at) as tx:
            return aged_concepts(tx, self._policy_for(tx))

    def themes(self, *, valid_at: Time = None, known_at: Time = None) -> list[Theme]:
        """Broad headings over the concepts, the largest first."""
        with self._read(known_at, valid_at) as tx:
            return all_themes(tx)

    def events(self, *, author: str | None = None, valid_at: Time = None, known_at: Time = None) -> Iterator[Event]:
        """Each event's current version, in order of arrival; of an author, every version. It has quarantined text."""
        with self._read(known_at, valid_at) as tx:
            if author is None:
                yield from reads.current_events(tx)
            else:
                own = versions.selected(tx, versions.Selection(authors=self._pseudonyms(author)))
                yield from filter(None, (details.last_stood(tx, number)[0] for number in own))

    def residuals(
        self,
        reason: Reason | str | None = None,
        *,
        limit: int | None = None,
        valid_at: Time = None,
        known_at: Time = None,
    ) -> Iterator[Event]:
        """The messages that support no concept, latest first."""
        wanted = None if reason is None else checked_choice("reason", Reason, reason)
        with self._read(known_at, valid_at) as tx:
            yield from reads.residual_events(tx, wanted, limit)

    def rejects(self, *, author: str | None = None) -> Iterator[Reject]:
        with self._read() as tx:
            if author is None:
                yield from rejects.outstanding(tx)
            elif self._pseudonyms(author):
                yield from rejects_by(tx, author.strip(), Keyring(self._open().key, self._scope))

    def log(self, *, limit: int | None = None, people: bool = False, known_at: Time = None) -> list[Commit]:
        """The latest first. With `people`, only what people did: the audit log."""
        with self._read(known_at) as tx:
            return reads.log(tx, limit, not_by=proposals.OWN_STEPS if people else ())

    def show(self, id: str, *, limit: int | None = 20, valid_at: Time = None, known_at: Time = None) -> Detail:
        """A belief (b3), a concept (c12), an event (e345, or the sender's own id), a commit (k6) or a proposal (p7).

        A merged concept forwards to its survivor. Write "id:c12" for a sender's id that looks like one of ours.
        """
        with self._read(known_at, valid_at) as tx:
            found = _by_ref(tx, id, limit, self._policy_for(tx))
            if not found and (number := self._event_number(tx, id)):
                found = details.event_detail(tx, number)
            if found:
                return found
        raise NotFoundError(
            f"The scope `{self._scope}` has no {id!r}{' at that time' if valid_at or known_at else ''}. "
            "Give a belief (b2), a concept (c12), an event (e34), a commit (k5) or a proposal (p6)."
        )

    def policy(self, *, known_at: Time = None) -> Policy:
        """The one that is stored, or else the defaults."""
        if not known_at and not self._open_if_present():
            return Policy()
        with self._read(known_at) as tx:
            return commits.stored_policy(tx) or Policy()

    def set_policy(self, policy: Policy | PathLike, *, by: str = PERSON, note: str | None = None) -> Commit | None:
        """Put a whole policy in force, as a commit that names the keys it changes. None if it already is."""
        by, note, given = checked_person(by), checked_note(note), load_policy(policy)
        before = self.log(limit=1) if self._open_if_present() else []
        Pipeline.start(self._open(create=True), self._scope, given, self._clock, self._qdrant, by, note)
        self._policy = None
        return next((each for each in self.log(limit=1) if each.cause == "policy" and each not in before), None)

    def strata(self, *, known_at: Time = None) -> list[Stratum]:
        """What each version of the model, the detectors and the policy wrote, the latest first."""
        with self._read(known_at) as tx:
            return strata(tx)

    def reembed(self, model: str, *, progress: Progress | None = None) -> None:
        """Move the whole store to another model, keeping its ids and history. If interrupted, call it again."""
        self._policy = None  # it may name either model
        ledger = self._open()
        name = load_policy(Policy(model=checked_name("model", model))).model or model
        for scope in reembed(ledger, name, self._clock, progress or Progress()):
            with (
                ledger.turn(scope),
                Pipeline.start(ledger, scope, None, self._clock, self._qdrant).consolidator() as it,
            ):
                it.work(flush=True)

    def verify(self) -> Verification:
        """Check the hash chain, the counts and the index."""
        return verify(self._open(), self._scope, self._qdrant)


def _by_ref(tx: Transaction, ref: str, limit: int | None, policy: Policy) -> Detail | None:
    if not (parts := REF.fullmatch(ref)):
        return None
    letter, number = parts[1], int(parts[2])
    if letter == "b":
        return belief_detail(tx, number, limit)
    if letter == "c":
        number = evidence.survivors(tx, [number])[number] or number
        found = aged_concepts(tx, policy, [number])
        return details.concept_detail(tx, found[0], limit) if found else None
    return proposals.detail(tx, number, limit) if letter == "p" else details.diff(tx, number) if letter == "k" else None
