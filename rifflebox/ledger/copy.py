"""Copying a scope from one store into an empty one."""

import sqlalchemy as sa

from rifflebox.ledger import tables
from rifflebox.ledger.ledger import Ledger


def copy_scope(source: Ledger, target: Ledger, scope: str) -> None:
    """The target takes the source's key and model, so that identities and vectors keep their meaning."""
    with source.read(scope) as reading, target.write(scope) as writing:
        identity = reading.rows(sa.select(*tables.store.c["key", "model", "probe"]))[0]
        writing.connection.execute(tables.store.update().values(identity._asdict()))
        for table in tables.metadata.sorted_tables:
            if "scope" in table.c:
                for page in reading.pages(sa.select(table).where(reading.owns(table)), 2_000):
                    writing.insert(table, (row._asdict() for row in page))
    target.key = source.key
