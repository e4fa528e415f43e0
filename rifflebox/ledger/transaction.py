"""A connection bound to one scope. Every query in this package goes through one."""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, lru_cache
from itertools import islice
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from rifflebox.ledger.masks import without_held_words
from rifflebox.schemas.access import Token

T = TypeVar("T")
P = ParamSpec("P")
_QUERIES_KEPT = 64
Row = sa.Row[*tuple[Any, ...]]
Query = sa.Select[*tuple[Any, ...]]
Column = sa.Column[Any]
Where = sa.ColumnElement[bool]
_IN_JSON = sa.select(sa.func.json_each(sa.bindparam("among", type_=sa.Text)).table_valued("value"))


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
    holder: Token | None = None
    """The token behind the request that is writing."""

    @property
    def is_past(self) -> bool:
        return self.horizon is not None or self.valid_at is not None

    def as_of(self, commit: int) -> "Transaction":
        """The same scope as it stood just after a commit."""
        return replace(self, known_at=commit)

    def owns(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return _owned(table, self.scope, self.connection.dialect.name)

    def owns_most_of(self, table: sa.Table) -> sa.ColumnElement[bool]:
        """As `owns`, beside a condition with its own index. SQLite would take the scope for ten rows, and read all."""
        return sa.func.likely(self.owns(table)) if self.connection.dialect.name == "sqlite" else self.owns(table)

    def in_force(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return _in_force(table, self.scope, self.connection.dialect.name, self.known_at)

    def was_said(self, events: sa.Table) -> sa.ColumnElement[bool]:
        """By the valid time. A message with no time counts from when it was received."""
        return sa.func.coalesce(events.c.said, events.c.received) <= self.valid_at if self.valid_at else sa.true()

    def rows(self, query: sa.Executable, **values: Any) -> Sequence[Row]:
        return self.connection.execute(self._permitted(query), values).all()

    def scalar(self, query: sa.Executable) -> Any:
        return self.connection.scalar(self._permitted(query))

    def pages(self, query: sa.Executable, size: int = 500) -> Iterator[Sequence[Row]]:
        with self.connection.execute(self._permitted(query), execution_options={"yield_per": size}) as result:
            yield from result.partitions()

    def rows_among(self, query: Query, column: sa.ColumnElement[Any], values: Iterable[Any]) -> list[Row]:
        """`query` where `column` is any of `values`, however many they are."""
        if not (wanted := sorted(set(values))):
            return []
        if self.connection.dialect.name == "sqlite":
            query = _among_json(query, column)
            return [row for some in chunks(wanted, 500) for row in self.rows(query, among=json.dumps(some))]
        return [row for some in chunks(wanted, 500) for row in self.rows(query.where(column.in_(some)))]

    def count(self, table: sa.Table, *where: Where) -> int:
        return int(self.scalar(sa.select(sa.func.count()).where(self.owns(table), *where)))

    def has(self, table: sa.Table, *where: Where) -> bool:
        return self.scalar(sa.select(table.c.scope).where(self.owns(table), *where).limit(1)) is not None

    def highest(self, column: Column, *where: Where) -> int:
        """0 if there is no such row."""
        return int(self.scalar(sa.select(sa.func.max(column)).where(self.owns(column.table), *where)) or 0)

    def update_among(self, column: Column, keys: Iterable[Any], *where: Where, **values: Any) -> None:
        update = column.table.update().where(self.owns(column.table), *where).values(values)
        for some in chunks(keys, 5_000):
            self.connection.execute(update.where(column.in_(some)))

    def delete_among(self, column: Column, keys: Iterable[Any], *where: Where) -> None:
        for some in chunks(keys, 5_000):
            self.connection.execute(column.table.delete().where(self.owns(column.table), column.in_(some), *where))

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
        self.connection.execute(_insertion_if_absent(table, self.connection.dialect.name), {**row, "scope": self.scope})

    def close(self, table: sa.Table, commit: int, keys: Iterable[Mapping[str, Any]]) -> None:
        """End the rows in force that match any of `keys`, which all name the same columns."""
        if bound := [{"closed": commit, **{f"key_{name}": value for name, value in key.items()}} for key in keys]:
            self.connection.execute(_closing(self, table, tuple(bound[0])[1:]), bound)

    def _permitted(self, query: sa.Executable) -> sa.Executable:
        return without_held_words(query) if self.withholding and isinstance(query, sa.Select) else query


@lru_cache(maxsize=1_024)
def _owned(table: sa.Table, scope: str, dialect: str) -> sa.ColumnElement[bool]:
    if dialect == "sqlite":
        return table.c.scope == scope
    # PostgreSQL takes a scope that its statistics lack for one row, and joins every row with every other.
    # It cannot see into a subquery, so it plans for a scope of the usual size.
    return table.c.scope == sa.select(sa.literal(scope, sa.Text)).scalar_subquery()


@lru_cache(maxsize=1_024)
def _in_force(table: sa.Table, scope: str, dialect: str, known_at: int | None) -> sa.ColumnElement[bool]:
    if known_at is None:
        return _owned(table, scope, dialect) & table.c.closed.is_(None)
    not_yet_closed = table.c.closed.is_(None) | (table.c.closed > known_at)
    return _owned(table, scope, dialect) & (table.c.opened <= known_at) & not_yet_closed


@lru_cache(maxsize=256)
def _among_json(query: Query, column: sa.ColumnElement[Any]) -> Query:
    """One statement for any number of values, so that neither SQLAlchemy nor SQLite prepares it again."""
    return query.where(column.in_(_IN_JSON))


@cache
def _insertion_if_absent(table: sa.Table, dialect: str) -> sa.Insert:
    return (sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)).on_conflict_do_nothing()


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


@built_once
def _closing(tx: Transaction, table: sa.Table, keys: tuple[str, ...]) -> sa.Update:
    matches = [table.c[name.removeprefix("key_")] == sa.bindparam(name) for name in keys]
    return table.update().where(tx.in_force(table), *matches)


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


@lru_cache(maxsize=256)
def same(left: sa.Table, right: sa.Table, *columns: str) -> sa.ColumnElement[bool]:
    """A join condition that cannot cross scopes. "a=b" pairs columns of different names."""
    pairs = [(column.partition("=")[0], column.rpartition("=")[2]) for column in ("scope", *columns)]
    return sa.and_(*(left.c[a] == right.c[b] for a, b in pairs))
