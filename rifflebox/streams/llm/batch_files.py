"""Requests and replies as files in OpenAI's batch format, for a cheaper service or a machine with no route out."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TextIO

from pydantic import BaseModel, ValidationError

from rifflebox.ledger import replies
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.llm import Request, Usage, compact
from rifflebox.streams.jobs.llm import record, usage_of, wanted
from rifflebox.streams.llm.completions import Outcome, outcome_of
from rifflebox.streams.llm.task import Task, Work
from rifflebox.text.clean import storable

# As is usual for English. Other scripts take more tokens for a character, and more bytes too.
_BYTES_IN_A_TOKEN = 4


class _Response(BaseModel, defer_build=True):
    body: Any = None


class _Line(BaseModel, defer_build=True):
    custom_id: str
    response: _Response | None


def unanswered(work: Work, task: Task[Any]) -> list[Request]:
    found: dict[str, Request] = {}
    with work.ledger.read(work.scope) as tx:
        for request in (request for request, reply in wanted(work, tx, task) if not reply):
            found.setdefault(request.key(work.llm.model), request)
    return list(found.values())


def estimate(work: Work, task: Task[Any], requests: Sequence[Request]) -> Usage:
    return Usage(
        task=task.prompt.task,
        requests=len(requests),
        messages=sum(len(each.events) for each in requests),
        input_tokens=sum(len(compact(each.body(work.llm.model)).encode()) for each in requests) // _BYTES_IN_A_TOKEN,
        output_tokens=sum(map(task.reply_tokens, requests)),
    )


def write_requests(work: Work, requests: Sequence[Request], file: TextIO) -> None:
    for each in record(work, requests):
        line = {"custom_id": each.key(work.llm.model), "method": "POST", "url": "/v1/chat/completions"}
        print(json.dumps(line | {"body": each.body(work.llm.model)}), file=file)


def read_replies(tasks: Sequence[tuple[Work, Task[Any]]], lines: Iterable[bytes], name: str) -> Iterator[Usage | None]:
    """Stores each, and yields None for one that this scope does not wait for. It keeps nothing of a damaged file."""
    by_producer, work = {each.producer.llm: task for each, task in tasks}, tasks[0][0]
    with work.ledger.write(work.scope) as tx:
        for number, raw in enumerate(lines, 1):
            if not raw.strip():
                continue
            try:
                line = _Line.model_validate_json(raw)
            except ValidationError as error:
                raise InputError(
                    f"Line {number:,} of {name} is no result of a batch. Each needs a `custom_id` and a `response`."
                ) from error
            asked = replies.find(tx, storable(line.custom_id))
            if not asked or asked.reply or not (task := by_producer.get(asked.producer)):
                yield None
                continue
            outcome = outcome_of(json.dumps(line.response.body), task.prompt) if line.response else Outcome()
            if outcome.reply:
                replies.store(tx, asked.key, outcome.reply, work.clock())
            yield usage_of(task.prompt.task, asked.events, outcome)
