"""How a function becomes a command. Only the command that is run is built."""

import importlib
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import Any, TypeVar

import typer
from typer.core import TyperGroup

from rifflebox.api.actions import with_signature
from rifflebox.schemas.errors import InputError

F = TypeVar("F", bound=Callable[..., None])
_COMMANDS: dict[str, tuple[Callable[..., None], Collection[str]]] = {}
_FIRST = ("run", "preview", "demo", "digest", "ask", "show", "serve")
SUMMARIES = {
    "ack": "Quiet a digest's exceptions until they grow again.",
    "apply": "Apply the open proposals that the policy allows.",
    "assign": "Give an item an owner, a status, a ticket or a note.",
    "beliefs": "List the beliefs, or rule on them.",
    "classifier": "Retrain screening on your reviews.",
    "code": "Map the product's code, and find where a complaint lives.",
    "compact": "Delete old history that only a view of the past needs.",
    "concepts": "List, define, correct or audit the concepts.",
    "erase": "Destroy messages for good.",
    "llm": "Estimate what the LLM would be asked, or use batch files.",
    "maintain": "Propose changes to the concepts now.",
    "mute": "Hide a digest's exceptions until they grow again.",
    "playbook": "Review the team's ways of working, or export them as a skill.",
    "policy": "Show the policy, or put one in force.",
    "proposals": "Review what maintenance has proposed.",
    "quarantine": "Review what is held back.",
    "redact": "Take personal details from all that is stored.",
    "reembed": "Move the whole store to another model.",
    "relations": "List, add or remove links between concepts and beliefs.",
    "rescan": "Screen the stored messages again.",
    "rollback": "Retract messages, and repair what rested on them.",
    "sources": "List, block or unblock sources.",
    "store": "Copy, back up or restore a store.",
    "themes": "List the themes, or rename, merge and fill them.",
    "tokens": "Make, list or revoke the server's tokens.",
    "topics": "Make or rebuild the Kafka topics.",
    "undo": "Take back a change or a rollback.",
    "unmute": "Show muted or acknowledged items again.",
    "webhooks": "Try the policy's webhooks.",
    "workarounds": "List what customers say they tried, and whether it helped.",
}
"""The groups, and the first words of the actions. `--help` lists them from here, since actions take seconds to load."""


@dataclass(frozen=True)
class Shared:
    """Marks a parameter whose value `make` gives. The command takes the options of `make` in its place.

    A context manager is entered for as long as the command runs.
    """

    make: Callable[..., Any]


def command(path: str, *, without: Collection[str] = ()) -> Callable[[F], F]:
    """`path` is "verify" or "policy show". The shared options named in `without` keep their defaults.

    One that lists is given as "themes list", and its first word alone then does the same.
    """

    def add(function: F) -> F:
        _COMMANDS[path] = _COMMANDS[path.removesuffix(" list")] = function, without
        return function

    return add


def is_a_command(path: str) -> bool:
    return path in _COMMANDS


def _maker(parameter: inspect.Parameter) -> Callable[..., Any] | None:
    marks = getattr(parameter.annotation, "__metadata__", ())
    return next((each.make for each in marks if isinstance(each, Shared)), None)


def _options(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """Its own come first, and one of those stands in for a shared one of the same name."""
    parameters = inspect.signature(function).parameters.values()
    found = {each.name: each.replace(kind=each.KEYWORD_ONLY) for each in parameters if not _maker(each)}
    for make in reversed([make for each in parameters if (make := _maker(each))]):
        found |= {name: each for name, each in _options(make).items() if name not in found}
    return found


def _call(function: Callable[..., Any], given: Mapping[str, Any], stack: ExitStack) -> Any:
    values = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if make := _maker(parameter):
            made = _call(make, given, stack)
            values[name] = stack.enter_context(made) if isinstance(made, AbstractContextManager) else made
        elif name in given:
            values[name] = given[name]
    return function(**values)


def _callback(path: str) -> Callable[..., None]:
    function, without = _COMMANDS[path]

    def run(context: typer.Context, **given: Any) -> None:
        if not context.invoked_subcommand:
            with ExitStack() as stack:
                _call(function, given, stack)
        elif any(getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE" for name in given):
            raise InputError(f"Put the options after `{context.invoked_subcommand}`.")  # or they would be ignored

    options = [each for name, each in _options(function).items() if name not in without]
    return with_signature(run, [inspect.signature(run).parameters["context"], *options], inspect.getdoc(function))


class _Built(Mapping[str, Any]):
    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*_FIRST, *sorted({*SUMMARIES, *(path.split()[0] for path in _COMMANDS)})]))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __getitem__(self, name: str) -> Any:
        if name in SUMMARIES:
            importlib.import_module("rifflebox.cli.actions")  # which adds their commands
        members = [path for path in _COMMANDS if path.startswith(f"{name} ")]
        app = typer.Typer(name=name, add_completion=False, rich_markup_mode=None)
        if not members:
            app.command(name)(_callback(name))
        elif name in _COMMANDS:
            about = SUMMARIES.get(name) or inspect.getdoc(_COMMANDS[name][0])
            app.callback(help=about, invoke_without_command=True)(_callback(name))
        else:
            app.callback(help=SUMMARIES[name], no_args_is_help=True)(lambda: None)
        for path in members:
            app.command(path.removeprefix(f"{name} "))(_callback(path))
        return typer.main.get_command(app)


class Root(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = _Built()  # type: ignore[assignment]

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = formatter.width - 6 - max(map(len, self.commands))
        rows = [(name, SUMMARIES.get(name) or self.commands[name].get_short_help_str(width)) for name in self.commands]
        with formatter.section("Commands"):
            formatter.write_dl(rows)
