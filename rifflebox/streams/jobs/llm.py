"""The job that asks the LLM, and uses its replies. With no endpoint it uses those that came in a batch file."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from rifflebox import metrics
from rifflebox.consolidation.maintenance.maintainer import is_unfinished
from rifflebox.ledger import commits, inbox, replies
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.errors import InvalidReplyError, LlmError
from rifflebox.schemas.llm import Answered, Request, Usage
from rifflebox.schemas.policy import Policy
from rifflebox.streams.jobs.context import Context
from rifflebox.streams.llm.completions import Outcome
from rifflebox.streams.llm.task import Task, Work
from rifflebox.streams.scheduler import Step

_REQUESTS_IN_A_SLOT = 4
_SECONDS_BEFORE_ASKING_AGAIN = 3_600


def work_for(context: Context, scope: str, policy: Policy, task: Task[Any]) -> Work:
    assert policy.llm
    producer = context.producer(scope, policy).model_copy(update={"llm": task.prompt.producer(policy.llm.model)})
    return Work(context.ledger, scope, policy, policy.llm, producer, context.clock)


def wanted(work: Work, tx: Transaction, task: Task[Any]) -> Iterator[tuple[Request, str | None]]:
    """A task's requests that may be sent, each with its stored reply."""
    for request in task.requests(work, tx):
        if replies.sendable(tx, request.events) == set(request.events):
            asked = replies.find(tx, request.key(work.llm.model))
            yield request, asked.reply if asked else None


def record(work: Work, requests: Iterable[Request]) -> list[Request]:
    """Returns those that may still be sent."""
    with work.ledger.write(work.scope) as tx:
        commits.lock_head(tx)
        kept = [each for each in requests if replies.sendable(tx, each.events) == set(each.events)]
        for request in kept:
            replies.record(tx, work.llm.model, request, work.clock())
    return kept


def usage_of(task: str, events: Sequence[int], outcome: Outcome) -> Usage:
    tokens = {"input_tokens": outcome.input_tokens, "output_tokens": outcome.output_tokens}
    return Usage(task=task, requests=1, messages=len(events), failed=int(not outcome.reply), **tokens)


class Asking:
    def __init__(self, context: Context, tasks: Sequence[Task[Any]], *, when_settled: bool = False) -> None:
        """`when_settled` is for tasks about concepts, which would be asked in vain while those are changing."""
        self._context, self._tasks, self._when_settled = context, tasks, when_settled
        self._not_before: dict[str, float] = {}
        self._first_asked: float | None = None

    def due(self) -> dict[str, Step]:
        policies = self._context.policies().items()
        return {scope: partial(self._first_with_work, scope, policy) for scope, policy in policies if policy.llm}

    def _first_with_work(self, scope: str, policy: Policy) -> bool:
        with self._context.ledger.read(scope) as tx:
            if self._when_settled and (is_unfinished(tx) or inbox.backlog(tx).events >= policy.batch.size):
                return False
        invalid = None
        for task in self._tasks:
            try:
                if self._step(scope, policy, task):
                    return True
            except InvalidReplyError as error:  # a model that is unfit for one task may do the next
                invalid = invalid or error
        if invalid:
            raise invalid
        return False

    def _step(self, scope: str, policy: Policy, task: Task[Any]) -> bool:
        work = work_for(self._context, scope, policy, task)
        with self._context.ledger.try_lock(scope, f"llm {task.prompt.task}") as is_alone:  # or two would pay
            if not is_alone:
                return False
            if self._use_the_new(work, task):
                return True
            if self._context.is_hosted and not work.llm.base_url:
                return False
            stored, unanswered = self._sorted(work, task)
            if stored and self._use(work, task, stored):
                return True
            return bool(unanswered) and self._ask(work, task, record(work, unanswered))

    def _sorted(self, work: Work, task: Task[Any]) -> tuple[list[tuple[Request, str]], list[Request]]:
        stored, unanswered, now = [], dict[str, Request](), time.monotonic()
        self._not_before = {key: then for key, then in self._not_before.items() if then > now}
        with work.ledger.read(work.scope) as tx:
            for request, reply in wanted(work, tx, task):
                if reply:
                    stored.append((request, reply))
                elif work.llm.base_url and (key := request.key(work.llm.model)) not in self._not_before:
                    unanswered.setdefault(key, request)
                if len(unanswered) == _REQUESTS_IN_A_SLOT * work.llm.concurrency:
                    break
        return stored, list(unanswered.values())

    def _ask(self, work: Work, task: Task[Any], requests: Sequence[Request]) -> bool:
        from rifflebox.streams.llm.client import ask

        waited = time.monotonic() - self._first_asked if self._first_asked else 0
        if waited > work.llm.max_wait_seconds and not self._context.is_hosted:
            raise LlmError("The LLM takes longer than `llm.max_wait_seconds`. The local reader serves meanwhile.")
        self._first_asked, outcomes, refused = self._first_asked or time.monotonic(), [], []
        for request, outcome in ask(work.llm, requests):
            key = request.key(work.llm.model)
            if outcome.reply:
                with work.ledger.write(work.scope) as tx:
                    replies.store(tx, key, outcome.reply, work.clock())
            elif not outcome.is_outage:
                self._not_before[key] = time.monotonic() + _SECONDS_BEFORE_ASKING_AGAIN
                refused.append(request)
            self._context.progress.asked(usage_of(task.prompt.task, request.events, outcome))
            metrics.LLM_TOKENS.labels(work.scope, task.prompt.task, "in").inc(outcome.input_tokens)
            metrics.LLM_TOKENS.labels(work.scope, task.prompt.task, "out").inc(outcome.output_tokens)
            outcomes.append(outcome)
        if refused and any(each.reply for each in outcomes):
            task.failed(work, refused)
        self._use_the_new(work, task)
        outage = next((each for each in outcomes if each.is_outage), None)
        if outage or (outcomes and not any(each.reply for each in outcomes)):
            trouble = (outage or outcomes[0]).trouble
            error = LlmError if outage else InvalidReplyError
            raise error(f"The LLM at {work.llm.base_url} failed: {trouble}. The local reader serves meanwhile.")
        return True

    def _use_the_new(self, work: Work, task: Task[Any]) -> bool:
        with work.ledger.read(work.scope) as tx:
            new = replies.unused(tx, task.prompt.producer(work.llm.model))
        if not new:
            return False
        with self._lock(work) as has_lock:
            if has_lock:
                _hand_over(work, task, [(each.about, each.events, each.reply) for each in new])
                with work.ledger.write(work.scope) as tx:
                    replies.mark_used(tx, (each.key for each in new))
        return has_lock

    def _use(self, work: Work, task: Task[Any], stored: Sequence[tuple[Request, str]]) -> bool:
        with self._lock(work) as has_lock:
            return has_lock and _hand_over(work, task, [(it.about, it.events, reply) for it, reply in stored])

    def _lock(self, work: Work) -> AbstractContextManager[bool]:
        return work.ledger.try_lock(work.scope) if self._context.is_hosted else nullcontext(True)


def _hand_over(work: Work, task: Task[Any], found: Sequence[tuple[Any, tuple[int, ...], Any]]) -> bool:
    """A reply is not used if a message that it saw has been held or edited since."""
    with work.ledger.read(work.scope) as tx:
        sound = replies.sendable(tx, (key for _, events, _ in found for key in events))
    parse = task.prompt.reply.model_validate_json
    answered = [Answered(about, events, parse(reply)) for about, events, reply in found if sound.issuperset(events)]
    return bool(answered) and task.use(work, answered)
