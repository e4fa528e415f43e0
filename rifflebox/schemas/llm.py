"""What is asked of an LLM, and what comes back."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel

from rifflebox.schemas.base import Record

R = TypeVar("R", bound=BaseModel)


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


@dataclass(frozen=True)
class Prompt(Generic[R]):
    task: str
    instructions: str
    reply: type[R]
    """Providers bind a reply to a schema only if it forbids other keys and has no defaults."""

    @cached_property
    def schema(self) -> dict[str, Any]:
        return self.reply.model_json_schema()

    @cached_property
    def version(self) -> str:
        return hashlib.sha256(compact([self.instructions, self.schema]).encode()).hexdigest()[:8]

    def producer(self, model: str) -> str:
        return f"{model} {self.task}-{self.version}"


@dataclass(frozen=True)
class Request:
    prompt: Prompt[Any]
    content: object
    """It is sent as JSON, so that no customer's words can pass for its structure."""
    events: tuple[int, ...]
    """All whose words it holds."""
    about: Mapping[str, Any] = field(default_factory=dict)
    """What is needed to use its reply. It is stored as JSON and is not sent. It holds ids, and no words."""

    def key(self, model: str) -> str:
        digest = hashlib.sha256(compact([self.prompt.producer(model), self.content]).encode()).hexdigest()
        return f"{self.prompt.task}-{digest[:32]}"

    def body(self, model: str) -> dict[str, Any]:
        """Of a chat completion. It sets no temperature or length, since many models refuse those."""
        bound = {"name": self.prompt.task, "strict": True, "schema": self.prompt.schema}
        return {
            "model": model,
            "messages": [
                {"role": "system", "content": self.prompt.instructions},
                {"role": "user", "content": compact(self.content)},
            ],
            "response_format": {"type": "json_schema", "json_schema": bound},
        }


class Answered(NamedTuple, Generic[R]):
    about: Mapping[str, Any]
    events: tuple[int, ...]
    reply: R
    """It fits its schema, and is otherwise untrusted."""


class Coverage(Record):
    """How much of a scope an LLM has read."""

    reader: str
    """Its model and prompt."""
    read: int
    left: int
    """Those that it may yet read. The local reader serves for them."""


class Usage(Record):
    """What one task asked of an LLM, or would ask."""

    task: str
    requests: int = 0
    messages: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    failed: int = 0
    """Requests that got no valid reply."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(task=self.task, **{name: it + getattr(other, name) for name, it in self if name != "task"})


def by_task(usages: Iterable[Usage]) -> list[Usage]:
    totals: dict[str, Usage] = {}
    for each in usages:
        totals[each.task] = totals.get(each.task, Usage(task=each.task)) + each
    return list(totals.values())
