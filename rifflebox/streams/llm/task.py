"""What a use of the LLM must give, to work alike live, in a dry run and through batch files."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic

from rifflebox.clock import Clock
from rifflebox.ledger.commits import Signature
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.llm import Answered, Prompt, R, Request
from rifflebox.schemas.policy import LlmPolicy, Policy
from rifflebox.schemas.records import Producer
from rifflebox.streams.model import settle_model
from rifflebox.text.embed import Encoder


@dataclass(frozen=True)
class Work:
    """One task in one scope."""

    ledger: Ledger
    scope: str
    policy: Policy
    llm: LlmPolicy
    producer: Producer
    """Its `llm` names the model and the task's prompt."""
    clock: Clock

    @property
    def encoder(self) -> Encoder:
        return settle_model(self.ledger, self.policy.model)[1]

    def signature(self, cause: str, about: str | None = None) -> Signature:
        return Signature("llm", cause, self.producer, self.clock(), about)


@dataclass(frozen=True)
class Task(Generic[R]):
    prompt: Prompt[R]
    requests: Callable[[Work, Transaction], Iterable[Request]]
    """What is still to be asked, the most useful first. One with a stored reply is not sent again."""
    use: Callable[[Work, Sequence[Answered[R]]], bool]
    """Called under the scope's lock, and says whether it changed anything.

    A reply may come days after its request, and more than once.
    """
    reply_tokens: Callable[[Request], int]
    """About how long its reply will be, for an estimate."""
    failed: Callable[[Work, Sequence[Request]], None] = lambda work, requests: None
    """Hears of the requests that got no valid reply from an endpoint which gave one to others."""
