"""An action as a request. Its fields are those of both its JSON body and its form."""

from functools import cache
from typing import Any

import pydantic

from rifflebox.api.actions import Action, Field, all_actions
from rifflebox.api.scope import remarks_of
from rifflebox.console.callers import Caller
from rifflebox.console.wording import without_commands
from rifflebox.schemas.base import Record
from rifflebox.schemas.policy import Policy

ACTIONS = [each for each in all_actions().values() if each.path]
_SEEN = "The head (k12) when you looked. If what this is about has changed since: 409."


class Done(Record):
    done: str


def _sent(action: Action) -> dict[str, Field]:
    """By their names in a request."""
    return {it.about.field or name: it for name, it in action.fields.items() if it.about.in_requests and not it.is_file}


@cache
def body_of(action: Action) -> type[pydantic.BaseModel]:
    fields: dict[str, Any] = {}
    for name, each in _sent(action).items():
        default = None if each.about.none else ... if each.is_required else each.default
        fields[name] = str if each.kind is Policy else each.kind, pydantic.Field(default, description=each.about.help)
    if action.watches:
        fields["seen"] = str | None, pydantic.Field(None, description=_SEEN)
    name = action.name.title().replace("_", "") + "Request"
    return pydantic.create_model(name, __base__=Record, **fields)


def decide(action: Action, caller: Caller, body: pydantic.BaseModel, **given: Any) -> Any:
    """As the token's holder. `given` holds any file."""
    for name, each in _sent(action).items():
        given[each.name] = Policy.from_toml(getattr(body, name)) if each.kind is Policy else getattr(body, name)
    given |= {"by": caller.token.name} if "by" in action.fields else {}
    watched = (given.get(name, name) or () for name in action.watches)
    refs = [ref for value in watched for ref in ([value] if isinstance(value, str) else value)]
    with caller.box.unchanged(refs, getattr(body, "seen", None)), remarks_of(caller.box) as remarks:
        result = action.bound(caller.box, given)()
    if not action.done:
        return result
    return Done(done=without_commands(" ".join([action.sentence(result, given), *remarks])))
