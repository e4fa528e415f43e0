"""Each interface as lines of `owner: item`. An item that a caller must give ends with `(required)`."""

import inspect
from enum import Enum, EnumType
from pathlib import Path
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import typer
from pydantic import BaseModel

import rifflebox
from rifflebox import schemas
from rifflebox.cli import app
from rifflebox.console.app import API, make_app
from rifflebox.console.limits import Limits
from rifflebox.schemas.messages import json_schema
from rifflebox.schemas.topics import DEFAULT_PREFIX, Topic

REQUIRED = " (required)"
EXPORTED = {name: getattr(module, name) for module in (rifflebox, schemas) for name in module.__all__}


def snapshot(name):
    return Path(__file__).with_name(f"{name}.txt")


def promised(name):
    return set(snapshot(name).read_text(encoding="utf-8").splitlines())


def broken(before, now):
    """An item may become optional, and a new owner may require what it likes."""
    kept = {line.removesuffix(REQUIRED) for line in now}
    owners = {line.partition(": ")[0] for line in before}
    gone = (line for line in before if line.removesuffix(REQUIRED) not in kept)
    demanded = (line for line in now - before if line.endswith(REQUIRED) and line.partition(": ")[0] in owners)
    return sorted([*(f"gone: {line}" for line in gone), *(f"newly required: {line}" for line in demanded)])


def python():
    for module in (rifflebox, schemas):
        yield from (f"{module.__name__}: {name}" for name in module.__all__)
    for name, kind in EXPORTED.items():
        if not isinstance(kind, type):
            continue
        if issubclass(kind, Enum):
            yield from (f"{name}: {member} = {each.value}" for member, each in kind.__members__.items())
        elif issubclass(kind, Exception):
            yield from (f"{name}: is a {base.__name__}" for base in kind.__mro__[1:] if base.__name__ in EXPORTED)
        elif is_typeddict(kind):
            yield from (f"{name}: {key}" + REQUIRED * (key in kind.__required_keys__) for key in kind.__annotations__)
        else:
            yield from _methods(name, kind)
            if issubclass(kind, BaseModel):
                yield from (f"{name}: {item}" for item in _fields(kind, "", is_input=kind is schemas.Policy))


def members(kind):
    """Its own methods and properties, and none of pydantic's."""
    ours = (base for base in kind.__mro__ if base.__module__.startswith("rifflebox."))
    for name in {name for base in ours for name in vars(base)}:
        found = getattr(kind, name, None)
        is_public = name[0] != "_" or name in ("__init__", "__enter__", "__exit__")
        if is_public and (inspect.isroutine(found) or isinstance(found, property)):
            yield name, found


def parts_of(annotation):
    yield annotation
    for argument in get_args(annotation):
        yield from parts_of(argument)


def _methods(name, kind):
    for member, found in members(kind):
        if isinstance(found, property):
            yield f"{name}: {member}"
            continue
        owner = f"{name}.{member}()"
        yield owner
        parameters = (each for each in inspect.signature(found).parameters.values() if each.name != "self")
        for place, each in enumerate(parameters, 1):
            if each.kind == each.VAR_KEYWORD:
                yield f"{owner}: **{get_args(each.annotation)[0].__name__}"
            elif each.kind != each.VAR_POSITIONAL:
                yield f"{owner}: {each.name}=" + REQUIRED * (each.default is each.empty)
                if each.kind != each.KEYWORD_ONLY:
                    yield f"{owner}: {each.name} is argument {place}"
        returned = parts_of(get_type_hints(found, localns=EXPORTED).get("return"))
        yield from (f"{owner}: returns {each.__name__}" for each in returned if each in EXPORTED.values())


def _fields(record, path, *, is_input):
    """A part that is not exported is listed by its path, so that its class can be renamed."""
    for name, field in record.model_fields.items():
        about = REQUIRED * field.is_required() if is_input else f" is {_type(field.annotation)}"
        # The routes and topics name an exported record and stop there, so its name in JSON is promised here.
        yield path + name + about + f" as {field.serialization_alias}" * bool(field.serialization_alias)
        for part in parts_of(field.annotation):
            if get_origin(part) is Literal:
                yield from (f"{path}{name} = {value}" for value in get_args(part))
            elif isinstance(part, type) and issubclass(part, BaseModel) and part not in EXPORTED.values():
                yield from _fields(part, f"{path}{name}.", is_input=is_input)


