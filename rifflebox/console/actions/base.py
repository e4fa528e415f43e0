"""An action is a function. Its parameters are the fields of both its JSON body and its form."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypedDict, TypeVar

from pydantic import BaseModel, Field, create_model

from rifflebox.api.served import Served
from rifflebox.console.callers import Caller
from rifflebox.schemas.access import Right
from rifflebox.schemas.base import Record

F = TypeVar("F", bound=Callable[..., Any])
_NOTE = Annotated[str | None, Field(description="Why, for the log.")]
_SEEN = Annotated[str | None, Field(description="The head (k12) when you looked. If it has changed since: 409.")]


class Done(Record):
    done: str


class Signed(TypedDict):
    by: str
    note: str | None


@dataclass(frozen=True)
class Act:
    caller: Caller
    note: str | None

    @property
    def box(self) -> Served:
        return self.caller.box

    @property
    def signed(self) -> Signed:
        return {"by": self.caller.token.name, "note": self.note}


@dataclass(frozen=True)
class Action:
    path: str
    right: Right
    function: Callable[..., Any]
    body: type[BaseModel]
    watches: Sequence[str]
    """The fields that name what must not have changed since `seen`."""

    @property
    def about(self) -> str:
        return inspect.getdoc(self.function) or ""

    def run(self, caller: Caller, body: BaseModel) -> Any:
        given = dict(body)
        act, seen = Act(caller, given.pop("note", None)), given.pop("seen", None)
        values = (given.get(name, name) or () for name in self.watches)
        refs = [ref for value in values for ref in ([value] if isinstance(value, str) else value)]
        with caller.box.unchanged(refs, seen):
            return self.function(act, **given)


class Actions(list[Action]):
    def __init__(self, right: Right) -> None:
        self._right = right

    def at(self, path: str, *watches: str, noted: bool = True, right: Right | None = None) -> Callable[[F], F]:
        def add(function: F) -> F:
            fields: dict[str, Any] = {
                each.name: (each.annotation, ... if each.default is each.empty else each.default)
                for each in list(inspect.signature(function).parameters.values())[1:]
            }
            fields |= {"note": (_NOTE, None)} if noted else {}
            fields |= {"seen": (_SEEN, None)} if watches else {}
            name = "".join(map(str.title, path.replace("-", "/").split("/"))) + "Request"
            self.append(
                Action(path, right or self._right, function, create_model(name, __base__=Record, **fields), watches)
            )
            return function

        return add
