"""Whole stores, with all their scopes."""

from contextlib import closing

from rifflebox.consolidation.verify import ledger_problems
from rifflebox.ledger import audit
from rifflebox.ledger.copy import copy_store
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.errors import StoreError


def copy(source: str, target: str, *, check: bool) -> tuple[str, dict[str, int]]:
    """The target's name, and the events in each scope. Workers may go on writing to the source."""
    events: dict[str, int] = {}

    def look_over(tx: Transaction) -> None:
        if check and (problem := next(ledger_problems(tx), None)):
            raise StoreError(
                f"Nothing was copied, since the scope `{tx.scope}` does not verify. {problem} "
                "To copy it as it is, pass --no-verify."
            )
        events[tx.scope] = audit.event_count(tx)

    with closing(Ledger(source, create=False)) as old, closing(Ledger(target, create=True)) as new:
        if old.id == new.id:
            raise StoreError(f"{new.name} is the store itself, or a copy of its files. Copy into a new one.")
        copy_store(old, new, check=look_over)
        return new.name, events
