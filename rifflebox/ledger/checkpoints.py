"""How far a scope's history has been compacted, and the seal that vouches for what is left of it.

A commit's hash cannot be worked out again once one of its rows is gone. The seal is a sum of hashes, one for each line
that those commits' hashes covered, so a row is taken out of it without reading the rest. It is itself in the chain.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from rifflebox.ledger.commits import hash_at
from rifflebox.ledger.tables import checkpoints
from rifflebox.ledger.transaction import Transaction

# Far wider than a usual hash, since colliding sums are far easier to find.
_SEAL_BYTES = 256


class Checkpoint(NamedTuple):
    number: int = 0
    """The last commit that is compacted."""
    seal: str = "0"
    opened: int = 1


def latest(tx: Transaction) -> Checkpoint:
    """Even in a view of the past."""
    query = sa.select(*checkpoints.c[Checkpoint._fields]).where(tx.owns(checkpoints))
    return Checkpoint(*next(iter(tx.rows(query.order_by(checkpoints.c.opened.desc()).limit(1))), ()))


def write(tx: Transaction, commit: int, number: int, seal: str) -> None:
    tx.close(checkpoints, commit, [{"scope": tx.scope}])
    tx.insert(checkpoints, [{"opened": commit, "number": number, "seal": seal}])


def can_follow_from(tx: Transaction, number: int, hash: str) -> bool:
    """Whether that commit is of this log, and every row that has been closed since is still there."""
    return number >= latest(tx).number and hash_at(tx, number) == hash


def weight(number: int, parts: Iterable[Sequence[str]]) -> int:
    """What these `commits.chained` parts of that commit add to the seal."""
    said = (f"{number} {heading} {line}".encode() for heading, *lines in parts for line in lines or [""])
    return sum(int.from_bytes(hashlib.shake_256(each).digest(_SEAL_BYTES)) for each in said)


def as_seal(total: int) -> str:
    return f"{total % 256**_SEAL_BYTES:x}"
