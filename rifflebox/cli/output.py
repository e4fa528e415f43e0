"""Results that several groups of commands print."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from pydantic import BaseModel
from rich import progress as bars
from rich.console import Console

from rifflebox.cli.options import Format
from rifflebox.schemas import BeliefDetail, ConceptDetail, Diff, EventDetail, IncidentDetail, ProposalDetail, Theme
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.llm import Usage, by_task
from rifflebox.schemas.records import Admission, Reading
from rifflebox.sinks.exports import to_json, write_lines
from rifflebox.sinks.render import beliefs, incidents, know_how, proposals, records, themes, work
from rifflebox.sinks.render.inputs import admission_lines, reading_lines
from rifflebox.sinks.render.terminal import make_console, one_line
from rifflebox.streams.progress import Progress
from rifflebox.text.prose import counted

if TYPE_CHECKING:
    from rifflebox.api.box import Rifflebox

R = TypeVar("R", bound=BaseModel)
_ROWS_ON_A_SCREEN = 40


def write_list(
    fetch: Callable[[int | None], Sequence[R]],
    limit: int | None,
    output: Format,
    print_table: Callable[[Console, Sequence[R]], None],
) -> None:
    """JSON is whole unless limited; a table is a screenful, and says when there is more."""
    if limit is None and output == Format.TEXT:
        limit = _ROWS_ON_A_SCREEN
    found = fetch(limit + 1 if limit else None)
    if output == Format.JSON:
        write_lines(found[: limit or None], sys.stdout)
    else:
        print_table(make_console(), found[: limit or None])
    if limit and len(found) > limit:
        print(f"These are the first {limit:,}. For all, pass --limit 0.", file=sys.stderr)


def write_detail(
    found: BeliefDetail | ConceptDetail | EventDetail | IncidentDetail | Diff | ProposalDetail | Theme,
    output: Format,
    *,
    limit: int | None,
    indent: int | None = 2,
    titles: Mapping[str, str] | None = None,
) -> None:
    """`titles` are those of the themes, by id."""
    if output == Format.JSON:
        print(to_json(found, indent=indent))
    elif isinstance(found, BeliefDetail):
        beliefs.print_belief(make_console(), found)
    elif isinstance(found, ConceptDetail):
        records.print_concept(make_console(), found, titles or {})
    elif isinstance(found, EventDetail):
        records.print_event(make_console(), found, titles or {})
    elif isinstance(found, IncidentDetail):
        incidents.print_incident(make_console(), found)
    elif isinstance(found, ProposalDetail):
        proposals.print_proposal(make_console(), found)
    elif isinstance(found, Theme):
        themes.print_theme(make_console(), found, limit)
    else:
        records.print_diff(make_console(), found, limit)
    if output == Format.TEXT and isinstance(found, ConceptDetail | IncidentDetail) and found.workarounds:
        print()
        know_how.print_workarounds(make_console(), found.workarounds)
    if output == Format.TEXT and isinstance(found, ConceptDetail | IncidentDetail) and found.work:
        work.print_work(make_console(), found.work)


Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do it without asking.")]


def require_consent(question: str) -> None:
    if not sys.stdin.isatty():
        raise InputError("Nothing was changed. To go ahead, pass --yes.")
    if not typer.confirm(question, err=True):
        raise InputError("Nothing was changed.")


def agrees_to_expire(box: "Rifflebox", policy: Path, *, yes: bool) -> bool:
    """False if the policy would erase nothing."""
    if overdue := box.would_expire(policy):
        print(overdue.warning(), file=sys.stderr)
        if not yes:
            require_consent("Erase them for good?")
    return bool(overdue)


def usage_line(usage: Usage, *, is_estimate: bool = False) -> str:
    asked = f"{counted(usage.requests, 'request')} with {counted(usage.messages, 'message')}"
    tokens = f", {'about ' * is_estimate}{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    failed = f" {usage.failed:,} got no valid reply, and will be asked again." * bool(usage.failed)
    return f"LLM, {usage.task}: {asked}{tokens * bool(usage.input_tokens)}.{failed}"


def say_who_read(box: "Rifflebox") -> None:
    if (found := box.llm_coverage()) and found.left:
        read = f"The LLM has read {found.read:,} of {counted(found.read + found.left, 'message')}"
        print(f"{read}, and the local reader serves for the rest. See `rifflebox llm estimate`.", file=sys.stderr)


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
