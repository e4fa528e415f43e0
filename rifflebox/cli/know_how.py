"""Commands that read workarounds and the playbook. Rulings on its lines are actions."""

import sys
from typing import Annotated

import typer

from rifflebox.cli.commands import command
from rifflebox.cli.options import AsOf, Box, Format, KnownAt, Limit, Output, Selected
from rifflebox.cli.output import write_list
from rifflebox.sinks.render.know_how import HELD, print_playbook, print_workarounds
from rifflebox.sinks.render.records import print_messages
from rifflebox.text.prose import listed


@command("workarounds list")
def workarounds(box: Box, times: AsOf, selection: Selected, limit: Limit = None, output: Output = Format.TEXT) -> None:
    """List what customers say they tried, with how many it helped."""
    write_list(box.workarounds(selection=selection, **times), output, print_workarounds, limit)


@command("workarounds messages")
def messages(
    box: Box,
    times: AsOf,
    selection: Selected,
    id: Annotated[str, typer.Argument(help="A workaround, such as h12-1. Give the selection that listed it.")],
    limit: Limit = None,
    output: Output = Format.TEXT,
) -> None:
    """List the messages that a workaround counts."""
    found = box.events_among(box.workaround(id, selection=selection, **times).refs, **times)
    write_list(found, output, print_messages, limit)


@command("playbook list")
def playbook(box: Box, times: AsOf, limit: Limit = None, output: Output = Format.TEXT) -> None:
    """List the team's ways of working, with those that are proposed."""
    write_list(box.playbook(**times), output, print_playbook, limit)
    if held := box.held_lines(known_at=times["known_at"]):
        print(HELD, listed(held, 20), file=sys.stderr)


@command("playbook export")
def skill(box: Box, known_at: KnownAt = None) -> None:
    """Write the accepted lines as an agent's skill. Save it as playbook/SKILL.md."""
    sys.stdout.write(box.skill(known_at=known_at))
