"""The map of the product's code. The chain covers each repository's git commit, from which the rest is derived."""

from collections.abc import Collection, Iterable, Set
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa

from rifflebox.ledger.commits import Signature, committing, hash_at, lock_head
from rifflebox.ledger.queries import selection as selections
from rifflebox.ledger.tables import code_changes, code_edges, code_repositories, code_symbols, events, placements
from rifflebox.ledger.transaction import Query, Transaction
from rifflebox.schemas.base import commit_ref, ref_number
from rifflebox.schemas.code import EdgeType, Mapped, Repository, SymbolKind, symbol_id
from rifflebox.schemas.selection import Selection

REMOVED = "remove-code"


class SymbolRow(NamedTuple):
    repository: str
    path: str
    name: str
    """Empty for a file."""
    kind: str
    line: int
    last_line: int
    owners: str
    """With spaces between them."""
    is_test: bool

    @property
    def id(self) -> str:
        return symbol_id(self.repository, self.path, self.name)


class EdgeRow(NamedTuple):
    repository: str
    source: str
    type: str
    target: str


class ChangeRow(NamedTuple):
    repository: str
    revision: str
    time: datetime
    subject: str
    symbols: str
    """Their ids, one a line."""


class Snapshot(NamedTuple):
    """A repository at one git commit."""

    name: str
    revision: str
    committed: datetime
    skipped: dict[str, int]
    symbols: set[SymbolRow]
    edges: set[EdgeRow]
    changes: set[ChangeRow]


class Message(NamedTuple):
    id: int
    voice: str
    text: str


R = TypeVar("R", SymbolRow, EdgeRow, ChangeRow)
_TABLES: dict[type[Any], sa.Table] = {SymbolRow: code_symbols, EdgeRow: code_edges, ChangeRow: code_changes}


def repositories(tx: Transaction) -> list[Repository]:
    """One that was removed is absent from the past too."""
    own = code_repositories.c
    is_held = sa.exists().where(tx.in_force(code_symbols), code_symbols.c.repository == own.name)
    rows = tx.rows(sa.select(code_repositories).where(tx.in_force(code_repositories), is_held).order_by(own.name))
    return [
        Repository(name=it.name, revision=it.revision, committed=it.committed, commit=commit_ref(it.opened), **it.size)
        for it in rows
    ]


def version(tx: Transaction) -> str:
    """No other map has the same, in any store."""
    return " ".join(hash_at(tx, ref_number(each.commit)) or "" for each in repositories(tx))


def symbols(tx: Transaction) -> list[SymbolRow]:
    return [SymbolRow(*row) for row in tx.rows(_query(tx, SymbolRow))]


def edges(tx: Transaction, types: Collection[EdgeType] = tuple(EdgeType)) -> list[EdgeRow]:
    return sorted(EdgeRow(*row) for row in tx.rows(_query(tx, EdgeRow).where(code_edges.c.type.in_(types))))


def changes_of(tx: Transaction, repository: str) -> set[ChangeRow]:
    return {ChangeRow(*row) for row in tx.rows(_query(tx, ChangeRow).where(code_changes.c.repository == repository))}


def changes_between(tx: Transaction, first: datetime, last: datetime) -> list[ChangeRow]:
    """The latest first."""
    query = _query(tx, ChangeRow).where(code_changes.c.time.between(first, last))
    return [ChangeRow(*row) for row in tx.rows(query.order_by(code_changes.c.time.desc(), code_changes.c.revision))]


def messages(tx: Transaction, selection: Selection, limit: int, only: int | None = None) -> list[Message]:
    """The latest that count. Nothing about them is stored, so a rollback or an erasure has nothing to mend here."""
    query = selections.query(tx, selection.for_figures, *events.c[Message._fields])
    query = query if only is None else query.where(events.c.id == only)
    return [Message(*row) for row in tx.rows(query.order_by(events.c.id.desc()).limit(limit))]


def in_concepts(tx: Transaction, event_ids: Iterable[int]) -> set[tuple[int, int]]:
    """A concept and an event, for each of these events' concepts."""
    query = sa.select(*placements.c["concept_id", "event_id"]).where(tx.in_force(placements))
    found = tx.rows_among(query.where(placements.c.concept_id.is_not(None)), placements.c.event_id, event_ids)
    return {(concept, event) for concept, event in found}


def record(tx: Transaction, new: Snapshot, signature: Signature) -> Mapped:
    """Only what differs from the map in force is written. With no difference, no commit is made."""
    base = lock_head(tx)
    differences = [
        _difference(tx, SymbolRow, new.name, new.symbols),
        _difference(tx, EdgeRow, new.name, new.edges),
        _difference(tx, ChangeRow, new.name, new.changes),
    ]
    counts = {
        "opened": sum(len(each.begun) for each in differences[:2]),
        "closed": sum(len(each.ended) for each in differences[:2]),
    }
    is_known = any((each.name, each.revision) == (new.name, new.revision) for each in repositories(tx))
    if not is_known or any(each.begun or each.ended for each in differences):
        files = sum(each.kind == SymbolKind.FILE for each in new.symbols)
        size = {"files": files, "symbols": len(new.symbols) - files, "edges": len(new.edges), "skipped": new.skipped}
        own = {"name": new.name, "revision": new.revision, "committed": new.committed, "size": size}
        with committing(tx, base, signature, counts) as number:
            tx.close(code_repositories, number, [{"name": new.name}])
            tx.insert(code_repositories, [own | {"opened": number}])
            for table, begun, ended in differences:
                tx.close(table, number, ended)
                tx.insert(table, (row | {"opened": number, "position": at} for at, row in enumerate(begun)))
    return Mapped(repository=next(each for each in repositories(tx) if each.name == new.name), **counts)


def remove(tx: Transaction, name: str, signature: Signature) -> bool:
    """Destroys its earlier states too, since they may hold what should never have been stored."""
    base = lock_head(tx)
    if name not in (each.name for each in repositories(tx)):
        return False
    with committing(tx, base, signature, {}) as number:
        tx.close(code_repositories, number, [{"name": name}])
        for table in _TABLES.values():
            tx.connection.execute(table.delete().where(tx.owns(table), table.c.repository == name))
    return True


class _Difference(NamedTuple):
    table: sa.Table
    begun: list[dict[str, Any]]
    ended: list[dict[str, Any]]


def _difference(tx: Transaction, kind: type[R], repository: str, new: Set[R]) -> _Difference:
    table = _TABLES[kind]
    query = _query(tx, kind).add_columns(table.c.position, table.c.opened).where(table.c.repository == repository)
    old = {kind(*row): {"repository": repository, "position": at, "opened": k} for *row, at, k in tx.rows(query)}
    return _Difference(table, [row._asdict() for row in sorted(new - old.keys())], [old[it] for it in old.keys() - new])


def _query(tx: Transaction, kind: type[R]) -> Query:
    table = _TABLES[kind]
    return sa.select(*table.c[kind._fields]).where(tx.in_force(table))
