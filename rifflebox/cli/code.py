"""Commands that read the map of the code."""

from typing import Annotated

import typer

from rifflebox.cli.commands import command
from rifflebox.cli.options import AsOf, Box, Format, KnownAt, Limit, Output, Selected
from rifflebox.cli.output import write_list, write_record
from rifflebox.sinks.render import code


@command("code list")
def repositories(box: Box, known_at: KnownAt = None, output: Output = Format.TEXT) -> None:
    """List the repositories that are mapped."""
    write_list(box.repositories(known_at=known_at), output, code.print_repositories)


@command("code where")
def where(
    box: Box,
    times: AsOf,
    selection: Selected,
    id: Annotated[str | None, typer.Argument(help="A message, concept, theme or incident. By default, all.")] = None,
    limit: Limit = 5,
    output: Output = Format.TEXT,
) -> None:
    """Suggest where a complaint lives, from the texts and stack frames that it quotes."""
    write_record(box.locate(id, selection=selection, limit=limit or None, **times), output, code.print_location)


@command("code dependents")
def dependents(
    box: Box,
    symbol: Annotated[str, typer.Argument(help="A symbol or a file, such as charge, Cart.total or cards.py::charge.")],
    depth: Annotated[int, typer.Option(metavar="N", help="How many steps to follow.")] = 2,
    known_at: KnownAt = None,
    limit: Limit = None,
    output: Output = Format.TEXT,
) -> None:
    """List what depends on a symbol, the nearest first."""
    write_list(box.dependents(symbol, depth=depth, known_at=known_at), output, code.print_dependents, limit)


@command("code spread")
def spread(box: Box, times: AsOf, selection: Selected, output: Output = Format.TEXT) -> None:
    """List the problems, logic and texts that lie in several areas which otherwise share little."""
    write_list(box.spread(selection=selection, **times), output, code.print_spread)
