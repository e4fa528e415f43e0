"""What is wrong with a policy, in the words of its file."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from types import UnionType
from typing import Any, get_args

from pydantic import BaseModel, ValidationError


def explained(root: type[BaseModel], error: ValidationError) -> str:
    """A sentence for each key that is wrong."""
    faults = {_path(each): _explain(root, each) for each in reversed(error.errors())}
    return " ".join(reversed(faults.values()))


def _path(problem: Mapping[str, Any]) -> str:
    """Without the labels that pydantic adds for a table's key and for each type that a value may have."""
    parts = [str(part) for part in problem["loc"]]
    is_a_choice = problem["type"] != "extra_forbidden" and re.fullmatch(r"str|\w*\[.*\]", parts[-1] if parts else "")
    return ".".join(parts[:-1] if is_a_choice else parts)


# Pydantic names Python's types.
_IN_TOML_WORDS = {
    "tuple_type": "write a list, in square brackets, even for one value",
    **dict.fromkeys(
        ("dict_type", "model_type"), "write a table, with its name in single square brackets above its keys"
    ),
}


def _explain(root: type[BaseModel], problem: Mapping[str, Any]) -> str:
    kind, location, message = problem["type"], problem["loc"], problem["msg"]
    path = _path(problem)
    if kind != "extra_forbidden":
        return f"`{path}`: {_IN_TOML_WORDS.get(kind) or message.removeprefix('Value error, ')}."
    section: Any = root
    for part in location[:-1]:
        is_model = isinstance(section, type) and issubclass(section, BaseModel)
        section = section.model_fields[part].annotation if is_model else get_args(section)[1]
    section = get_args(section)[0] if isinstance(section, UnionType) else section
    if location[0] == "topics" and isinstance(problem["input"], dict):
        return f'`{path}`: put a topic\'s name in quotes if it has a dot, as in [topics."app.reviews"].'
    keys = list(section.model_fields)
    close = get_close_matches(str(location[-1]), keys, n=1)
    return f"unknown key `{path}`. " + (f"Did you mean `{close[0]}`?" if close else f"Use one of: {', '.join(keys)}.")
