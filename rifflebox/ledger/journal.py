"""The decisions that must outlive a restore, kept in the ledger and as files outside it.

An entry is written in its decision's transaction, and then as a file. Whoever next opens the store writes the files
that are missing, which covers a crash in between and a decision that was made on another machine.
"""

import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import sqlalchemy as sa
from pydantic import ValidationError

from rifflebox.clock import now
from rifflebox.folders import journal_folder
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.tables import journal, store
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import Record
from rifflebox.schemas.errors import StoreError

_STAMP = "%Y%m%dT%H%M%S%fZ"
_MARKER = "site"
# pg_restore gives a table a new oid, and point-in-time recovery or a failover starts a new timeline.
_POSTGRES_SITE = sa.text(
    "SELECT concat_ws(' ', (pg_control_system()).system_identifier, (pg_control_checkpoint()).timeline_id, "
    "current_database(), 'store'::regclass::oid)"
)


class LostJournalError(StoreError):
    """A copy cannot tell what was decided after it was made."""


class Entry(Record):
    """It names a scope and a source. Of messages, people and what was typed, it holds only keyed hashes."""

    cause: Literal["erase", "rollback", "undo-rollback", "block", "unblock", "revoke", "redact", "remove-code"]
    scope: str = ""
    source: str | None = None
    token: str | None = None
    repository: str | None = None
    versions: tuple[str, ...] = ()
    """Those that it erased, retracted or put back; or that stay held when their source is unblocked."""
    tombstones: tuple[str, ...] = ()
    cuts: dict[str, tuple[tuple[int, int], ...]] = {}  # noqa: RUF012  pydantic copies it
    """What it struck from each note or name."""


class Lineage(Record):
    """Which entries are a ledger's. Each list ends with its own, after those of the stores that it is a copy of."""

    journals: tuple[str, ...]
    places: tuple[str, ...]
    """It follows all that is decided in these. So nothing that is done in a copy reaches the original."""
    since: str
    """When it was first opened here. It takes what was decided before then in any place, such as an earlier restore."""
    site: str
    """No copy has the same."""


def record(tx: Transaction, entry: Entry) -> None:
    """Call `publish` once the transaction has ended."""
    place = lineage.places[-1] if (lineage := lineage_of(tx)) else ""
    adopt(tx, f"{now():{_STAMP}}-{place}-{secrets.token_hex(4)}", entry)


def adopt(tx: Transaction, name: str, entry: Entry) -> None:
    tx.connection.execute(journal.insert(), {"name": name, "body": entry.model_dump_json(exclude_defaults=True)})


def time_of(name: str) -> datetime:
    return datetime.strptime(name.partition("-")[0], _STAMP).replace(tzinfo=UTC)


def later_than(tx: Transaction, name: str) -> list[Entry]:
    return [Entry.model_validate_json(row.body) for row in tx.rows(sa.select(journal).where(journal.c.name > name))]


def publish(ledger: Ledger) -> None:
    """Write the files that the store's journal lacks. They are durable when this returns."""
    with ledger.read_across() as tx:
        if not (lineage := lineage_of(tx)):
            return
        folder = journal_folder() / lineage.journals[-1]
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for row in tx.rows_among(sa.select(journal), journal.c.name, _carried_out(tx) - _files(folder).keys()):
                _write(folder / f"{row.name}.json", row.body)
        except OSError as error:
            raise StoreError(
                f"The store holds a decision that a restore would undo, since its journal {folder} cannot be written "
                f"({error.strerror}). Set RIFFLEBOX_JOURNAL to a lasting folder, and run any command."
            ) from error


def missed(ledger: Ledger, lineage: Lineage) -> dict[str, Path]:
    """The entries that the ledger has yet to carry out, the oldest first."""
    found: dict[str, Path] = {}
    with suppress(PermissionError):  # another user's, which this one could not have written either
        for each in lineage.journals:  # before the ledger, or an entry that is being made would seem missed
            found |= _files(journal_folder() / each)
    with ledger.read_across() as tx:
        names = sorted(found.keys() - _carried_out(tx))
    return {
        name: found[name] for name in names if name < lineage.since or not {*name.split("-")}.isdisjoint(lineage.places)
    }


