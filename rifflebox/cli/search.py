"""Asking a question, and measuring the answers."""

import sys
from collections import defaultdict
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from rifflebox.cli.commands import command
from rifflebox.cli.options import AsOf, Box, Format, Output
from rifflebox.cli.output import write_record
from rifflebox.cli.progress import reporting
from rifflebox.schemas import InputError
from rifflebox.sinks.exports import to_json
from rifflebox.sinks.render.answers import print_answer
from rifflebox.sinks.render.evaluations import print_drift, print_evaluation
from rifflebox.sinks.render.terminal import make_console, visible
from rifflebox.text.prose import listed


class AnswerFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    CONTEXT = "context"


Tasks = Annotated[Path | None, typer.Option(metavar="FILE", help="JSON Lines of questions and what answers them.")]
Budget = Annotated[int, typer.Option(metavar="TOKENS", help="For each answer.")]


@command("ask")
def ask(
    box: Box,
    times: AsOf,
    question: Annotated[list[str], typer.Argument(metavar="QUESTION")],
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="Of each of beliefs, concepts and messages. By default, 5.")
    ] = None,
    budget: Annotated[int | None, typer.Option(metavar="TOKENS", help="Of --format context. By default, 1000.")] = None,
    output: Annotated[
        AnswerFormat, typer.Option("--format", help="As context, text for a language model.")
    ] = AnswerFormat.TEXT,
) -> None:
    """Find what is accepted, and what people report, on a question."""
    if (limit if output == AnswerFormat.CONTEXT else budget) is not None:
        raise InputError("--budget is for --format context, and --limit for the other formats.")
    asked = " ".join(question)
    if output == AnswerFormat.CONTEXT:
        text = box.context(asked, budget=1_000 if budget is None else budget, **times)
        sys.stdout.write(text)
        has_something = bool(text)
    else:
        answer = box.ask(asked, limit=5 if limit is None else limit, **times)
        has_something = bool(answer.owner or answer.counted) or not answer.is_empty
        if output == AnswerFormat.JSON:
            print(to_json(answer, indent=2))
        else:
            print_answer(make_console(), answer)
    if not has_something:
        print("Nothing relevant was found.", file=sys.stderr)


@command("eval")
def evaluate(
    box: Box,
    tasks: Tasks = None,
    budget: Budget = 1_000,
    everything: Annotated[bool, typer.Option("--all", help="List every arm's failures.")] = False,
    output: Output = Format.TEXT,
) -> None:
    """Measure the store's answers against search over the raw events."""
    if not tasks:
        print("Running the bundled, model-written example. To measure your own store, pass --tasks.", file=sys.stderr)
    found = box.evaluate(tasks, budget=budget)
    write_record(found, output, partial(print_evaluation, everything=everything))
    if found.unknown:
        print(visible(f"The tasks name messages that the scope lacks: {listed(found.unknown, 5)}."), file=sys.stderr)


@command("eval drift")
def drift(
    box: Box,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[[SOURCE=]FILE]...", help="The golden set. By default, the bundled example."),
    ] = None,
    candidate: Annotated[Path | None, typer.Option(metavar="FILE", help="The policy to try.")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME|FOLDER", help="The model to try.")] = None,
    tasks: Tasks = None,
    budget: Budget = 1_000,
    everything: Annotated[bool, typer.Option("--all", help="List every difference.")] = False,
    output: Output = Format.TEXT,
) -> None:
    """Show what another model or policy would change. The store is not touched."""
    golden: dict[str, list[str]] = defaultdict(list)
    for given in files or ():
        source, equals, path = ("", "", "") if Path(given).exists() else given.partition("=")
        golden[source if equals else "feedback"].append(path if equals else given)
    with reporting() as progress:
        found = box.evaluate_drift(
            golden or None, candidate=candidate, model=model, tasks=tasks, budget=budget, progress=progress
        )
    write_record(found, output, partial(print_drift, everything=everything))
