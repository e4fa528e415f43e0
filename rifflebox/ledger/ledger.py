"""Opening a store, and its transactions."""

import copy
import errno
import os
import re
import secrets
import sqlite3
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

import sqlalchemy as sa

from rifflebox.ledger import engines, migrate, tables
from rifflebox.ledger.queries import overview
from rifflebox.ledger.rows import StoredModel
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.access import Token
from rifflebox.schemas.errors import StoreError

CONSOLIDATING = "consolidate"


class NoStoreError(StoreError):
    """Nothing was ever written there."""


class Ledger:
    """A store's database. Any fault in it is raised as a StoreError, with the transaction rolled back."""

    def __init__(self, location: str | os.PathLike[str], *, create: bool, migrate_in_use: bool = False) -> None:
        is_url = "://" in str(location)
        self.folder = None if is_url else Path(location).expanduser()
        self._engine = engines.sqlite_engine(self.folder) if self.folder else engines.postgres_engine(str(location))
        self.name = str(self.folder or self._engine.url.set(drivername="postgresql", query={}))
        try:
            with self.explaining_faults():
                self.format_found = self._prepare(create, migrate_in_use)
                with self._engine.connect() as connection:
                    row = connection.execute(sa.select(tables.store)).one()
        except BaseException:
            self.close()
            raise
        self.id: str = row.id
        self.key: bytes = row.key
        self._precondition: Callable[[Transaction], None] | None = None
        self._holder: Token | None = None

    def held_by(self, holder: Token) -> "Ledger":
        """The same store and connections, where each commit in the holder's name also names the token."""
        held = copy.copy(self)
        held._holder = holder
        return held

    def requiring(self, precondition: Callable[[Transaction], None]) -> "Ledger":
        """The same store and connections, where each commit must first pass this."""
        guarded = copy.copy(self)
        guarded._precondition = precondition
        return guarded

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def read(self, scope: str) -> Iterator[Transaction]:
        """One consistent snapshot. It neither waits for a writer nor holds one up."""
        options = {} if self.folder else {"isolation_level": "REPEATABLE READ"}
        with self._translating(), self._engine.connect() as connection:
            migrate.readable_format(connection.execution_options(**options))
            yield Transaction(connection, scope)

    @contextmanager
    def write(self, scope: str, *, keep: bool = True) -> Iterator[Transaction]:
        """All or nothing, and durable once the block ends. Without `keep` it is always nothing."""
        with self._translating(), self._engine.execution_options(writes=True).connect() as connection:
            with connection.begin():
                migrate.readable_format(connection)
                yield Transaction(connection, scope, precondition=self._precondition, holder=self._holder)
                if not keep:
                    connection.rollback()
            if not self.folder:
                engines.refresh_statistics(connection, tables.metadata.tables)

    @contextmanager
    def lock(self, scope: str, on_wait: Callable[[], None] = lambda: None, task: str = CONSOLIDATING) -> Iterator[None]:
        """Blocks until no other process or thread has that task in the scope."""
        with self._acquire(f"{task} {scope}", on_wait):
            yield

    def try_lock(self, scope: str, task: str = CONSOLIDATING) -> AbstractContextManager[bool]:
        """Yields False at once if another has that task in the scope."""
        return self._acquire(f"{task} {scope}", None)

    def read_across(self) -> AbstractContextManager[Transaction]:
        """A snapshot in no scope, for `overview`, whose queries name their scopes."""
        return self.read("")

    def scopes(self) -> list[str]:
        with self.read_across() as tx:
            return overview.all_scopes(tx)

    def model(self) -> StoredModel | None:
        """The embedding model of all the store's vectors; None until the first write."""
        with self._translating(), self._engine.connect() as connection:
            name, probe = connection.execute(sa.select(*tables.store.c["model", "probe"])).one()
        return StoredModel(name, probe) if name else None

    def adopt_model(self, model: StoredModel) -> StoredModel:
        """Returns the store's model, which is another if another writer was first."""
        with self._translating(), self._engine.execution_options(writes=True).begin() as connection:
            unset = tables.store.update().where(tables.store.c.model.is_(None))
            connection.execute(unset.values(model=model.name, probe=model.probe))
        return self.model() or model

    def purge(self) -> None:
        """Leave nothing that was deleted in an embedded store's files. Blocks while the file is written anew."""
        if self.folder:
            with self._translating():
                is_done = engines.rewrite_sqlite(self._engine)
            if not is_done:
                raise StoreError(
                    f"It is erased from the ledger, but another process is still reading {self.name}, so its files "
                    "may hold a copy. Run the same command again when that has ended."
                )

    def try_writing(self) -> None:
        """Raises unless this user could write. It changes no row."""
        with self.write("") as tx:
            tx.connection.execute(tables.store.update().where(sa.false()).values(model=None))

    @contextmanager
    def explaining_faults(self) -> Iterator[None]:
        """For blocks that touch only the store, so that a file error must be the store's."""
        try:
            with self._translating():
                yield
        except OSError as error:
            raise self._fault(error.strerror or str(error), error.errno in (errno.ENOSPC, errno.EDQUOT)) from error

    @contextmanager
    def _acquire(self, name: str, on_wait: Callable[[], None] | None) -> Iterator[bool]:
        with ExitStack() as stack:
            with self.explaining_faults():
                if self.folder:
                    held = stack.enter_context(engines.file_lock(self.folder, name, on_wait))
                else:
                    held = stack.enter_context(engines.advisory_lock(self._engine, name, on_wait))
            yield held

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sqlite3.Error) as error:
            cause = str(getattr(error, "orig", error)).strip().split("\n")[0]
            raise self._fault(cause, any(sign in cause for sign in ("is full", "No space", "I/O error"))) from error

    def _fault(self, cause: str, full: bool) -> StoreError:
        if full:
            advice = "Free some disk space and run the command again; nothing that was stored is lost"
        elif "malformed" in cause or "not a database" in cause:
            advice = "The ledger is damaged: restore it from a backup"
        elif "lock timeout" in cause:
            advice = "Another process has kept it busy, and nothing was changed. Try again"
        elif re.search("database .* does not exist", cause):
            advice = "Make the database first, with PostgreSQL's `createdb`"
        elif self.folder:
            advice = "Check that it is a folder that you can write to, on a disk that is not read-only or full"
        else:
            advice = "Check the URL, and that the server is up and lets this user write"
        return StoreError(f"Cannot use the store {self.name} ({cause}). {advice}.")

    def _prepare(self, create: bool, migrate_in_use: bool) -> str | None:
        """Returns the format that the store had."""
        missing = NoStoreError(
            f"There is no store at {self.name}. Make one with `rifflebox run FILE`, or pass --store."
        )
        if self.folder and not (self.folder / engines.LEDGER_FILE).exists():
            if not create:
                raise missing
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._engine.connect() as connection:
            found = migrate.stored_format(connection)
        if found == migrate.FORMATS[-1]:
            return found
        if found is None and not create:
            raise missing
        with self._engine.execution_options(writes=True).begin() as connection:
            if not self.folder:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(engines.lock_number("migrate"))))
                if found and not migrate_in_use:
                    migrate.refuse_while_in_use(connection, found)
                if found:
                    migrate.hold_off_others(connection)
            migrate.upgrade(connection)
            if connection.scalar(sa.select(tables.store.c.id)) is None:
                connection.execute(tables.store.insert().values(id=uuid.uuid4().hex, key=secrets.token_bytes(32)))
        return found
