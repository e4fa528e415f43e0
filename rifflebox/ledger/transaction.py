"""A connection bound to one scope. Every query in this package goes through one."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from itertools import islice
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from rifflebox.ledger.withholding import without_held_words

T = TypeVar("T")
P = ParamSpec("P")
_QUERIES_KEPT = 64
Row = sa.Row[*tuple[Any, ...]]


@dataclass(frozen=True)
class Transaction:
    connection: sa.Connection
    scope: str
    known_at: int | None = None
    horizon: int | None = None
    """The commit that a reader asked to see the scope at. Nothing later shows, whatever `as_of` is given."""
    valid_at: datetime | None = None
    """The time that a reader asked about. Nothing said later counts."""
    today: datetime | None = None
    """The reader's present, which in a view of the past is then."""
    withholding: bool = False
    """The reader may not see what is quarantined now, even in a view of the past."""
    precondition: Callable[["Transaction"], None] | None = None
    """Called under the head's lock before a commit is written. It raises to refuse the commit."""

    @property
    def is_past(self) -> bool:
        return self.horizon is not None or self.valid_at is not None

    def as_of(self, commit: int) -> "Transaction":
        """The same scope as it stood just after a commit."""
        return replace(self, known_at=commit)

    def owns(self, table: sa.Table) -> sa.ColumnElement[bool]:
        if self.connection.dialect.name == "sqlite":
            return table.c.scope == self.scope
        # PostgreSQL takes a scope that its statistics lack for one row, and joins every row with every other.
        # It cannot see into a subquery, so it plans for a scope of the usual size.
        return table.c.scope == sa.select(sa.literal(self.scope, sa.Text)).scalar_subquery()

    def in_force(self, table: sa.Table) -> sa.ColumnElement[bool]:
        if self.known_at is None:
            return self.owns(table) & table.c.closed.is_(None)
        not_yet_closed = table.c.closed.is_(None) | (table.c.closed > self.known_at)
        return self.owns(table) & (table.c.opened <= self.known_at) & not_yet_closed

    def was_said(self, events: sa.Table) -> sa.ColumnElement[bool]:
        """By the valid time. A message with no time counts from when it was received."""
        return sa.func.coalesce(events.c.said, events.c.received) <= self.valid_at if self.valid_at else sa.true()

    def rows(self, query: sa.Executable) -> Sequence[Row]:
        return self.connection.execute(self._permitted(query)).all()

    def scalar(self, query: sa.Executable) -> Any:
        return self.connection.scalar(self._permitted(query))

    def pages(self, query: sa.Executable, size: int = 500) -> Iterator[Sequence[Row]]:
        with self.connection.execute(self._permitted(query), execution_options={"yield_per": size}) as result:
            yield from result.partitions()

    def rows_among(
        self, query: sa.Select[*tuple[Any, ...]], column: sa.ColumnElement[Any], values: Iterable[Any]
    ) -> list[Row]:
        """`query` where `column` is any of `values`, however many they are."""
        return [row for some in chunks(sorted(set(values)), 500) for row in self.rows(query.where(column.in_(some)))]

    def insert(self, table: sa.Table, rows: Iterable[Mapping[str, Any]]) -> None:
        if not (scoped := [{**row, "scope": self.scope} for row in rows]):
            return
        if self.connection.dialect.name != "sqlite":
            self.connection.execute(table.insert(), scoped)
            return
        # Column by column, since SQLAlchemy's conversion, row by row, was much of an insert's time.
        names, statement, converters = _insertion(table, self.connection.dialect, tuple(scoped[0]))
        columns = ([row[name] for row in scoped] for name in names)
        values = (map(convert, each) if convert else each for each, convert in zip(columns, converters, strict=True))
        self.connection.exec_driver_sql(statement, list(zip(*values, strict=True)))

    def insert_if_absent(self, table: sa.Table, row: Mapping[str, Any]) -> None:
        insert = sqlite.insert(table) if self.connection.dialect.name == "sqlite" else postgresql.insert(table)
        self.connection.execute(insert.on_conflict_do_nothing(), {**row, "scope": self.scope})

    def close(self, table: sa.Table, commit: int, keys: Iterable[Mapping[str, Any]]) -> None:
        """End the rows in force that match any of `keys`, which all name the same columns."""
        bound = [{f"key_{name}": value for name, value in key.items()} for key in keys]
        if bound:
            matches = [table.c[name.removeprefix("key_")] == sa.bindparam(name) for name in bound[0]]
            self.connection.execute(table.update().where(self.in_force(table), *matches).values(closed=commit), bound)

    def _permitted(self, query: sa.Executable) -> sa.Executable:
        return without_held_words(query) if self.withholding and isinstance(query, sa.Select) else query


@lru_cache(maxsize=256)
def _insertion(table: sa.Table, dialect: sa.Dialect, keys: tuple[str, ...]) -> tuple[list[str], str, list[Any]]:
    names = [column.name for column in table.c if column.name in keys]
    converters = [table.c[name].type.dialect_impl(dialect).bind_processor(dialect) for name in names]
    return names, str(table.insert().compile(dialect=dialect, column_keys=names)), converters


def built_once(build: Callable[Concatenate[Transaction, P], T]) -> Callable[Concatenate[Transaction, P], T]:
    """For a query that depends only on its arguments and on what the transaction views. Building one is slow."""
    built: dict[Hashable, T] = {}

    def query(tx: Transaction, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (tx.connection.dialect.name, tx.scope, tx.known_at, tx.horizon, tx.valid_at, args, *kwargs.items())
        if (found := built.get(key)) is None:
            if len(built) >= _QUERIES_KEPT:
                built.clear()
            found = built[key] = build(tx, *args, **kwargs)
        return found

    return query


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


@lru_cache(maxsize=256)
def same(left: sa.Table, right: sa.Table, *columns: str) -> sa.ColumnElement[bool]:
    """A join condition that cannot cross scopes. "a=b" pairs columns of different names."""
    pairs = [(column.partition("=")[0], column.rpartition("=")[2]) for column in ("scope", *columns)]
    return sa.and_(*(left.c[a] == right.c[b] for a, b in pairs))
