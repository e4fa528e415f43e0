"""The tools that read the map of the code. Names and texts from a repository are fenced, as customers' words are."""

from typing import Annotated

from rifflebox.api.agent import Agent
from rifflebox.console.mcp import lines
from rifflebox.console.mcp.tools import Lines, Tool, tool_of
from rifflebox.console.parameters import Window
from rifflebox.schemas.code import Symbol
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.limits import ITEMS_FOR_AN_AGENT
from rifflebox.sinks.render import code
from rifflebox.sinks.render.context import fenced
from rifflebox.text.prose import counted, listed

_LONGEST_LIST = 1_000


def code_where(
    agent: Agent, id: Annotated[str, "A message, concept, theme or incident, such as i1."], window: Annotated[Window, 5]
) -> Lines:
    """Where a complaint lives in the code, by the texts and stack frames that it quotes, with owners and commits."""
    found = agent.locate(id, limit=ITEMS_FOR_AN_AGENT)
    yield code.coverage(found)
    for place in (page := window.of(found.places)).items:
        yield _symbol(place.symbol)
        for it in place.basis[: code.CLUES_SHOWN]:
            yield f"  {it.why} ({listed(it.events, 3)})" + (f" {fenced(it.text)}" if it.text else "")
        for each in place.changes[: code.CHANGES_SHOWN]:
            yield f"  Changed just before, in {each.revision[:10]} at {lines.when(each.time)}: {fenced(each.subject)}"
    yield from lines.more(page)


def code_dependents(
    agent: Agent,
    symbol: Annotated[str, "A function, class or file, such as Cart.total or cards.py::charge."],
    window: Annotated[Window, 20],
    depth: Annotated[int, "How many steps to follow."] = 2,
) -> Lines:
    """What calls, extends, imports or is given the result of a symbol, the nearest first."""
    try:
        found = agent.dependents(symbol, depth=depth)
    except InputError as error:  # it may list the repository's names
        yield fenced(str(error), _LONGEST_LIST)
        return
    yield counted(len(found), "dependent") if found else code.NO_DEPENDENTS
    for it in (page := window.of(found)).items:
        yield f"Step {it.distance}: {_symbol(it.symbol)}, {code.DEPENDS_BY[it.type]} {fenced(it.on)}"
    yield from lines.more(page)


def code_spread(agent: Agent, window: Annotated[Window, 10]) -> Lines:
    """The customer problems, logic and texts that lie in several areas of the code which otherwise share little."""
    found = agent.spread()
    yield counted(len(found), "finding") if found else code.NO_SPREAD
    for it in (page := window.of(found)).items:
        yield f"{it.kind.upper()} {fenced(it.about)}{f' {fenced(it.label)}' * (it.label != it.about)} {it.why}"
        yield from (f"  {fenced(area)}: {fenced(listed(symbols, 3))}" for area, symbols in it.areas.items())
    yield from lines.more(page)


def _symbol(it: Symbol) -> str:
    return lines.joined(fenced(it.id), f"line {it.line}", it.owners and f"owned by {fenced(' '.join(it.owners))}")


_TOOLS = {each.__name__: tool_of(each) for each in (code_where, code_dependents, code_spread)}


def tools_for(agent: Agent) -> dict[str, Tool]:
    """With no map, they would only take room in the agent's context."""
    return _TOOLS if agent.may_see_code and agent.repositories() else {}
