"""Files that were sent to a server. It runs its own, one at a time, and tells the other servers how far they are."""

import queue
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from rifflebox.api.served import Served
from rifflebox.clock import Clock
from rifflebox.ledger.scratch import Scratch
from rifflebox.logs import log
from rifflebox.schemas.console import Upload
from rifflebox.schemas.errors import InputError, NotFoundError, StoreError
from rifflebox.schemas.policy import ReadOptions
from rifflebox.streams.formats.files import Received
from rifflebox.streams.progress import Progress
from rifflebox.text.clean import storable
from rifflebox.text.redact import redact

_LISTED, _MOST_WAITING = 20, 8
_SECONDS_BETWEEN_REPORTS, _SILENCE, _REMEMBERED = 10, timedelta(minutes=1), timedelta(days=1)
_ENDED = ("done", "failed")
_AGAIN = "Send the file again: nothing is counted twice."
_FAILED = f"The server could not finish it, and its log says why. {_AGAIN}"
_ABANDONED = {"state": "failed", "error": f"The server that was reading it has stopped. {_AGAIN}"}


class _Job(NamedTuple):
    upload: Upload
    box: Served
    file: Received
    options: ReadOptions
    allow_edits: bool
    on_done: Callable[[], None]


class Uploads:
    def __init__(self, scratch: Scratch, clock: Clock) -> None:
        self._scratch, self._clock, self._lock = scratch, clock, threading.Lock()
        self._own: dict[str, Upload] = {}
        """Until the store has been told how they ended."""
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._stopping = threading.Event()

    @property
    def is_full(self) -> bool:
        return self._jobs.qsize() >= _MOST_WAITING

    def add(
        self,
        box: Served,
        file: Received,
        options: ReadOptions,
        *,
        scope: str,
        source: str,
        by: str,
        allow_edits: bool,
        on_done: Callable[[], None],
    ) -> Upload:
        """The file is closed when it has run."""
        upload = Upload(id=secrets.token_hex(8), name=file.name, scope=scope, source=source, by=by, state="waiting")
        with self._lock:
            self._scratch.put_upload(upload, self._clock())
            self._own[upload.id] = upload
        self._jobs.put(_Job(upload, box, file, options, allow_edits, on_done))
        return upload

    def of_scope(self, scope: str) -> list[Upload]:
        """The latest first."""
        return [self._as_it_stands(*each) for each in self._scratch.uploads(scope, _LISTED)]

    def get(self, scope: str, id: str) -> Upload:
        if not (found := id.isalnum() and self._scratch.uploads(scope, 1, id)):
            raise NotFoundError("No such upload is known. One is forgotten a day after it has ended.")
        return self._as_it_stands(*found[0])

    def abandon(self) -> list[str]:
        """For a server that is about to end. Returns the names of those that it leaves unfinished."""
        with self._lock:
            unfinished = [each for each in self._own.values() if each.state not in _ENDED]
        for each in unfinished:
            self._report(each.id, **_ABANDONED)
        return [each.name for each in unfinished]

    def work(self) -> None:
        """Blocks until `stop`."""
        while job := self._jobs.get():
            with job.file.file:
                self._run(job)

    def keep_reporting(self) -> None:
        """Blocks until `stop`. It also clears away what has expired."""
        while not self._stopping.wait(_SECONDS_BETWEEN_REPORTS):
            for id in self._own.copy():
                self._report(id)
            with suppress(StoreError):
                self._scratch.sweep(self._clock(), self._clock() - _REMEMBERED)

    def stop(self) -> None:
        self._stopping.set()
        self._jobs.put(None)

    def _as_it_stands(self, upload: Upload, heard: datetime) -> Upload:
        is_abandoned = upload.state not in _ENDED and self._clock() - heard > _SILENCE
        return upload.model_copy(update=_ABANDONED) if is_abandoned else upload

    def _run(self, job: _Job) -> None:
        upload = job.upload
        self._report(upload.id, state="running")
        progress = _UploadProgress(lambda **counts: self._report(upload.id, **counts))
        try:
            done = job.box.run(
                job.file, source=upload.source, allow_edits=job.allow_edits, progress=progress, **job.options
            )
        except InputError as error:  # it may quote the file
            self._report(upload.id, state="failed", error=redact(storable(str(error))))
        except Exception as error:  # noqa: BLE001  the next file must still run
            log("An upload failed.", "error", error=error, scope=upload.scope)
            self._report(upload.id, state="failed", error=_FAILED)
        else:
            with suppress(StoreError):
                job.on_done()
            self._report(upload.id, state="done", admissions=tuple(done))

    def _report(self, id: str, **changes: Any) -> None:
        """If the store is out of reach, the next report makes up for it."""
        with self._lock, suppress(StoreError):
            if id in self._own:
                self._own[id] = upload = self._own[id].model_copy(update=changes)
                self._scratch.put_upload(upload, self._clock())
                if upload.state in _ENDED:
                    del self._own[id]


class _UploadProgress(Progress):
    def __init__(self, report: Callable[..., object]) -> None:
        self._report, self._rows, self._done = report, 0, 0

    def started(self, name: str, rows: int) -> None:
        self._rows += rows
        self._report(rows=self._rows)

    def advanced(self, rows: int) -> None:
        self._done += rows
        self._report(done=self._done)
