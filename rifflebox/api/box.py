"""One scope of one store."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import date
from pathlib import Path
from typing import Self

from rifflebox.api.arguments import PathLike, checked_name, checked_time, load_policy, with_overrides
from rifflebox.clock import Clock, now
from rifflebox.consolidation.verify import verify
from rifflebox.insights.digest import build_digest
from rifflebox.insights.view import same_theme
from rifflebox.ledger import commits, details, reads, rejects
from rifflebox.ledger.copy import copy_store
from rifflebox.ledger.ledger import Ledger, NoStoreError
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.digest import Digest
from rifflebox.schemas.errors import InputError, NotFoundError
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.records import (
    Admission,
    Commit,
    Concept,
    ConceptDetail,
    Diff,
    Event,
    EventDetail,
    Reject,
    Verification,
)
from rifflebox.schemas.vocabulary import Reason
from rifflebox.streams.files import check_file
from rifflebox.streams.model import settle_model
from rifflebox.streams.pipeline import Pipeline
from rifflebox.streams.progress import Progress
from rifflebox.streams.rows import rows_of
from rifflebox.text.clean import storable

_REF = re.compile(r"([cek])([1-9][0-9]{0,17})")


class Rifflebox:
    """One scope of a store: a folder, or a PostgreSQL URL. The store is made by the first write.

    A `policy` is put in force by the first write; without one, the scope's stored policy applies.
    `qdrant` is the URL of a Qdrant server to hold the index in place of Qdrant Edge.
    Every fault that a user can mend is raised as a RiffleboxError.
    """

    def __init__(
        self,
        store: PathLike = ".rifflebox",
        *,
        scope: str = "default",
        policy: Policy | PathLike | None = None,
        qdrant: str | None = None,
        clock: Clock = now,
    ) -> None:
        self._store, self._qdrant, self._clock = store, qdrant, clock
        self._scope = checked_name("scope", scope)
        self._policy = None if policy is None else load_policy(policy)
        self._ledger: Ledger | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._ledger:
            self._ledger.close()
        self._ledger = None

    def run(
        self,
        files: PathLike | Iterable[PathLike],
        *,
        source: str = "feedback",
        columns: Mapping[str, str] | None = None,
        segments: Sequence[str] = (),
        allow_edits: bool = False,
        progress: Progress | None = None,
    ) -> list[Admission]:
        """Admit CSV or JSON Lines files and consolidate until nothing is pending. Waits for any other writer."""
        paths = [Path(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
        progress = progress or Progress()
        source_policy = with_overrides(
            self._policy_in_force().source(checked_name("source", source)), columns, segments
        )
        for path in paths:
            check_file(path, source_policy)
        with self._open(create=True).turn(self._scope, progress.waiting):
            return self._pipeline().run(paths, source, source_policy, progress, allow_edits=allow_edits)

    def admit(self, messages: Iterable[Mapping[str, object]], *, source: str = "feedback") -> Admission:
        """Make messages durable and pending. Their keys are those of a file's columns."""
        checked_name("source", source)
        if isinstance(messages, str | Mapping):
            raise InputError('Pass a list of messages, such as [{"id": "1", "text": "..."}].')
        pipeline = self._pipeline()
        return pipeline.admitter(source, pipeline.policy.source(source)).admit("api", rows_of(messages, "api"))

    def consolidate(self, *, flush: bool = False) -> list[Commit]:
        """Commit each batch that is full or has waited too long; with `flush`, all that waits."""
        with self._open(create=True).turn(self._scope), self._pipeline().consolidator() as consolidator:
            numbers = consolidator.consolidate(flush=flush)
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

    def digest(self, since: date | str | None = None, until: date | str | None = None) -> Digest:
        """The range is on the time that things were said. It includes its start and excludes its end."""
        start, end = checked_time("since", since), checked_time("until", until)
        if start and end and start >= end:
            raise InputError("The range is empty: `since` must come before `until`, which is not included.")
        with self._read() as tx:
            return build_digest(tx, self._policy_in_force(), start, end)

    def concepts(self) -> list[Concept]:
        """In all states, the best supported first."""
        with self._read() as tx:
            return reads.all_concepts(tx)

    def events(self) -> Iterator[Event]:
        """Each event's current version, in order of arrival. This includes quarantined text."""
        with self._read() as tx:
            yield from reads.current_events(tx)

    def residuals(self, reason: Reason | str | None = None, *, limit: int | None = None) -> Iterator[Event]:
        """The messages that support no concept, latest first."""
        if reason is not None and reason not in tuple(Reason):
            raise InputError(f"Unknown reason {reason!r}. Use one of: {', '.join(Reason)}.")
        with self._read() as tx:
            yield from reads.residual_events(tx, Reason(reason) if reason else None, limit)

    def rejects(self) -> Iterator[Reject]:
        with self._read() as tx:
            yield from rejects.outstanding(tx)

    def log(self, *, limit: int | None = None) -> list[Commit]:
        """The latest first."""
        with self._read() as tx:
            return reads.log(tx, limit)

    def show(self, id: str, *, limit: int | None = 20) -> ConceptDetail | EventDetail | Diff:
        """A concept (c12), an event (e345, or the sender's own id) or a commit (k6), with its evidence.

        Write "id:c12" for a sender's id that looks like one of ours. `limit` bounds a concept's evidence.
        """
        with self._read() as tx:
            found = self._by_ref(tx, id, limit)
            own = [] if found else reads.event_ids_for(tx, storable(id).removeprefix("id:"))
            if len(own) > 1:
                raise InputError(f"Several sources use the id {id}. Show one of: {', '.join(f'e{n}' for n in own)}.")
            if found := found or (details.event_detail(tx, own[0]) if own else None):
                return found
        raise NotFoundError(
            f"The scope `{self._scope}` has no {id!r}. Give a concept (c12), an event (e34) or a commit (k5)."
        )

    def verify(self) -> Verification:
        """Check the hash chain, the counts and the index."""
        return verify(self._open(), self._scope, self._qdrant)

    def _by_ref(self, tx: Transaction, ref: str, limit: int | None) -> ConceptDetail | EventDetail | Diff | None:
        if not (parts := _REF.fullmatch(ref)):
            return None
        letter, number = parts[1], int(parts[2])
        if letter != "c":
            return details.event_detail(tx, number) if letter == "e" else details.diff(tx, number)
        if detail := details.concept_detail(tx, number, limit):
            siblings = reads.all_concepts(tx, same_theme(tx, self._policy_in_force().digest, number))
            return detail.model_copy(update={"same_theme": tuple(siblings)})
        return None

    def _open(self, *, create: bool = False) -> Ledger:
        self._ledger = self._ledger or Ledger(self._store, create=create)
        setting = self._policy.model if self._policy else None
        if setting and (own := self._ledger.model()) and setting != own.name:
            settle_model(self._ledger, setting)
        return self._ledger

    def _open_if_present(self) -> Ledger | None:
        try:
            return self._open()
        except NoStoreError:
            return None

    def _read(self) -> AbstractContextManager[Transaction]:
        return self._open().read(self._scope)

    def _pipeline(self) -> Pipeline:
        return Pipeline.start(self._open(create=True), self._scope, self._policy, self._clock, self._qdrant)

    def _policy_in_force(self) -> Policy:
        if self._policy is None and self._open_if_present():
            with self._read() as tx:
                return commits.stored_policy(tx) or Policy()
        return self._policy or Policy()
