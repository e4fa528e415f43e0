"""Results that several groups of commands print."""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from pydantic import BaseModel
from rich.console import Console

from rifflebox.cli.options import Format
from rifflebox.schemas import BeliefDetail, ConceptDetail, Diff, EventDetail, IncidentDetail, ProposalDetail, Theme
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.llm import Usage
from rifflebox.sinks.exports import to_json, write_lines
from rifflebox.sinks.render import beliefs, incidents, know_how, proposals, records, themes, work
from rifflebox.sinks.render.terminal import make_console
from rifflebox.text.prose import counted

if TYPE_CHECKING:
    from rifflebox.api.box import Rifflebox

R = TypeVar("R", bound=BaseModel)
_ROWS_ON_A_SCREEN = 40


def write_record(found: R, output: Format, print_text: Callable[[Console, R], None]) -> None:
    if output == Format.JSON:
        print(to_json(found, indent=2))
    else:
        print_text(make_console(), found)


def write_list(
    found: Sequence[R], output: Format, print_table: Callable[[Console, Sequence[R]], None], limit: int | None = 0
) -> None:
    """With no `limit`, JSON is whole and a table is a screenful. With 0, both are whole."""
    shown = _rows_shown(limit, output)
    if output == Format.JSON:
        write_lines(found[:shown], sys.stdout)
    else:
        print_table(make_console(), found[:shown])
    if shown and len(found) > shown:
        print(f"These are the first {shown:,}. For all, pass --limit 0.", file=sys.stderr)


def rows_to_fetch(limit: int | None, output: Format) -> int | None:
    """Enough for `write_list` to tell whether there are more."""
    return (shown := _rows_shown(limit, output)) and shown + 1


def _rows_shown(limit: int | None, output: Format) -> int | None:
    return _ROWS_ON_A_SCREEN if limit is None and output == Format.TEXT else limit or None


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
