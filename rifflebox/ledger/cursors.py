"""The logs that serve as outboxes, and how far each of their readers has come."""

from collections.abc import Iterable
from datetime import datetime
from enum import Enum
from typing import NamedTuple

import sqlalchemy as sa

from rifflebox.ledger.tables import commits, cursors, insights, rejects
from rifflebox.ledger.transaction import Transaction

# How the names of the sinks' cursors begin. Stores hold them.
OF_A_TOPIC, OF_A_WEBHOOK = "topic ", "webhook "
OF_A_SCHEDULE, OF_OWNERS = "schedule ", "owners "


class Log(Enum):
    """Each is numbered without gaps under a lock, so a number is a safe watermark."""

    COMMITS = (commits, "number", "time")
    REJECTS = (rejects, "id", "received")
    INSIGHTS = (insights, "id", "time")

    def __init__(self, table: sa.Table, number: str, time: str) -> None:
        self.table, self.number, self.time = table, table.c[number], table.c[time]


class Cursor(NamedTuple):
    position: int
    moves: int
    time: datetime
    """When it was made, or last moved on."""


def end_of(tx: Transaction, log: Log) -> int:
    return tx.highest(log.number)


def create(tx: Transaction, name: str, now: datetime, position: int = 0) -> None:
    """One that exists is left as it is."""
    tx.insert_if_absent(cursors, {"name": name, "position": position, "moves": 0, "time": now})


def put(tx: Transaction, name: str, position: int, time: datetime) -> None:
    remove(tx, [name])
    create(tx, name, time, position)


def remove(tx: Transaction, names: Iterable[str]) -> None:
    tx.delete_among(cursors.c.name, names)


def keep_only(tx: Transaction, prefix: str, names: Iterable[str], now: datetime, position: int = 0) -> None:
    """Make these the cursors with that prefix. One that is new, or was removed and is back, starts at `position`."""
    wanted = {prefix + name for name in names}
    remove(tx, starting_with(tx, prefix).keys() - wanted)
    for name in sorted(wanted):
        create(tx, name, now, position)


def starting_with(tx: Transaction, prefix: str) -> dict[str, Cursor]:
    query = sa.select(cursors.c.name, *cursors.c[Cursor._fields]).where(tx.owns(cursors))
    return {name: Cursor(*rest) for name, *rest in tx.rows(query.where(cursors.c.name.startswith(prefix)))}


def read_if_present(tx: Transaction, name: str) -> Cursor | None:
    found = tx.rows(sa.select(*cursors.c[Cursor._fields]).where(tx.owns(cursors), cursors.c.name == name))
    return Cursor(*found[0]) if found else None


def read(tx: Transaction, name: str) -> Cursor:
    found = read_if_present(tx, name)
    assert found, "it is created before it is read"
    return found


def advance(tx: Transaction, name: str, seen: Cursor, position: int, now: datetime) -> bool:
    """False, and no change, if the cursor has been touched since it was `seen`."""
    swap = cursors.update().where(tx.owns(cursors), cursors.c.name == name, cursors.c.moves == seen.moves)
    return bool(tx.connection.execute(swap.values(position=position, moves=seen.moves + 1, time=now)).rowcount)


def rewind(tx: Transaction, name: str, position: int) -> None:
    """Have all that follows `position` read again, whatever another reader is about to record."""
    earlier = sa.case((cursors.c.position > position, position), else_=cursors.c.position)
    update = cursors.update().where(tx.owns(cursors), cursors.c.name == name)
    tx.connection.execute(update.values(position=earlier, moves=cursors.c.moves + 1))
