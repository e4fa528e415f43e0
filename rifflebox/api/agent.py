"""One scope, as an agent has it. It is not exported: the MCP tools are its interface."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import cast

from rifflebox.api.arguments import checked_name, is_ref
from rifflebox.api.console_reads import ConsoleReads
from rifflebox.api.scope import A
from rifflebox.clock import Clock, now
from rifflebox.consolidation.proposer import Proposer
from rifflebox.insights.concepts import trend
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import reads
from rifflebox.ledger.queries.selection import resolved
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import ref_number
from rifflebox.schemas.console import TrendPoint
from rifflebox.schemas.errors import ForbiddenError, InputError
from rifflebox.schemas.selection import Selection
from rifflebox.streams.recovery import open_store


class Agent(ConsoleReads):
    """Held words are blanked whatever its token's role, and what it decides is left open for a person."""

    _withholding = True
    may_see_code = False

    def __init__(
        self, ledger: Ledger, scope: str, qdrant: str | None, clock: Clock, name: str, *, may_propose: bool
    ) -> None:
        super().__init__(scope=scope, qdrant=qdrant, clock=clock)
        self._ledger, self.may_propose = ledger, may_propose
        self.name = f"agent:{name}"

    def resolved(self, selection: Selection) -> Selection:
        with self._read() as tx:
            return resolved(tx, selection)

    def trend_of(self, selection: Selection) -> list[TrendPoint]:
        """Its messages, and all those that they are a share of."""
        with self._read() as tx:
            return trend(tx, selection.population, selection)

    def _acting(self, kind: type[A], by: str, note: str | None) -> A:
        if not self.may_propose:
            raise ForbiddenError("This agent may only read.")
        return cast(A, super()._acting(Proposer, self.name, note))

    def _event_number(self, tx: Transaction, id: str) -> int | None:
        """Never by the sender's own id, which is part of what a held message says."""
        if not is_ref(id):
            raise InputError("Name a message as the tools list it, such as e12.")
        return ref_number(id) if id[0] == "e" and reads.event(tx, ref_number(id)) else None


@contextmanager
def open_to_agent(store: str, scope: str, qdrant: str | None, name: str, *, may_propose: bool) -> Iterator[Agent]:
    """A store or a scope that is not there is refused now, while a person is looking."""
    with closing(open_store(store, create=False)) as ledger:
        agent = Agent(ledger, scope, qdrant, now, checked_name("agent", name), may_propose=may_propose)
        agent.may_see_code = True  # whoever started it has the store itself
        agent._producer()
        yield agent
