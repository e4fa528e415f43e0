"""A tool for each action that an agent may propose."""

from typing import Any

import pydantic

from rifflebox.api.actions import Action, all_actions
from rifflebox.api.agent import Agent
from rifflebox.console.mcp import lines
from rifflebox.console.mcp.tools import Lines, Several, Tool
from rifflebox.schemas.errors import InputError


def _tool(action: Action) -> Tool:
    def run(agent: Agent, given: dict[str, Any]) -> Lines:
        if not given["note"].strip():
            raise InputError("Say why in `note`, for the person who decides.")
        unset = {name: None for name, value in given.items() if value == action.fields[name].about.none}
        yield lines.proposal(action.bound(agent, given | unset)())
        yield "Nothing has changed yet. A person accepts or rejects it, and `proposals` shows which."

    fields: dict[str, Any] = {}
    for name, each in action.fields.items():
        if each.about.in_requests:
            about = "A message, such as e345." if name == "event" else each.about.help  # never the sender's own id
            own = pydantic.Field(... if each.is_required else each.default, description=about)
            fields[name] = Several[str] if each.is_list else each.kind, own
    fields["note"] = str, pydantic.Field(description="Why, for the person who decides.")
    # The later sentences tell what follows from a person's own decision.
    about = f"Propose, for a person to decide: {action.about.partition('. ')[0].removesuffix('.')}."
    return Tool(f"propose_{action.name}", about, fields, run, only_reads=False)


TOOLS = {tool.name: tool for tool in (_tool(each) for each in all_actions().values() if each.proposable)}
