"""Whole stores, with all their scopes."""

from contextlib import closing, suppress
from typing import NamedTuple

from rifflebox.clock import now
from rifflebox.consolidation.verify import ledger_problems
from rifflebox.ledger import audit, journal
from rifflebox.ledger.copy import copy_store
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.migrate import FORMATS
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.errors import StoreError
from rifflebox.streams.recovery import catch_up


class Copied(NamedTuple):
    target: str
    events: dict[str, int]
    """In each scope."""
    decisions: int
    """Those that were made since the backup, and have been carried out again."""


def copy(source: str, target: str, *, check: bool) -> Copied:
    """Workers may go on writing to the source. If it is a backup, the target is its restored store."""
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
        if is_in_use := journal.is_in_place(old):
            with suppress(StoreError):
                journal.publish(old)
        copy_store(old, new, check=look_over)
        if is_in_use and new.folder:  # a backup, which catches up when it is restored
            return Copied(new.name, events, 0)
        try:
            return Copied(new.name, events, catch_up(new, now, restored=not is_in_use))
        except StoreError as error:
            raise StoreError(f"The store was copied, and cannot be used yet. {error}") from error


def migrate(store: str) -> tuple[str, str | None, str]:
    """Returns the store's name, the format that it had if it was there, and the one that it has now."""
    with closing(Ledger(store, create=True, migrate_in_use=True)) as ledger:
        return ledger.name, ledger.format_found, FORMATS[-1]


def detach(store: str) -> str:
    """It first catches up, if its journal is here. Returns the store's name."""
    with closing(Ledger(store, create=False)) as ledger:
        with suppress(journal.LostJournalError):
            catch_up(ledger, now)
        journal.detach(ledger)
        return ledger.name
