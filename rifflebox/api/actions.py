"""The one list of actions: all that a person can decide.

An action is a method of `Rifflebox` under `@action`. Its command (`cli.actions`), its route and form
(`console.actions`) and an agent's tool (`console.mcp.proposals`) are made from the method's signature and docstring.
"""

import importlib
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import EnumType
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin

from rifflebox.api.arguments import File, PathLike, Time
from rifflebox.api.selections import Narrowing
from rifflebox.schemas.access import Right
from rifflebox.schemas.digest import Digest
from rifflebox.schemas.limits import LABEL_CHARACTERS, NOTE_CHARACTERS
from rifflebox.schemas.policy import Policy

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Param:
    """Offers a parameter outside Python. In a command it is an argument, or an option if it is keyword-only."""

    help: str
    metavar: str | None = None
    flags: tuple[str, ...] = ()
    """The option's names, where they are not the parameter's."""
    field: str | None = None
    """Its name in a request, where that is not the parameter's."""
    envvar: str | None = None
    several: bool = False
    """The command takes several, and decides each in turn."""
    none: str | None = None
    """The command's word for None. A request leaves the field out."""
    in_commands: bool = True
    in_requests: bool = True


BY = Param("Who decides, for the log.", "NAME", ("--by", "--reviewer"), envvar="RIFFLEBOX_BY", in_requests=False)
NOTE = Param(f"Why, for the log: up to {NOTE_CHARACTERS:,} characters.", "TEXT", ("--note", "--reason"))
By = Annotated[str, BY]
Note = Annotated[str | None, NOTE]
DryRun = Annotated[bool, Param("Show what would change, and change nothing.")]
Expect = Annotated[
    int | None, Param("How many `events` the dry run had. It is refused if that has changed.", in_commands=False)
]
Label = Annotated[
    str | None, Param(f"A name for the concept that results, of up to {LABEL_CHARACTERS} characters.", "TEXT")
]
Shown = Annotated[Digest | None, Narrowing]
"""The digest that showed an item. Outside Python it is given by its selection."""

# Only these reach a request, so that no text from the network is ever taken for a path on the server.
_KINDS: dict[Any, Any] = {
    **{kind: kind for kind in (str, str | None, int, int | None, bool)},
    Time: str | None,
    Iterable[str]: list[str],
    Iterable[str] | None: list[str] | None,
    File: Path,
    File | None: Path | None,
    Policy | PathLike: Policy,
}


@dataclass(frozen=True)
class Field:
    """A parameter, as it is offered. A `Path` is sent as a file, and a `Policy` as TOML."""

    name: str
    kind: Any
    default: Any
    about: Param
    is_option: bool

    @property
    def is_required(self) -> bool:
        return self.default is inspect.Parameter.empty

    @property
    def is_file(self) -> bool:
        return self.kind in (Path, Path | None)

    @property
    def is_list(self) -> bool:
        return self.kind in (list[str], list[str] | None)


def _fields(parameter: inspect.Parameter) -> Iterator[Field]:
    own, about = get_args(parameter.annotation) if get_origin(parameter.annotation) is Annotated else (None, None)
    if about is Narrowing:
        for name, each in Narrowing.model_fields.items():
            kind: Any = list[str] if each.default == () else str | None
            yield Field(name, kind, each.default, Param(each.description or "", each.title), is_option=True)
    elif about:
        kind = next((each for each in get_args(own) if isinstance(each, EnumType)), None) or _KINDS[own]
        is_option = parameter.kind == parameter.KEYWORD_ONLY or bool(about.flags)
        yield Field(parameter.name, kind, parameter.default, about, is_option)


@dataclass(frozen=True)
class Action:
    method: Callable[..., Any]
    command: str | None
    """None if another action's command covers it."""
    path: str | None
    """Of its route and its form. None if it is only done on the store's own machine."""
    right: Right
    watches: tuple[str, ...]
    """The parameters that name what must not have changed since the caller looked."""
    done: str | Callable[[Any, Mapping[str, Any]], str] | None
    """What to say in place of its result: a template of its arguments, or a function of the result and those."""
    asks: str | None
    """What a command asks before it goes ahead."""
    proposable: bool
    """An agent may propose it: all that it does can wait as an open proposal."""

    @property
    def name(self) -> str:
        return self.method.__name__

    @property
    def about(self) -> str:
        """The rest of the docstring is for Python."""
        return " ".join((inspect.getdoc(self.method) or "").partition("\n\n")[0].split())

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.method)

    @cached_property
    def fields(self) -> dict[str, Field]:
        return {field.name: field for each in self.signature.parameters.values() for field in _fields(each)}

    def bound(self, box: Any, given: Mapping[str, Any]) -> Callable[..., Any]:
        """The box's method, with the values of these fields."""
        values = {name: value for name, value in given.items() if name in self.signature.parameters}
        if narrowing := {name: value for name, value in given.items() if value and name not in values}:
            values["digest"] = box.digest(selection=Narrowing(**narrowing).selection())
        return partial(getattr(box, self.name), **values)

    def sentence(self, result: Any, given: Mapping[str, Any]) -> str:
        return self.done(result, given) if callable(self.done) else (self.done or "").format_map(given)


_ACTIONS: dict[str, Action] = {}


def action(
    command: str | None,
    path: str | None,
    right: Right,
    *watches: str,
    done: str | Callable[[Any, Mapping[str, Any]], str] | None = None,
    asks: str | None = None,
    proposable: bool = False,
) -> Callable[[F], F]:
    def add(method: F) -> F:
        _ACTIONS[method.__name__] = Action(method, command, path, right, watches, done, asks, proposable)
        return method

    return add


def all_actions() -> dict[str, Action]:
    """By their methods' names. It loads the database's libraries, which takes seconds."""
    importlib.import_module("rifflebox.api.box")
    return _ACTIONS


def with_signature(function: F, parameters: Iterable[inspect.Parameter], about: str | None) -> F:
    """As if it had been written with these parameters and this docstring."""
    signature = vars(function)["__signature__"] = inspect.Signature(list(parameters))
    function.__annotations__ = {name: each.annotation for name, each in signature.parameters.items()}
    function.__doc__ = about
    return function
