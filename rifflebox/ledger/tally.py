"""Counting repeats within one file without holding the file in memory."""

import sqlite3
from collections import Counter

from rifflebox.schemas.errors import StoreError

_KEPT_IN_MEMORY = 200_000


class Tally:
    """Keys are fingerprints, never text: the later ones go to a database that spills to a temporary file."""

    def __init__(self) -> None:
        self._first = Counter[str]()
        # After a fault it is closed by the garbage collector, on any thread.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE seen (key TEXT PRIMARY KEY, times INTEGER) WITHOUT ROWID")

    def count(self, key: str) -> int:
        """How often the key has been counted, this time included."""
        if len(self._first) < _KEPT_IN_MEMORY or key in self._first:
            self._first[key] += 1
            return self._first[key]
        statement = "INSERT INTO seen VALUES (?, 1) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times"
        try:
            return int(self._database.execute(statement, (key,)).fetchone()[0])
        except sqlite3.OperationalError as error:
            raise StoreError(f"Cannot write a temporary file ({error}). Free some space, or set TMPDIR.") from error

    def close(self) -> None:
        self._database.close()
