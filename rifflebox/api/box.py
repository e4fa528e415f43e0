"""One scope of one store."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from typing import Unpack

from rifflebox.api.arguments import REF, PathLike, as_paths, checked_name, load_policy
from rifflebox.api.curating import Curating
from rifflebox.api.following import Following
from rifflebox.api.guarding import Guarding
from rifflebox.api.screening import Screening
from rifflebox.consolidation.erasing import rejects_by
from rifflebox.consolidation.verify import verify
from rifflebox.detectors.provenance import Keyring
from rifflebox.insights.themes import all_themes
from rifflebox.ledger import details, evidence, proposals, reads, rejects, versions
from rifflebox.ledger.copy import copy_store
from rifflebox.ledger.transaction import Transaction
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

Detail = ConceptDetail | EventDetail | Diff | ProposalDetail


class Rifflebox(Curating, Following, Guarding, Screening):
    """One scope of a store: a folder, or a PostgreSQL URL. The store is made by the first write.

    A `policy` is put in force by the first write; without one, the scope's stored policy applies.
    `qdrant` is the URL of a Qdrant server to hold the index in place of Qdrant Edge.
    Every fault that a user can mend is raised as a RiffleboxError.
    """

    def run(
        self,
        files: PathLike | Iterable[PathLike],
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
        files: PathLike | Iterable[PathLike],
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

    def concepts(self, *, known_at: date | str | None = None) -> list[Concept]:
        """In all states, the best supported first. `known_at` is an earlier commit (k12) or time to see them at."""
        with self._read(known_at) as tx:
            return reads.all_concepts(tx)

    def themes(self) -> list[Theme]:
        """Broad headings over the concepts, the largest first."""
        with self._read() as tx:
            return all_themes(tx)

    def events(self, *, author: str | None = None, known_at: date | str | None = None) -> Iterator[Event]:
        """Each event's current version, in order of arrival; of an author, every version. It has quarantined text."""
        with self._read(known_at) as tx:
            if author is None:
                yield from reads.current_events(tx)
            else:
                own = versions.selected(tx, versions.Selection(authors=self._pseudonyms(author)))
                yield from filter(None, (details.last_stood(tx, number)[0] for number in own))

    def residuals(self, reason: Reason | str | None = None, *, limit: int | None = None) -> Iterator[Event]:
        """The messages that support no concept, latest first."""
        if reason is not None and reason not in tuple(Reason):
            raise InputError(f"Unknown reason {reason!r}. Use one of: {', '.join(Reason)}.")
        with self._read() as tx:
            yield from reads.residual_events(tx, Reason(reason) if reason else None, limit)

    def rejects(self, *, author: str | None = None) -> Iterator[Reject]:
        with self._read() as tx:
            if author is None:
                yield from rejects.outstanding(tx)
            elif self._pseudonyms(author):
                yield from rejects_by(tx, author.strip(), Keyring(self._open().key, self._scope))

    def log(self, *, limit: int | None = None, people: bool = False) -> list[Commit]:
        """The latest first. With `people`, only what people did: the audit log."""
        with self._read() as tx:
            return reads.log(tx, limit, not_by=proposals.OWN_STEPS if people else ())

    def show(self, id: str, *, limit: int | None = 20, known_at: date | str | None = None) -> Detail:
        """A concept (c12), an event (e345, or the sender's own id), a commit (k6) or a proposal (p7).

        A merged concept forwards to its survivor. Write "id:c12" for a sender's id that looks like one of ours.
        """
        with self._read(known_at) as tx:
            found = _by_ref(tx, id, limit)
            if not found and (number := self._event_number(tx, id)):
                found = details.event_detail(tx, number)
            if found:
                return found
        raise NotFoundError(
            f"The scope `{self._scope}` has no {id!r}. "
            "Give a concept (c12), an event (e34), a commit (k5) or a proposal (p6)."
        )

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


def _by_ref(tx: Transaction, ref: str, limit: int | None) -> Detail | None:
    if not (parts := REF.fullmatch(ref)):
        return None
    letter, number = parts[1], int(parts[2])
    if letter == "c":
        return details.concept_detail(tx, evidence.survivors(tx, [number])[number] or number, limit)
    return proposals.detail(tx, number, limit) if letter == "p" else details.diff(tx, number) if letter == "k" else None
