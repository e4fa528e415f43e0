"""Writes docs/reference/ from the code. Run it with `make reference`."""

import inspect
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import EnumType
from pathlib import Path
from types import UnionType
from typing import Any, Literal, get_args, get_origin

import typer
from prometheus_client.metrics import MetricWrapperBase
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from rifflebox import Progress, Rifflebox, metrics, schemas
from rifflebox.api.actions import all_actions
from rifflebox.cli import app
from rifflebox.console.app import API, make_app
from rifflebox.console.limits import Limits
from rifflebox.console.routes import actions, ingest, reads
from rifflebox.schemas import Policy
from rifflebox.schemas.field_docs import field_docs

# An option or parameter that this many commands or routes share is explained once, at the top.
_SHARED_BY = 6
_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most"}
Row = tuple[str, ...]


def _table(head: Row, rows: Iterable[Row]) -> str:
    lines = [" | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in row) for row in rows]
    return "\n".join(f"| {line} |" for line in (" | ".join(head), " | ".join("---" for _ in head), *lines)) * bool(
        lines
    )


def _code(words: Iterable[object]) -> str:
    return ", ".join(f"`{each}`" for each in words)


def _sections(head: Row, entries: dict[str, tuple[str, list[Row]]], what: str) -> Iterator[str]:
    """Each entry is a heading, its text and its rows."""
    counts = Counter(row for _, rows in entries.values() for row in rows)
    commonest = {row[0].split()[0].strip("`,"): row for row, _ in reversed(counts.most_common())}
    shared = {row: name for name, row in sorted(commonest.items()) if counts[row] >= _SHARED_BY and name.islower()}
    yield from (f"## Shared {what}", _table(head, shared))
    for heading, (text, rows) in entries.items():
        yield from (f"## {heading}", text, _table(head, (row for row in rows if row not in shared)))
        if names := [shared[row] for row in rows if row in shared]:
            yield f"It takes the [shared {what}](#shared-{what}) {_code(names)}."


def all_commands(group: Any = None, path: str = "") -> dict[str, Any]:
    found = {}
    for name, command in (group or typer.main.get_command(app)).commands.items():
        found |= {path + name: command} | (all_commands(command, f"{name} ") if hasattr(command, "commands") else {})
    return found


def _option(option: Any) -> Row:
    choices, is_argument = option.type_descriptor.choices, option.param_type_name == "argument"
    value = "|".join(choices) if choices else option.metavar or option.name.upper() * is_argument
    name = _code([value] if is_argument else (f"{flag} {value}".strip() for flag in option.opts))
    default = [f"${option.envvar}"] * bool(option.envvar) + [option.default] * (option.default not in (None, False))
    return name, "required" if option.required else ", else ".join(f"`{each}`" for each in default), option.help or ""


def commands() -> Iterator[str]:
    yield "# Commands"
    yield "Names in capitals with no `--` are arguments, in their order. `rifflebox --version` prints the version."
    entries = {f"rifflebox {name}": (it.help, list(map(_option, it.params))) for name, it in all_commands().items()}
    yield from _sections(("Argument or option", "Default", "Meaning"), entries, "options")


def _is_a_model(kind: Any) -> bool:
    return inspect.isclass(kind) and issubclass(kind, BaseModel)


def policy_keys(section: Any = Policy, path: str = "") -> Iterator[tuple[str, FieldInfo, str]]:
    for name, field in section.model_fields.items():
        kind = field.annotation
        if table := next(filter(_is_a_model, get_args(kind) if get_origin(kind) is UnionType else [kind]), None):
            yield from policy_keys(table, f"{path}{name}.")
        elif get_origin(kind) is dict and _is_a_model(get_args(kind)[1]):
            yield from policy_keys(get_args(kind)[1], f"{path}{name}.NAME.")
        else:
            yield path + name, field, field.description or field_docs(section).get(name, "")


def _allowed(kind: Any, marks: Iterable[Any] = ()) -> list[str]:
    if isinstance(kind, EnumType) or get_origin(kind) is Literal:
        return [_code(get_args(kind) or kind)]
    marks = [*marks, *getattr(kind, "metadata", ())]
    own = [f"{words} {getattr(it, bound):,}" for it in marks for bound, words in _BOUNDS.items() if hasattr(it, bound)]
    return own + [words for inner in get_args(kind) for words in _allowed(inner)]


def policy() -> Iterator[str]:
    yield "# Policy keys"
    yield (
        "A policy is one TOML file. Every key is optional, and an unknown key is an error. `NAME` is a name of your "
        "own; put it in quotes if it has a dot. [Load your feedback](../product/input.md#keep-settings-in-the-policy) "
        "shows how to put one in force."
    )
    rows = []
    for key, field, meaning in policy_keys():
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        shown = "" if default in (None, (), {}) else _code([re.sub(r'"(\w+)":', r"\1 =", json.dumps(default))])
        rows.append((f"`{key}`", shown, ", ".join(_allowed(field.annotation, field.metadata)), meaning))
    yield _table(("Key", "Default", "Values", "Meaning"), rows)


def _type(schema: dict[str, Any], named: dict[str, Any]) -> str:
    if name := schema.get("$ref", "").rpartition("/")[2]:
        return _code(named[name].get("enum") or [name.replace("_", " of ", 1).rstrip("_")])
    if choices := schema.get("anyOf"):
        return " or ".join(_type(each, named) for each in choices if each != {"type": "null"})
    inner = schema.get("items")
    return f"list of {_type(inner, named)}" if inner else _code(schema.get("enum", ())) or schema.get("type", "")


def http() -> Iterator[str]:
    yield "# HTTP routes"
    yield (
        f"Every path is under `{API}`, and `{API}/openapi.json` has the schemas of the replies. "
        "[Run the console and the HTTP API](../platform/server.md) explains tokens, paging and errors."
    )
    document, entries = make_app(None, Limits()).openapi(), {}
    named = document["components"]["schemas"]
    for route in (each for module in (ingest, reads, actions) for each in module.router.routes):
        ((method,), caller) = route.methods, route.dependant.dependencies[0].call
        about, roles = document["paths"][API + route.path_format][method.lower()], _roles(caller)
        taken = [(it["name"], it["in"], it.get("required"), it["schema"] | it) for it in about["parameters"]]
        body = about.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
        body = named.get(body.get("$ref", "").rpartition("/")[2], {})
        taken += [
            (name, "body", name in body.get("required", ()), it) for name, it in body.get("properties", {}).items()
        ]
        rows = [
            (f"`{name}`", place + ", required" * bool(required), _type(it, named), it.get("description", ""))
            for name, place, required, it in taken
            if place != "path"
        ]
        reply = next(it for status, it in about["responses"].items() if status.startswith("2")).get("content", {})
        gives = _type(reply.get("application/json", {}).get("schema", {}), named) or _code(reply) or "a file"
        entries[f"{method} {route.path_format}"] = f"{about['description']}\n\nRoles: {roles}. Reply: {gives}.", rows
    yield from _sections(("Name", "In", "Type", "Meaning"), entries, "parameters")


def _roles(caller: Any) -> str:
    return _code(inspect.getclosurevars(caller).nonlocals["right"].value)


def methods(kind: type) -> Iterator[tuple[str, Any]]:
    for name, method in inspect.getmembers(kind, inspect.isroutine):
        if not name.startswith("_") and method.__module__.startswith("rifflebox"):
            yield name, method


def _signature(name: str, method: Any) -> str:
    """With defaults, and without the parameters' types, which an editor shows."""
    signature = inspect.signature(method)
    bare = [it.replace(annotation=it.empty) for it in signature.parameters.values() if it.name != "self"]
    text = name + str(signature.replace(parameters=bare))
    text = re.sub(r"Selection\(.*?\)(?=, valid_at|, limit|\) ->)", "Selection()", text)
    text = re.sub(r"<function (\w+) at \w+>|<\w+\.\w+: ('.*?')>", lambda found: found[1] or found[2], text)
    return re.sub(r"\b(?:rifflebox|collections|typing)\.(?:\w+\.)*", "", text)


def python() -> Iterator[str]:
    yield "# Python API"
    yield "[Use it from Python](../platform/python.md) has an example. A time is a date, a datetime or ISO 8601 text."
    for kind in (Rifflebox, Policy, Progress):
        yield from (f"## {kind.__name__}", inspect.getdoc(kind))
        if kind is Rifflebox:
            yield f"`{_signature('Rifflebox', kind.__init__)}`"
        for name, method in (each for each in methods(kind) if each[1].__doc__):
            yield from (f"### {name}", f"`{_signature(name, method)}`", inspect.getdoc(method))
            if kind is Rifflebox and (action := all_actions().get(name)):
                own = (it for it in action.fields.values() if it.name in action.signature.parameters)
                yield "\n".join(f"- `{it.name}`: {it.about.help}" for it in own if it.name not in ("by", "note"))
                elsewhere = [action.command and f"rifflebox {action.command}", action.path and f"POST /{action.path}"]
                yield f"The same action: {_code(filter(None, elsewhere))}."
    yield from ("## Records", "These are in `rifflebox.schemas`, with the errors.")
    kinds = {name: getattr(schemas, name) for name in sorted(schemas.__all__)}
    rows = [(name, it if isinstance(it, EnumType) else getattr(it, "model_fields", ())) for name, it in kinds.items()]
    yield _table(("Name", "Fields or values"), ((f"`{name}`", _code(parts)) for name, parts in rows if parts))


def all_metrics() -> dict[str, MetricWrapperBase]:
    found = (each for each in vars(metrics).values() if isinstance(each, MetricWrapperBase))
    return {each._name + "_total" * (each._type == "counter"): each for each in found}


def metrics_page() -> Iterator[str]:
    yield "# Metrics"
    yield "A worker serves these at `/metrics`. The [runbook](../../deploy/runbook.md) says what to do about them."
    rows = (
        (f"`{name}`", it._type, _code(it._labelnames), f"{it._documentation}.") for name, it in all_metrics().items()
    )
    yield _table(("Metric", "Type", "Labels", "Meaning"), rows)


def pages() -> dict[str, str]:
    parts = {"commands": commands(), "policy": policy(), "http": http(), "python": python(), "metrics": metrics_page()}
    notice = "<!-- Generated from the code by `make reference`. -->"
    return {f"{name}.md": "\n\n".join([notice, *filter(None, each)]) + "\n" for name, each in parts.items()}


if __name__ == "__main__":
    (folder := Path(__file__).with_name("reference")).mkdir(exist_ok=True)
    for name, text in pages().items():
        (folder / name).write_text(text, encoding="utf-8")
