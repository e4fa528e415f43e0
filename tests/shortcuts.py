"""Work that the product does once for a store, or once for a command, is done once for all the tests in a process."""

import sqlite3
from contextlib import closing
from functools import cache
from threading import current_thread, main_thread

import sqlalchemy as sa
import typer
from sqlalchemy.engine.default import DefaultDialect

from rifflebox.ledger import engines, migrate
from rifflebox.ledger.ledger import Ledger

_statements: dict[str, list[tuple]] = {}
_upgrade, _prepare = migrate.upgrade, Ledger._prepare
_empty_store: list[bytes] = []


def take(patch):
    patch.setattr(migrate, "upgrade", _upgrade_from_memory)
    patch.setattr(Ledger, "_prepare", _prepare_from_a_copy)
    patch.setattr(typer.main, "get_command", cache(typer.main.get_command))
    # Compiled SQL is kept by engine and by dialect object, and each store that is opened has its own of both.
    patch.setattr(DefaultDialect, "__eq__", lambda one, other: type(one) is type(other))
    patch.setattr(DefaultDialect, "__hash__", lambda one: hash(type(one)))
    compiled = sa.util.LRUCache(5_000)
    sa.event.listen(sa.Engine, "engine_connect", lambda each: each.execution_options(compiled_cache=compiled))


def _prepare_from_a_copy(ledger, create, migrate_in_use):
    """A new store in a new folder is a copy of the first, with an id and a key of its own.

    Threads make their own, since they may race to.
    """
    if not (create and ledger.folder) or ledger.folder.exists() or current_thread() is not main_thread():
        return _prepare(ledger, create, migrate_in_use)
    file = ledger.folder / engines.LEDGER_FILE
    if _empty_store:
        ledger.folder.mkdir(mode=0o700, parents=True)
        file.write_bytes(_empty_store[0])
    else:
        _prepare(ledger, create, migrate_in_use)
    with closing(sqlite3.connect(file)) as connection:
        with connection:
            connection.execute("UPDATE store SET id = lower(hex(randomblob(16))), key = randomblob(32)")
        _empty_store[:] = _empty_store or [connection.serialize()]
    return None


def _upgrade_from_memory(connection):
    """An empty database gets the statements that the migrations sent to the first one. Any other gets Alembic."""

    def record(_connection, _cursor, statement, parameters, *_):
        if not statement.lstrip().startswith(("SELECT", "PRAGMA")):
            sent.append((statement, parameters))

    if sa.inspect(connection).get_table_names():
        _upgrade(connection)
    elif sent := _statements.get(connection.dialect.name, []):
        for statement in sent:
            connection.exec_driver_sql(*statement)
    else:
        sa.event.listen(connection, "before_cursor_execute", record)
        _upgrade(connection)
        sa.event.remove(connection, "before_cursor_execute", record)
        _statements[connection.dialect.name] = sent
