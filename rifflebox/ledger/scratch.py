"""What a store's servers share and can afford to lose: allowances, uploads' progress, and sealed blocks.

None of it is in the ledger's format, its copies or its write-ahead log. With SQLite it has a file of its own, so that
counting a request never waits for a writer of the ledger. With PostgreSQL its tables are unlogged.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from rifflebox.ledger import engines
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.tables import UtcTime
from rifflebox.ledger.transaction import Row
from rifflebox.schemas.console import Upload

_FILE, _PATIENCE_SECONDS = "scratch.sqlite3", 60
_metadata = sa.MetaData()

# `due` is when the token will have its whole allowance again, in nanoseconds.
_allowances = sa.Table(
    "scratch_allowances",
    _metadata,
    sa.Column("token", sa.Text, primary_key=True),
    sa.Column("due", sa.BigInteger, nullable=False),
)
_uploads = sa.Table(
    "scratch_uploads",
    _metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("added", UtcTime, nullable=False),
    sa.Column("heard", UtcTime, nullable=False),
)
# Blocks arrive here already encrypted. `body` is last, so that SQLite finds the other columns without reading it.
_blocks = sa.Table(
    "scratch_blocks",
    _metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("shelf", sa.Text),
    sa.Column("expires", UtcTime, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),
)


class Scratch:
    """Each statement is its own transaction. A fault is raised as a StoreError."""

    def __init__(self, ledger: Ledger, location: str) -> None:
        self._ledger, self._insert = ledger, sqlite.insert if ledger.folder else postgresql.insert
        engine = _sqlite_engine(str(ledger.folder / _FILE)) if ledger.folder else engines.postgres_engine(location)
        self._engine = engine.execution_options(isolation_level="AUTOCOMMIT")
        with ledger.lock("", task="scratch"), ledger.explaining_faults(), engine.begin() as connection:
            if _metadata.tables.keys() <= set(sa.inspect(connection).get_table_names()):
                return
            for pragma in ("auto_vacuum=FULL", "journal_mode=WAL") if ledger.folder else ():
                connection.exec_driver_sql(f"PRAGMA {pragma}")
            _metadata.create_all(connection)
            for name in () if ledger.folder else _metadata.tables:
                connection.exec_driver_sql(f"ALTER TABLE {name} SET UNLOGGED")

    def close(self) -> None:
        self._engine.dispose()

    def spend(self, token: str, now: int, cost: int, most: int) -> int:
        """Returns 0, or else spends nothing and returns the wait. All are in nanoseconds."""
        due = _allowances.c.due
        spending = self._insert(_allowances).values(token=token, due=now + cost)
        later = {"due": sa.case((due > now, due), else_=now) + cost}
        spending = spending.on_conflict_do_update(index_elements=["token"], set_=later, where=due <= now + most - cost)
        if self._run(spending.returning(due)):
            return 0
        return max(1, int(self._run(sa.select(due).where(_allowances.c.token == token))[0].due) + cost - most - now)

    def put_upload(self, upload: Upload, now: datetime) -> None:
        news = {"body": upload.model_dump_json(), "heard": now}
        adding = self._insert(_uploads).values(id=upload.id, scope=upload.scope, added=now, **news)
        self._run(adding.on_conflict_do_update(index_elements=["id"], set_=news))

    def uploads(self, scope: str, limit: int, id: str | None = None) -> list[tuple[Upload, datetime]]:
        """The latest first, each with when its server last spoke of it."""
        query = sa.select(_uploads).where(_uploads.c.scope == scope, sa.true() if id is None else _uploads.c.id == id)
        rows = self._run(query.order_by(_uploads.c.added.desc()).limit(limit))
        return [(Upload.model_validate_json(row.body), row.heard) for row in rows]

    def put_block(self, name: str, part: int, body: bytes, expires: datetime, shelf: str | None) -> None:
        news = {"body": body, "expires": expires, "shelf": shelf}
        adding = self._insert(_blocks).values(name=name, part=part, **news)
        self._run(adding.on_conflict_do_update(index_elements=["name", "part"], set_=news))

    def block(self, name: str, part: int, now: datetime) -> bytes | None:
        query = sa.select(_blocks.c.body).where(_blocks.c.name == name, _blocks.c.part == part, _blocks.c.expires > now)
        return next((row.body for row in self._run(query)), None)

    def drop_blocks(self, name: str) -> bool:
        """False if another was first."""
        return bool(self._run(_blocks.delete().where(_blocks.c.name == name).returning(_blocks.c.part)))

    def trim_shelf(self, shelf: str, keep: int) -> None:
        """Leave the blocks of its latest names."""
        names = sa.select(_blocks.c.name).where(_blocks.c.shelf == shelf).group_by(_blocks.c.name)
        older = names.order_by(sa.func.max(_blocks.c.expires).desc()).offset(keep)
        self._run(_blocks.delete().where(_blocks.c.name.in_(older)))

    def sweep(self, now: datetime, uploads_before: datetime) -> None:
        self._run(_blocks.delete().where(_blocks.c.expires <= now))
        self._run(_uploads.delete().where(_uploads.c.heard < uploads_before))

    def _run(self, statement: sa.Executable) -> Sequence[Row]:
        with self._ledger.explaining_faults(), self._engine.connect() as connection:
            result = connection.execute(statement)
            return result.all() if result.returns_rows else ()


def _sqlite_engine(path: str) -> sa.Engine:
    url = sa.URL.create("sqlite", database=path)
    engine = sa.create_engine(url, connect_args={"timeout": _PATIENCE_SECONDS}, max_overflow=-1, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.execute("PRAGMA synchronous=NORMAL")  # no request waits for the disk
        connection.execute("PRAGMA secure_delete=ON")

    return engine
