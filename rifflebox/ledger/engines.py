"""What differs between SQLite and PostgreSQL: connecting, beginning and locking."""

import hashlib
import logging
import os
import sqlite3
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock, Timeout

from rifflebox.extras import how_to_add
from rifflebox.ledger.migrate import APPLICATION
from rifflebox.schemas.errors import StoreError

LEDGER_FILE = "ledger.sqlite3"
_PATIENCE_SECONDS, _WAIT_FOR_READERS_SECONDS = 600, 30
_KEEPALIVES = {"keepalives_idle": "20", "keepalives_interval": "5", "keepalives_count": "4"}
_CONNECTING = {"connect_timeout": "10", "application_name": APPLICATION, **_KEEPALIVES}
# With no parameters, so that it leaves no snapshot open to hold up vacuuming.
_NO_TIME_LIMIT = (
    "SELECT set_config(name, '0', true) "
    "FROM unnest(ARRAY['idle_in_transaction_session_timeout', 'transaction_timeout']) AS name "
    "WHERE current_setting(name, true) IS NOT NULL"
)
# Those that have doubled; and those, of the ones that only grow, that were analysed while their rows were uncommitted
# or rolled back, since PostgreSQL then takes their pages for empty.
_OUTGROWN = sa.text(
    "SELECT relname FROM pg_class WHERE relname = ANY(:tables) AND pg_table_is_visible(oid) "
    "AND (pg_relation_size(oid) / current_setting('block_size')::int > 2 * relpages::bigint "
    "OR relname = ANY(:growing) AND relpages > 0 AND reltuples < relpages)"
).bindparams(growing=["events", "spans", "vectors", "placements", "statuses", "verdicts", "concepts", "texts"])
# Or a command would print the driver's warnings about a write that failed, beside our own error.
logging.getLogger("psycopg").addHandler(logging.NullHandler())


def sqlite_engine(folder: Path) -> sa.Engine:
    path = folder.resolve() / LEDGER_FILE
    url = sa.URL.create("sqlite", database=str(path))
    # Even a reader writes beside the file, unless told that nothing can change it.
    if _is_on_a_read_only_disk(path) and not Path(f"{path}-wal").exists():
        url = url.set(database=path.as_uri(), query={"uri": "true", "immutable": "1"})
    engine = sa.create_engine(
        url,
        connect_args={"timeout": _PATIENCE_SECONDS},
        max_overflow=-1,
        pool_use_lifo=True,  # a write empties every other connection's page cache
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.isolation_level = None  # the driver would begin late, and not at all for reads or DDL
        connection.create_function("unicode_lower", 1, lambda text: str(text).lower(), deterministic=True)
        _use_write_ahead_log(connection)
        for pragma in ("synchronous=FULL", "secure_delete=ON", "cache_size=-64000", "wal_autocheckpoint=8000"):
            connection.execute(f"PRAGMA {pragma}")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        # A reader that turns writer fails at once if it lost a race; one that asks first waits its turn.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")

    return engine


def _is_on_a_read_only_disk(path: Path) -> bool:
    try:
        return sys.platform != "win32" and bool(os.statvfs(path).f_flag & os.ST_RDONLY)
    except OSError:
        return False


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    # Changing the mode ignores the busy timeout, and two first runs may race to do it.
    for attempts_left in range(100, -1, -1):
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not attempts_left:
                raise
            time.sleep(0.05)


def rewrite_sqlite(engine: sa.Engine) -> bool:
    """False if a reader kept the journal from being emptied.

    `secure_delete` alone is not enough: a page that was rebalanced can keep a copy of a row in its free space.
    """
    with closing(engine.raw_connection()) as connection:
        connection.detach()
        cursor = connection.cursor()
        # FTS5 only notes a deletion beside the terms, until its segments are merged.
        cursor.execute("INSERT INTO event_terms (event_terms) VALUES ('optimize')")
        cursor.execute("VACUUM")
        cursor.execute(f"PRAGMA busy_timeout={_WAIT_FOR_READERS_SECONDS * 1000}")
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return not cursor.fetchall()[0][0]


def postgres_engine(location: str) -> sa.Engine:
    try:
        url = sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError) as error:
        raise StoreError("The store's URL cannot be read. Write postgresql://USER@HOST:PORT/DATABASE.") from error
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise StoreError(f"A store is a folder or a postgresql:// URL, not {url.get_backend_name()}://.")
    try:
        engine = sa.create_engine(
            url.set(drivername="postgresql+psycopg", query=_CONNECTING | dict(url.query)),
            connect_args={"client_encoding": "utf8"},
            pool_pre_ping=True,
            max_overflow=-1,  # a thread that holds a lock on one connection must not wait for a second
            hide_parameters=True,
        )
    except ImportError as error:
        raise StoreError(f"PostgreSQL needs its driver. {how_to_add('postgres')}") from error

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        # Or the server would keep the locks of a machine that vanished for two hours.
        connection.execute("; ".join(f"SET tcp_{name} = {value}" for name, value in _KEEPALIVES.items()))
        # A pooler makes up the process id that it gives. Its next session may lack a statement prepared in this one.
        if connection.execute("SELECT pg_backend_pid()").fetchone()[0] != connection.info.backend_pid:
            connection.prepare_threshold = None
        connection.commit()

    return engine


def refresh_statistics(connection: sa.Connection, tables: Iterable[str]) -> None:
    """Analyse the tables that have doubled. Autovacuum comes a minute late, and plans made meanwhile can take hours."""
    with suppress(sa.exc.DBAPIError), connection.begin():  # the write before this is durable, and is not to fail
        if outgrown := connection.scalars(_OUTGROWN, {"tables": list(tables)}).all():
            connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {', '.join(outgrown)}")


def lock_number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"rifflebox {name}".encode()).digest()[:8], signed=True)


@contextmanager
def file_lock(folder: Path, name: str, on_wait: Callable[[], None] | None) -> Iterator[bool]:
    """Yields whether it is held; without `on_wait` it does not wait. The system frees it when its holder dies."""
    lock = FileLock(folder / f"writer-{abs(lock_number(name)):x}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if on_wait:
            on_wait()
            lock.acquire()
    try:
        yield lock.is_locked
    finally:
        lock.release()


@contextmanager
def advisory_lock(engine: sa.Engine, name: str, on_wait: Callable[[], None] | None) -> Iterator[bool]:
    """As `file_lock`. The server frees it when its holder's connection ends, which the holder may not know.

    It belongs to a transaction that stays open, since a pooler may give each transaction another session.
    """
    number = sa.literal(lock_number(name), sa.BigInteger)
    with engine.connect().execution_options(isolation_level="READ COMMITTED") as connection:
        try:
            held = bool(connection.scalar(sa.select(sa.func.pg_try_advisory_xact_lock(number))))
            if not held and on_wait:
                on_wait()
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(number)))
                held = True
            if held:
                connection.exec_driver_sql(_NO_TIME_LIMIT)
            yield held
        finally:
            try:
                connection.rollback()
            except sa.exc.DBAPIError:
                connection.invalidate()  # the lock has gone with the server
