"""Commands for following a finding to its fix. `assign` is an action."""

from typing import Annotated

import typer

from rifflebox.cli.commands import command
from rifflebox.cli.options import Box, Format, KnownAt, Limit, Output
from rifflebox.cli.output import rows_to_fetch, write_list, write_record
from rifflebox.sinks.render.work import print_inbox, print_senders

Item = Annotated[str, typer.Argument(help="A concept (c12) or an incident (i3).")]


@command("inbox")
def inbox(
    box: Box,
    owner: Annotated[
        str | None, typer.Option(metavar="NAME", envvar="RIFFLEBOX_BY", help="Also list what is assigned to this name.")
    ] = None,
    known_at: KnownAt = None,
    output: Output = Format.TEXT,
) -> None:
    """List what has regressed, what is new and what is yours."""
    write_record(box.inbox(owner, known_at=known_at), output, print_inbox)


@command("issue")
def issue(box: Box, id: Item) -> None:
    """Print the link to a filled-in GitHub, Jira or Linear issue."""
    print(box.issue_link(id))


@command("senders")
def senders(box: Box, id: Item, limit: Limit = None, output: Output = Format.TEXT) -> None:
    """List an item's messages by their source and own id, to write back."""
    write_list(list(box.senders(id, limit=rows_to_fetch(limit, output))), output, print_senders, limit)
