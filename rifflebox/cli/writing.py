"""Results that several groups of commands print."""

import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

from pydantic import BaseModel
from rich.console import Console

from rifflebox.cli.options import Format
from rifflebox.schemas import Impact, Proposal
from rifflebox.sinks import proposal_text, review_text
from rifflebox.sinks.json_output import to_json, write_lines
from rifflebox.sinks.terminal import make_console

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


def write_proposals(found: Sequence[Proposal], output: Format, if_none: str = "") -> None:
    if output == Format.JSON:
        write_lines(found, sys.stdout)
    elif found:
        proposal_text.print_sentences(make_console(), found)
    else:
        print(if_none)


def write_impact(impact: Impact, output: Format) -> None:
    if output == Format.JSON:
        print(to_json(impact))
    else:
        review_text.print_impact(make_console(), impact)
