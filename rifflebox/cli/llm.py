"""Commands for an LLM that is reached through batch files."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from rifflebox.cli.commands import command
from rifflebox.cli.options import Box, Format, Output
from rifflebox.cli.output import say_who_read, usage_line
from rifflebox.cli.progress import reporting
from rifflebox.sinks.exports import write_lines

_NOTHING = "Nothing is to be asked of the LLM now: it has read all that it may, or `llm.budget` is spent."


@command("llm estimate")
def estimate(box: Box, output: Output = Format.TEXT) -> None:
    """Say what would be asked of the LLM now, in tokens, and send nothing."""
    found = box.estimate_llm()
    if output == Format.JSON:
        write_lines(found, sys.stdout)
    else:
        print("\n".join(usage_line(each, is_estimate=True) for each in found) or _NOTHING)


@command("llm export")
def export(
    box: Box,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write the requests, as JSON Lines.")],
    task: Annotated[str | None, typer.Option(metavar="NAME", help="By default, the first that has requests.")] = None,
) -> None:
    """Write the LLM's next requests in OpenAI's batch format."""
    usage = box.export_requests(file, task=task)
    print(usage_line(usage, is_estimate=True) if usage else _NOTHING)


@command("llm import")
def import_(
    box: Box, file: Annotated[Path, typer.Argument(metavar="FILE", help="A batch's results, as JSON Lines.")]
) -> None:
    """Take in a batch's replies, and consolidate with them."""
    with reporting() as progress:
        found = box.import_replies(file, progress=progress)
    if not found:
        print("The file has no new reply.")
    for usage in found:
        print(usage_line(usage))
    say_who_read(box)
    if waiting := box.estimate_llm():
        print(f"The next round is `{waiting[0].task}`: run `rifflebox llm export` again.", file=sys.stderr)
