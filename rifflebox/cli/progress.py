"""A progress bar on a terminal, and plain lines in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars

from rifflebox.schemas.records import Admission, Reading
from rifflebox.sinks.input_text import admission_lines, reading_lines
from rifflebox.sinks.terminal import make_console, one_line
from rifflebox.streams.progress import Progress

_SECONDS_BETWEEN_LINES = 30


class _Reporter(Progress):
    def __init__(self, bar: bars.Progress) -> None:
        self._bar = bar
        self._task = bar.add_task("Starting", total=None)
        self._last_line = time.monotonic()

    def waiting(self) -> None:
        self._say("Another process is writing to this scope. Waiting for it to finish.")

    def recognised(self, reading: Reading) -> None:
        for line in reading_lines(reading):
            self._say(line)

    def started(self, name: str, rows: int) -> None:
        self._bar.reset(self._task, total=rows, description=one_line(name.rpartition("/")[2], 30))

    def advanced(self, rows: int) -> None:
        self._bar.advance(self._task, rows)
        if not self._bar.console.is_terminal and time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            task = self._bar.tasks[0]
            self._say(f"{task.description}: {task.completed:,.0f} of {task.total:,.0f} rows")

    def finished(self, admission: Admission) -> None:
        for line in admission_lines(admission):
            self._say(line)

    def _say(self, line: str) -> None:
        self._bar.console.print(line, soft_wrap=True)
        self._last_line = time.monotonic()


@contextmanager
def reporting() -> Iterator[Progress]:
    console = make_console(stderr=True)
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        try:
            yield _Reporter(bar)
        except KeyboardInterrupt:
            console.print("Interrupted. Run the same command again to finish; nothing is counted twice.")
            raise
