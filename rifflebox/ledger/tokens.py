"""Tokens, and the links and sessions that stand for them. Secrets arrive here already hashed."""

from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from rifflebox.ledger import journal
from rifflebox.ledger.tables import passes, store, tokens
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.access import Token

SessionKind = Literal["link", "session"]
_SHOWN = [column for column in tokens.c if column.name != "hash"]


def lock(tx: Transaction) -> None:
    tx.rows(sa.select(store.c.id).with_for_update())


def add(tx: Transaction, hash: str, **fields: Any) -> Token:
    lock(tx)
    number = int(tx.scalar(sa.select(sa.func.max(tokens.c.id))) or 0) + 1
    tx.connection.execute(tokens.insert(), {"id": number, "hash": hash, **fields})
    return _tokens(tx, tokens.c.id == number)[0]


def every(tx: Transaction) -> list[Token]:
    """The latest first."""
    return _tokens(tx, sa.true())


def with_hash(tx: Transaction, hash: str) -> Token | None:
    return next(iter(_tokens(tx, tokens.c.hash == hash)), None)


def with_identity(tx: Transaction, identity: str) -> Token | None:
    return next(iter(_tokens(tx, tokens.c.identity == identity)), None)


def update(tx: Transaction, number: int, **fields: Any) -> Token:
    tx.connection.execute(tokens.update().where(tokens.c.id == number).values(fields))
    return _tokens(tx, tokens.c.id == number)[0]


def revoke(tx: Transaction, number: int, now: datetime, by: str) -> Token:
    hash = tx.scalar(sa.select(tokens.c.hash).where(tokens.c.id == number))
    journal.record(tx, journal.Entry(cause="revoke", token=hash))
    return update(tx, number, revoked=now, revoked_by=by)


def revoke_by_hash(tx: Transaction, hash: str, time: datetime, by: str) -> None:
    unrevoked = tokens.update().where(tokens.c.hash == hash, tokens.c.revoked.is_(None))
    tx.connection.execute(unrevoked.values(revoked=time, revoked_by=by))


def add_session(tx: Transaction, kind: SessionKind, hash: str, token_id: int, expires: datetime, now: datetime) -> None:
    tx.connection.execute(passes.delete().where(passes.c.expires <= now))
    tx.connection.execute(passes.insert(), {"hash": hash, "kind": kind, "token_id": token_id, "expires": expires})


def behind_session(tx: Transaction, kind: SessionKind, hash: str, now: datetime) -> Token | None:
    valid = sa.select(passes.c.token_id).where(passes.c.hash == hash, passes.c.kind == kind, passes.c.expires > now)
    return next(iter(_tokens(tx, tokens.c.id.in_(valid))), None)


def remove_session(tx: Transaction, hash: str) -> bool:
    """False if another was first."""
    return bool(tx.connection.execute(passes.delete().where(passes.c.hash == hash)).rowcount)


def remove_sessions(tx: Transaction, token_id: int) -> None:
    tx.connection.execute(passes.delete().where(passes.c.token_id == token_id))


def _tokens(tx: Transaction, where: sa.ColumnElement[bool]) -> list[Token]:
    rows = tx.rows(sa.select(*_SHOWN).where(where).order_by(tokens.c.id.desc()))
    return [Token.model_validate(row._asdict() | {"id": f"t{row.id}"}) for row in rows]
