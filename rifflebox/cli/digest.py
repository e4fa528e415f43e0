"""The digest, and commands that follow up on it."""

import sys
from enum import StrEnum
from functools import partial
from typing import Annotated

import typer

from rifflebox.api.arguments import PERSON
from rifflebox.cli.commands import command
from rifflebox.cli.options import AsOf, Box, By, Format, KnownAt, Note, Output, Selected
from rifflebox.cli.output import write_record
from rifflebox.schemas import Digest, InputError
from rifflebox.sinks.exports import to_json, write_lines
from rifflebox.sinks.render.digest import print_comparison, print_digest
from rifflebox.sinks.render.markdown import to_markdown
from rifflebox.sinks.render.terminal import make_console, moment, visible


class DigestFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"
    HTML = "html"


Form = Annotated[DigestFormat, typer.Option("--format", help="As html, one page that loads nothing.")]
Everything = Annotated[bool, typer.Option("--all", help="Print every item and note, not only the first of each kind.")]
Remove = Annotated[bool, typer.Option("--remove", help="Forget it.")]


@command("digest")
def digest(
    box: Box, times: AsOf, selection: Selected, everything: Everything = False, output: Form = DigestFormat.TEXT
) -> None:
    """Print the exceptions, the themes and what was set aside."""
    write_digest(box.digest(selection=selection, **times), output, everything=everything)


@command("mark")
def mark(
    box: Box,
    name: Annotated[str | None, typer.Argument(help='Such as "5.2.1". Without one, the marks are listed.')] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="When it went out. By default, now.")] = None,
    remove: Remove = False,
    known_at: KnownAt = None,
    by: By = PERSON,
    note: Note = None,
    output: Output = Format.TEXT,
) -> None:
    """Record a release or other change, for `compare`."""
    if name is None and (at or remove):
        raise InputError("Name the mark.")
    if name is not None and known_at:
        raise InputError("--known-at is for listing the marks.")
    if name is not None and remove:
        box.unmark(name, by=by, note=note)
    marks = box.marks(known_at=known_at) if name is None or remove else [box.mark(name, at, by=by, note=note)]
    if output == Format.JSON:
        write_lines(marks, sys.stdout)
    else:
        print(*([visible(f"{moment(each.time)}  {each.name}") for each in marks] or ["No marks."]), sep="\n")


@command("compare")
def compare(
    box: Box,
    times: AsOf,
    mark: Annotated[str | None, typer.Argument(help="A mark's name, or a time. By default, the latest mark.")] = None,
    concepts: Annotated[
        list[str] | None,
        typer.Argument(metavar="[CONCEPT|PHRASE]...", help="By default, every problem and watched phrase."),
    ] = None,
    days: Annotated[float, typer.Option(metavar="N", help="How far to look on each side.")] = 14,
    everything: Everything = False,
    output: Output = Format.TEXT,
) -> None:
    """Did the fix work? Shares before and after a mark, and who is still affected."""
    found = box.compare(mark, concepts or (), days=days, **times)
    write_record(found, output, partial(print_comparison, everything=everything or bool(concepts)))


@command("watch")
def watch(
    box: Box,
    phrase: Annotated[str | None, typer.Argument(help='Such as "battery". Without one, they are listed.')] = None,
    remove: Remove = False,
    known_at: KnownAt = None,
    by: By = PERSON,
    note: Note = None,
) -> None:
    """Keep a phrase's count and trend in every digest."""
    if phrase is None and remove:
        raise InputError("Name the phrase.")
    if phrase is not None and known_at:
        raise InputError("--known-at is for listing the phrases.")
    if phrase is not None:
        (box.unwatch if remove else box.watch)(phrase, by=by, note=note)
    print(
        visible(
            f"Every digest counts the messages with these words: {', '.join(held)}."
            if (held := box.watches(known_at=known_at))
            else "Nothing is watched."
        )
    )


def write_digest(found: Digest, output: DigestFormat, *, everything: bool = False) -> None:
    if output == DigestFormat.JSON:
        print(to_json(found, indent=2))
    elif output == DigestFormat.MARKDOWN:
        sys.stdout.write(to_markdown(found, everything=everything))
    elif output == DigestFormat.HTML:
        from rifflebox.sinks.render.html import to_html  # here, so that no other command loads the templates

        sys.stdout.write(to_html(found, everything=everything))
    else:
        print_digest(make_console(), found, everything=everything)
