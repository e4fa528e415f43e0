"""Rows into events, here or in helper processes, so that embedding goes on while the ledger is written."""

import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import IO, TypeVar

from threadpoolctl import threadpool_limits

from rifflebox.collecting import collect_seldom
from rifflebox.detectors.classifier import Classifier
from rifflebox.detectors.injection import Screen
from rifflebox.detectors.provenance import Keyring
from rifflebox.ledger.rows import NewEvent, NewReject
from rifflebox.schemas.errors import EVENT_FAULTS
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.vocabulary import Tier
from rifflebox.streams.identity import Identified
from rifflebox.streams.prepare import prepare
from rifflebox.streams.rejecting import to_reject
from rifflebox.streams.rows import Unreadable
from rifflebox.text.embed import load_encoder

T = TypeVar("T")
Prepared = tuple[list[NewEvent], list[NewReject]]
Task = tuple[Sequence[Identified], datetime]

# A helper takes seconds to start, and all of them feed one writer.
_ROWS_WORTH_A_HELPER, _MOST_HELPERS = 2_000, 3
# Enough to keep a helper busy through a maintenance pass.
_CHUNKS_AHEAD = 40


@dataclass(frozen=True)
class Preparer:
    """It holds no model or connection, so it can be sent to another process."""

    source: str
    tier: Tier
    policy: Policy
    keyring: Keyring
    classifier: Classifier
    model: str

    def __call__(self, rows: Sequence[Identified], now: datetime, threads: int | None = None) -> Prepared:
        """Halve a chunk that fails until the message to blame stands alone, and reject that one."""
        if not rows:
            return [], []
        encoder = load_encoder(self.model, threads)
        try:
            return prepare(rows, self.tier, self.policy, self.keyring, self._screen, encoder, now), []
        except EVENT_FAULTS as error:
            if len(rows) == 1:
                (row,) = rows
                failed = Unreadable(row.origin, f"processing it failed with {type(error).__name__}", row.message.text)
                known_by = row.place or self.keyring.fingerprint(self.source, row.sender_id, row.content_hash)
                return [], [to_reject(failed, known_by, self.keyring)._replace(author=row.pseudonym)]
        first, second = (self(half, now, threads) for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]))
        return first[0] + second[0], first[1] + second[1]

    @cached_property
    def _screen(self) -> Screen:
        return Screen(self.policy.screening, self.classifier)


def helpers_for(rows: int) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores - 1, _MOST_HELPERS, rows // _ROWS_WORTH_A_HELPER)


def prepared(preparer: Preparer, tasks: Iterable[tuple[T, Task]], helpers: int) -> Generator[tuple[T, Prepared]]:
    """In order, and the same whichever process prepares which. With helpers, `tasks` is read ahead."""
    if not helpers:
        yield from ((tag, preparer(*task)) for tag, task in tasks)
        return
    pool = _Helpers(preparer, helpers)
    ahead: deque[tuple[T, Task, Future[Prepared | None]]] = deque()

    def done_here(task: Task) -> Future[Prepared | None]:
        future: Future[Prepared | None] = Future()
        future.set_result(preparer(*task, threads=1))
        return future

    def first() -> tuple[T, Prepared]:
        for at, (tag, task, future) in enumerate(list(ahead)):  # in place of waiting, take on what none has begun
            if not ahead[0][2].done() and future.cancel():
                ahead[at] = tag, task, done_here(task)
        tag, task, future = ahead.popleft()
        return tag, future.result() or preparer(*task, threads=1)

    try:
        with threadpool_limits(1, "blas"):  # its idle threads spin, on the helpers' cores
            for tag, task in tasks:
                ahead.append((tag, task, pool.submit(task) if task[0] else done_here(task)))
                if len(ahead) > _CHUNKS_AHEAD:
                    yield first()
            while ahead:
                yield first()
    finally:
        pool.close()


class _Helpers:
    """A thread for each process. `multiprocessing` would run the caller's script again in each."""

    def __init__(self, preparer: Preparer, count: int) -> None:
        self._setup, self._threads, self._own = pickle.dumps(preparer), ThreadPoolExecutor(count), threading.local()
        self._processes: list[subprocess.Popen[bytes]] = []

    def submit(self, task: Task) -> Future[Prepared | None]:
        return self._threads.submit(self._ask, task)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in self._processes:
            process.kill()
        self._threads.shutdown()
        for process in self._processes:
            with suppress(OSError), process:
                pass

    def _ask(self, task: Task) -> Prepared | None:
        """None if the helper has failed in any way. The caller then does the work, and meets any real fault itself."""
        try:
            if not (process := getattr(self._own, "process", None)):
                self._own.process = process = _started()
                self._processes.append(process)
                _send(process.stdin, self._setup)
            _send(process.stdin, pickle.dumps(task))
            found: Prepared = pickle.loads(_received(process.stdout))
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return found


def _started() -> subprocess.Popen[bytes]:
    """It ends when its input closes, so it cannot outlive a run that is killed."""
    settings = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
    # The model frees and takes the same memory for every chunk. These keep glibc from handing it back in between.
    settings |= dict.fromkeys(("MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"), str(32 << 20))
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import help_out; help_out()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | settings | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
    )


def help_out() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that a library's print cannot garble a reply
    collect_seldom()
    preparer: Preparer = pickle.loads(_received(sys.stdin.buffer))
    while True:
        rows, now = pickle.loads(_received(sys.stdin.buffer))
        _send(replies, pickle.dumps(preparer(rows, now, threads=1)))


def _send(pipe: IO[bytes] | None, data: bytes) -> None:
    assert pipe
    pipe.write(len(data).to_bytes(8) + data)
    pipe.flush()


def _received(pipe: IO[bytes] | None) -> bytes:
    assert pipe
    if not (size := int.from_bytes(pipe.read(8))) or len(data := pipe.read(size)) < size:
        raise EOFError
    return data