def _type(annotation):
    origin, arguments = get_origin(annotation), [each for each in get_args(annotation) if each is not ...]
    if origin is Literal:
        return type(arguments[0]).__name__
    if origin in (Union, UnionType):
        return " | ".join(sorted(set(map(_type, arguments))))
    if origin:
        return f"{origin.__name__}[{', '.join(map(_type, arguments))}]"
    is_a_part = issubclass(annotation, BaseModel) and annotation not in EXPORTED.values()
    return "record" if is_a_part else "None" if annotation is NoneType else annotation.__name__


def cli(command=None, owner="rifflebox"):
    command = command or typer.main.get_command(app)
    yield owner
    if getattr(command, "invoke_without_command", False):
        yield f"{owner}: runs alone"
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for each in command.params:
        is_argument = each in arguments
        names = [f"argument {arguments.index(each) + 1}"] if is_argument else [*each.opts, *each.secondary_opts]
        takes = "" if is_argument or each.is_flag else " VALUE"
        yield from (f"{owner}: {name}{takes}" + REQUIRED * each.required for name in names)
        for part in parts_of(get_type_hints(command.callback)[each.name]):
            choices = [choice.value for choice in part] if isinstance(part, EnumType) else ()
            yield from (f"{owner}: {names[0]} = {choice}" for choice in choices)
        if each.multiple or each.nargs == -1:
            yield f"{owner}: {names[0]} repeats"
        if each.envvar:
            yield f"environment: {each.envvar} sets {names[0]}"
    for name, member in getattr(command, "commands", {}).items():
        yield from cli(member, f"{owner} {name}")


def http():
    document = make_app(None, Limits()).openapi()
    named = document["components"]["schemas"]
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            yield (owner := f"{method.upper()} {path}")
            items = []
            for each in route.get("parameters", ()):
                name = f"{each['in']} {each['name']}"
                items += [name + REQUIRED * each["required"], *_taken(each["schema"], named, name)]
            body = route.get("requestBody", {})
            for media, content in body.get("content", {}).items():
                name = _labelled("body", media)
                items += [name + REQUIRED * body.get("required", False), *_taken(content["schema"], named, name)]
            for status, reply in route["responses"].items():
                for media, content in reply.get("content", {}).items():
                    given = _given(content["schema"], named, _labelled(status, media))
                    if status.startswith("2"):
                        items += given
                    elif media == "application/json":  # an error is JSON, even where the reply would be text
                        yield from (f"{API} errors: {item}" for item in given)
            yield from (f"{owner}: {item}" for item in items)


def topics():
    for topic in Topic:
        schema = json_schema(topic)
        named = schema.get("$defs", {})
        for message in _alternatives(schema, named):
            kind = message["properties"]["type"]["const"]
            yield from (f"{DEFAULT_PREFIX}{topic}: {item}" for item in _given(message, named, kind))


def _labelled(name, media):
    return name if media == "application/json" else f"{name} ({media})"


def _alternatives(schema, named):
    schema = named[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    if several := schema.get("anyOf") or schema.get("oneOf"):
        return [each for part in several for each in _alternatives(part, named)]
    return [schema]


def _values(schema):
    return [schema["const"]] if "const" in schema else schema.get("enum", ())


def _taken(schema, named, path):
    """Of a request, with no types: a later version may accept more."""
    for each in _alternatives(schema, named):
        yield from (f"{path} = {value}" for value in _values(each))
        if "items" in each:
            yield from _taken(each["items"], named, f"{path}[]")
        for name, field in each.get("properties", {}).items():
            yield f"{path}.{name}" + REQUIRED * (name in each.get("required", ()))
            yield from _taken(field, named, f"{path}.{name}")


def _given(schema, named, path):
    """Of a reply or a message. What is exported has its fields and values in the Python snapshot."""
    types = set()
    for each in _alternatives(schema, named):
        if each.keys() & {"properties", "enum"} and each.get("title") in EXPORTED and each in named.values():
            types.add(each["title"])
            continue
        types.add(each.get("type", "anything"))
        yield from (f"{path} = {value}" for value in _values(each))
        if isinstance(inner := each.get("items") or each.get("additionalProperties"), dict):
            yield from _given(inner, named, f"{path}[]")
        for name, field in each.get("properties", {}).items():
            yield from _given(field, named, f"{path}.{name}")
    yield f"{path} is {' | '.join(sorted(types))}"


INTERFACES = {"python": python, "cli": cli, "http": http, "topics": topics}
