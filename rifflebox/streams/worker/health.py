"""What is wrong with a worker, if anything."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from rifflebox import metrics
from rifflebox.logs import log
from rifflebox.schemas.errors import RiffleboxError

STUCK_SECONDS = 900


class _Trouble(NamedTuple):
    reason: str
    is_vital: bool
    until: float


class Health:
    """Shared by all threads. Each trouble is logged when it begins and when it ends."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._troubles: dict[str, _Trouble] = {}
        self._due: dict[str, float] = {}
        metrics.READY.set_function(lambda: not self.troubles(vital=True))

    def report(self, task: str, reason: str | None, *, vital: bool = True, for_seconds: float = math.inf) -> None:
        """A vital trouble makes the worker unready. None ends the task's trouble."""
        with self._lock:
            before = self._troubles.pop(task, None)
            if reason:
                self._troubles[task] = _Trouble(reason, vital, time.monotonic() + for_seconds)
        if task in ("worker", "group"):  # these come and go in the normal course of things
            return
        if reason and not before:
            log(reason, "error" if vital else "warning", task=task)
        elif before and not reason:
            log("It works again.", task=task)

    def failed(self, task: str, error: Exception, *, vital: bool = True) -> None:
        """Only our own errors are quoted: another's words may hold a customer's."""
        metrics.FAILURES.labels(task.partition(" ")[0]).inc()
        if not isinstance(error, RiffleboxError):
            log("An unexpected error.", "error", task=task, error=error)
        reason = str(error) if isinstance(error, RiffleboxError) else f"It failed with {type(error).__name__}."
        self.report(task, reason, vital=vital)

    def troubles(self, *, vital: bool) -> dict[str, str]:
        with self._lock:
            held = [(task, each) for task, each in self._troubles.items() if each.until > time.monotonic()]
        return {task: each.reason for task, each in held if each.is_vital == vital}

    def beat(self, task: str) -> None:
        with self._lock:
            self._due[task] = time.monotonic() + STUCK_SECONDS

    @contextmanager
    def working(self, task: str) -> Iterator[None]:
        self.beat(task)
        try:
            yield
        finally:
            with self._lock:
                del self._due[task]

    def stuck(self) -> dict[str, str]:
        """What only a restart would mend."""
        with self._lock:
            late = [task for task, due in self._due.items() if due < time.monotonic()]
        return dict.fromkeys(late, f"It has made no progress for {STUCK_SECONDS // 60} minutes.")


def backoff(failures: int, longest: float = 5) -> float:
    return min(longest, 0.25 * 2.0 ** min(failures, 20))
