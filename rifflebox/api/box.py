"""One scope of one store."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Unpack

from rifflebox.api.admin import Administration
from rifflebox.api.arguments import Files, PathLike, as_paths, checked_name
from rifflebox.api.beliefs import Beliefs
from rifflebox.api.code import Code
from rifflebox.api.compaction import Compacting
from rifflebox.api.erasure import Erasure
from rifflebox.api.evaluation import Evaluations
from rifflebox.api.explorer import Explorer
from rifflebox.api.know_how import KnowingHow
from rifflebox.api.llm import Llm
from rifflebox.api.records import Records
from rifflebox.api.screen import Classifiers
from rifflebox.api.themes import Theming
from rifflebox.consolidation.schedule import Pace
from rifflebox.consolidation.verify import verify
from rifflebox.folders import scratch_folder
from rifflebox.ledger.copy import copy_store
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import reads
from rifflebox.memory import hand_back_free_memory
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.llm import Usage
from rifflebox.schemas.policy import ReadOptions
from rifflebox.schemas.records import Admission, Commit, Preview, Verification
from rifflebox.streams.admit.posted import of_one_call
from rifflebox.streams.admit.preview import preview
from rifflebox.streams.formats.inputs import opened
from rifflebox.streams.formats.records import RecordReader
from rifflebox.streams.progress import Progress
from rifflebox.streams.run import Run


class Rifflebox(
    Administration,
    Beliefs,
    Code,
    Llm,
    Classifiers,
    Theming,
    Erasure,
    Compacting,
    Evaluations,
    Explorer,
    KnowingHow,
    Records,
):
    """One scope of a store: a folder, or a PostgreSQL URL. The store is made by the first write.

    A `policy` is put in force by the first write; without one, the scope's stored policy applies.
    `qdrant` is the URL of a Qdrant server to hold the index in place of Qdrant Edge.
    Every fault that a user can mend is raised as a RiffleboxError.
    """

    _is_rehearsal = False

    def run(
        self,
        files: Files,
        *,
        source: str = "feedback",
        allow_edits: bool = False,
        progress: Progress | None = None,
        **options: Unpack[ReadOptions],
    ) -> list[Admission]:
        """Admit files, folders or archives, and consolidate until nothing is pending. Waits for any other writer."""
        progress, reading = progress or Progress(), self._source_policy(source, options)
        with opened(as_paths(files), reading) as inputs, self._run(progress) as run:
            admissions = run.take(inputs, source, reading, allow_edits=allow_edits)
        hand_back_free_memory()
        return admissions

    def preview(
        self, files: Files, *, source: str = "feedback", limit: int = 5, **options: Unpack[ReadOptions]
    ) -> list[Preview]:
        """How `run` would read them, with their first messages. It needs no store or model."""
        reading = self._source_policy(source, options)
        with opened(as_paths(files), reading) as inputs:
            return [preview(each, reading.tier, self._policy_in_force(), limit, self._clock()) for each in inputs]

    def admit(
        self, messages: Iterable[Mapping[str, object]], *, source: str = "feedback", idempotency_key: str | None = None
    ) -> Admission:
        """Make messages durable and pending. Their keys are those of a file's columns.

        A call that repeats an `idempotency_key` adds nothing, even if its messages have no ids.
        """
        key = idempotency_key and checked_name("idempotency_key", idempotency_key)
        checked_name("source", source)
        if isinstance(messages, str | Mapping):
            raise InputError('Pass a list of messages, such as [{"id": "1", "text": "..."}].')
        pipeline = self._pipeline()
        reading = pipeline.policy.source(source)
        admitter, items = pipeline.admitter(source, reading), RecordReader(reading).read_all(messages, "api")
        return admitter.admit("api", of_one_call(items, key, admitter.preparer.keyring))

    def consolidate(self, *, flush: bool = False) -> list[Commit]:
        """Commit each batch that is full or has waited too long; with `flush`, all that waits.

        Maintenance runs in between when it is due. Then alerts are looked for, and sent to the webhooks.
        """
        with self._run(Progress()) as run:
            numbers = run.drain(Pace.FLUSH if flush else Pace.TIMERS)
        with self._read() as tx:
            return [reads.log(tx, number=number)[0] for number in numbers]

    def import_replies(self, file: PathLike, *, progress: Progress | None = None) -> list[Usage]:
        """Take in the results of a batch from `export_requests`, and consolidate until nothing is pending."""
        found = self._store_replies(file, progress := progress or Progress())
        with self._run(progress) as run:
            run.drain(Pace.FLUSH)
        return found

    @contextmanager
    def rehearsal(self) -> Iterator["Rifflebox"]:
        """A temporary copy of the scope. Nothing that is done to it is kept."""
        with (
            scratch_folder() as folder,
            Rifflebox(folder, scope=self._scope, policy=self._policy, clock=self._clock) as copy,
        ):
            target = copy._ledger = Ledger(folder, create=True)  # with no journal
            copy._is_rehearsal = True
            if source := self._open_if_present():
                copy_store(source, target, only=self._scope)
            yield copy

    def verify(self) -> Verification:
        """Check the hash chain, the counts and the index, and that the store is not behind its journal."""
        return verify(self._open(), self._scope, self._qdrant)

    @contextmanager
    def _run(self, progress: Progress) -> Iterator[Run]:
        with (
            self._open(create=True).lock(self._scope, progress.waiting),
            closing(Run(self._pipeline(), progress, is_rehearsal=self._is_rehearsal)) as run,
        ):
            yield run
