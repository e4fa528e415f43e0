"""A chat completion, from an endpoint or a batch file. Nothing in it is trusted."""

from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from rifflebox.schemas.llm import Prompt

_LONGEST_REPLY = 200_000


class _Message(BaseModel, defer_build=True):
    content: Annotated[str, Field(max_length=_LONGEST_REPLY)] | None = None


class _Choice(BaseModel, defer_build=True):
    message: _Message


class _Tokens(BaseModel, defer_build=True):
    prompt_tokens: int = Field(default=0, ge=0, lt=2**31)
    completion_tokens: int = Field(default=0, ge=0, lt=2**31)


class _Completion(BaseModel, defer_build=True):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Tokens | None = None


class Outcome(NamedTuple):
    reply: str | None = None
    """As JSON that fits the prompt's schema."""
    trouble: str | None = None
    """In our own words, since an endpoint's may repeat a message or a key."""
    is_outage: bool = False
    """The trouble says nothing of this request."""
    input_tokens: int = 0
    output_tokens: int = 0


def outcome_of(body: str | bytes, prompt: Prompt[Any]) -> Outcome:
    try:
        completion = _Completion.model_validate_json(body)
    except ValidationError:
        return Outcome(trouble="its reply is no chat completion")
    tokens = completion.usage or _Tokens()
    paid = Outcome(input_tokens=tokens.prompt_tokens, output_tokens=tokens.completion_tokens)
    try:
        reply = prompt.reply.model_validate_json(completion.choices[0].message.content or "")
    except ValidationError:
        return paid._replace(trouble="its reply does not fit the schema")
    return paid._replace(reply=reply.model_dump_json())
