"""Counting repeats within one file without holding the file in memory."""

import sqlite3

from rifflebox.schemas.errors import StoreError


class Tally:
    """Keys are fingerprints, never text: the database spills to a temporary file once it outgrows its cache."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE seen (key TEXT PRIMARY KEY, times INTEGER) WITHOUT ROWID")

    def count(self, key: str) -> int:
        """How often the key has been counted, this time included."""
        statement = "INSERT INTO seen VALUES (?, 1) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times"
        try:
            return int(self._database.execute(statement, (key,)).fetchone()[0])
        except sqlite3.OperationalError as error:
            raise StoreError(f"Cannot write a temporary file ({error}). Free some space, or set TMPDIR.") from error

    def close(self) -> None:
        self._database.close()
