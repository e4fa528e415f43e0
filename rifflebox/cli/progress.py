"""Showing how a run goes, on standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars

from rifflebox.cli.output import usage_line
from rifflebox.schemas.llm import Usage, by_task
from rifflebox.schemas.records import Admission, Reading
from rifflebox.sinks.render.inputs import admission_lines, reading_lines
from rifflebox.sinks.render.terminal import make_console, one_line
from rifflebox.streams.progress import Progress
from rifflebox.text.prose import counted

_SECONDS_BETWEEN_LINES = 30


class _Reporter(Progress):
    def __init__(self, bar: bars.Progress) -> None:
        self._bar = bar
        self._task = bar.add_task("Starting", total=None)
        self._usages: list[Usage] = []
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

    def asked(self, usage: Usage) -> None:
        self._usages = by_task([*self._usages, usage])
        total = next(each for each in self._usages if each.task == usage.task)
        self._bar.update(self._task, description=f"LLM, {usage.task}", completed=total.messages)
        if not self._bar.console.is_terminal and time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._say(f"LLM, {usage.task}: {counted(total.messages, 'message')} so far")

    def ended(self) -> None:
        for usage in self._usages:
            self._say(usage_line(usage))

    def warned(self, trouble: str) -> None:
        self._say(trouble)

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
        reporter = _Reporter(bar)
        try:
            yield reporter
        except KeyboardInterrupt:
            console.print("Interrupted. Run the same command again to finish; nothing is counted twice.")
            raise
        finally:
            reporter.ended()