def read(path: Path) -> Entry:
    try:
        return Entry.model_validate_json(path.read_bytes())
    except (OSError, ValidationError) as error:
        raise StoreError(
            f"Cannot read {path}, a decision that the store lacks. Put a whole copy of that file in its place, "
            "or delete it and make the decision again."
        ) from error


def lineage_of(tx: Transaction) -> Lineage | None:
    """None until the store is first opened for use."""
    found = tx.scalar(sa.select(store.c.lineage))
    return Lineage.model_validate_json(found) if found else None


def is_in_place(ledger: Ledger) -> bool:
    """False for a backup, and for any other copy that has not been opened for use."""
    with ledger.read_across() as tx:
        return bool((lineage := lineage_of(tx)) and lineage.site == _site(ledger, tx))


def settle(ledger: Ledger, *, restored: bool = False) -> Lineage:
    """Note where the store is now. A copy is refused if the journal that it comes from is not here."""
    with ledger.read_across() as tx:
        was = lineage_of(tx)
        if was and was.site == _site(ledger, tx):
            return was
        lineage = _of_a_copy(ledger, tx, was, restored=restored)
    with suppress(StoreError), ledger.write("") as tx:  # one on a read-only disk is a fresh copy each time
        tx.rows(sa.select(store.c.id).with_for_update())
        if (first := lineage_of(tx)) and first != was:
            return first
        return _keep(ledger, tx, lineage)
    return lineage


def detach(ledger: Ledger) -> None:
    """Start a journal of the store's own, and follow no other."""
    with ledger.write("") as tx:
        own = Lineage(journals=(secrets.token_hex(8),), places=(_place(ledger, tx),), since="", site="")
        _keep(ledger, tx, own)
    publish(ledger)


def _of_a_copy(ledger: Ledger, tx: Transaction, was: Lineage | None, *, restored: bool) -> Lineage:
    place, since = _place(ledger, tx), f"{now():{_STAMP}}"
    if not was:  # named for the key, so that a backup from before there were journals finds it too
        return Lineage(journals=(_keyed(ledger, "journal"),), places=(place,), since=since, site="")
    if not os.access(folder := journal_folder() / was.journals[-1], os.R_OK | os.X_OK):
        raise LostJournalError(
            f"{ledger.name} is a copy or a restored backup, and its journal is not at {folder}, so it may hold what "
            "has since been erased, rolled back, blocked or revoked. Set RIFFLEBOX_JOURNAL to the folder that has "
            f"{folder.name}. If that is lost, or this is meant as a separate store, run `rifflebox store detach`."
        )
    # What is tried out in a folder beside the store must not reach a later restore of it.
    is_separate = ledger.folder and not restored and place not in was.places
    journals = (*was.journals, secrets.token_hex(8)) if is_separate else was.journals
    places = (*(each for each in was.places if each != place), place)
    return Lineage(journals=journals, places=places, since=since, site="")


def _keep(ledger: Ledger, tx: Transaction, lineage: Lineage) -> Lineage:
    if ledger.folder:
        with ledger.explaining_faults():
            (ledger.folder / _MARKER).touch()
    lineage = lineage.model_copy(update={"site": _site(ledger, tx)})
    tx.connection.execute(store.update().values(lineage=lineage.model_dump_json()))
    return lineage


def _site(ledger: Ledger, tx: Transaction) -> str:
    if not ledger.folder:
        return str(tx.scalar(_POSTGRES_SITE))
    try:
        return str((ledger.folder / _MARKER).stat().st_ctime_ns)  # the one time that copying a file cannot keep
    except FileNotFoundError:
        return ""


def _place(ledger: Ledger, tx: Transaction) -> str:
    return _keyed(ledger, str(ledger.folder.resolve()) if ledger.folder else _site(ledger, tx))


def _keyed(ledger: Ledger, text: str) -> str:
    return hmac.digest(ledger.key, os.fsencode(text), "sha256")[:8].hex()


def _carried_out(tx: Transaction) -> set[str]:
    return {row.name for row in tx.rows(sa.select(journal.c.name))}


def _files(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in folder.glob("*T*Z-*-*.json")}


def _write(path: Path, body: str) -> None:
    """Whole or not at all, so that any number of machines can share the folder."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as file:
        file.write(body)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
