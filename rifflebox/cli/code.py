"""Commands that read the map of the code."""

from typing import Annotated

import typer

from rifflebox.cli.commands import command
from rifflebox.cli.options import AsOf, Box, Format, KnownAt, Limit, Output, Selected
from rifflebox.cli.output import write_list
from rifflebox.sinks.exports import to_json
from rifflebox.sinks.render import code
from rifflebox.sinks.render.terminal import make_console


@command("code list")
def repositories(box: Box, known_at: KnownAt = None, output: Output = Format.TEXT) -> None:
    """List the repositories that are mapped."""
    write_list(lambda _: box.repositories(known_at=known_at), 0, output, code.print_repositories)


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
    found = box.locate(id, selection=selection, limit=limit or None, **times)
    if output == Format.JSON:
        print(to_json(found, indent=2))
    else:
        code.print_location(make_console(), found)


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
    found = box.dependents(symbol, depth=depth, known_at=known_at)
    write_list(lambda count: found[:count], limit, output, code.print_dependents)


@command("code spread")
def spread(box: Box, times: AsOf, selection: Selected, output: Output = Format.TEXT) -> None:
    """List the problems, logic and texts that lie in several areas which otherwise share little."""
    write_list(lambda _: box.spread(selection=selection, **times), 0, output, code.print_spread)
