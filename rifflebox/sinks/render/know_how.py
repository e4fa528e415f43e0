"""Workarounds and the playbook, in words, for the terminal, and as an agent's skill."""

from collections.abc import Sequence

from rich.console import Console

from rifflebox.schemas.know_how import KnowHow, KnowHowState
from rifflebox.sinks.render.markdown import as_text
from rifflebox.sinks.render.terminal import one_line, table, visible

UNVERIFIED = "This is what customers say they tried. Nobody has checked it, so try a step before you pass it on."
NO_WORKAROUNDS = "Nobody has said what they tried against a problem."
NO_LINES = "No staff or authority source has given a way of working."
HELD = "Screening took some instructions for orders to an AI. They are proposed once these messages are released:"
NOT_QUOTED = "[Its words are suspect, and not quoted]"
HEADINGS = {"procedure": "Procedures", "preference": "Preferences"}
_SKILL = """\
---
name: playbook
description: The team's own procedures and preferences for dealing with customers. Use it when you answer a customer, \
or handle a complaint, a request or an escalation.
---

# Playbook

A person on the team has accepted each of these lines.
"""


def label_of(it: KnowHow) -> str:
    return it.label or NOT_QUOTED


def ruled(line: KnowHow) -> str:
    return f"{line.id} is {line.state}" + (f", and replaces {line.replaces}." if line.replaces else ".")


def print_workarounds(console: Console, found: Sequence[KnowHow]) -> None:
    grid = table("Id", "For", ">Worked", ">Did not", "Step*")
    for it in found:
        grid.add_row(it.id, it.concept or "", f"{it.worked:,}", f"{it.failed:,}", one_line(label_of(it), 80))
    for part in ("Workarounds (unverified)", grid, UNVERIFIED) if found else (NO_WORKAROUNDS,):
        console.print(part)


def print_playbook(console: Console, found: Sequence[KnowHow]) -> None:
    grid = table("Id", "State", "Kind", "Replaces", "Line*")
    for it in found:
        grid.add_row(it.id, it.state, it.kind, it.replaces or "", visible(it.label))
    console.print(grid if found else NO_LINES)


def to_skill(lines: Sequence[KnowHow]) -> str:
    """In the Agent Skills format, whose `name` must be that of the file's folder."""
    parts = [_SKILL]
    for kind, heading in HEADINGS.items():
        if own := [each for each in lines if each.kind == kind and each.state == KnowHowState.ACCEPTED]:
            parts += f"## {heading}\n", "".join(f"- {as_text(each.label)}\n" for each in own)
    return "\n".join(parts)
