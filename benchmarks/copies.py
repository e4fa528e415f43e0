"""Make a large SQLite store from the store of one real run, by repeating its rows and its commits.

Each copy has new ids and voices, and is said after the one before, at an even rate. It goes to the same concepts, and
brings as many closed rows as the real run left. The result passes `rifflebox verify`, but its past is only ballast.
"""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from rifflebox.consolidation.maintenance.sample import LAST_START
from rifflebox.ledger import commits, cursors, proposals, published, tables
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.transaction import Transaction

_REVISED = ("concepts", "texts")
_REPEATED = ("events", "spans", "vectors", "steps", "event_terms", "statuses", "placements", *_REVISED)
_SAID = "strftime('%Y-%m-%d %H:%M:%S.000000', :start, ((id + :events - :size) * 86400 / :daily) || ' seconds')"
_IN_A_COPY = {
    **{name: f"{name} + :events" for name in ("events.id", "event_id", "replaces", "replaced_by")},
    **{name: f"{name} + :commits" for name in ("opened", "closed")},
    **{name: f"{name} || '-' || :copy" for name in ("sender_id", "voice", "author")},
    **{name: f"{name} * (:copy + 1)" for name in ("support", "voices", "in_favour", "against", "messages")},
    "said": _SAID,
}
_LAST_SEEN = """UPDATE concepts SET last_seen = (SELECT said FROM events WHERE scope = concepts.scope AND id = (
    SELECT max(event_id) FROM placements WHERE scope = concepts.scope AND concept_id = concepts.id AND closed IS NULL
)) WHERE closed IS NULL AND messages > 0"""


def multiply(ledger: Ledger, scope: str, copies: int, daily: int) -> None:
    """Add that many copies of the store's only scope, at `daily` messages a day."""
    with ledger.write(scope) as tx:
        for name in _REPEATED:
            _run(tx, f"CREATE TEMP TABLE real_{name} AS SELECT * FROM {name}")
        size, start = _run(tx, "SELECT max(id), max(said) FROM events").one()
        log = reads.log(tx)[::-1]
        for copy in range(1, copies + 1):
            _repeat(tx, copy=copy, events=copy * size, commits=copy * len(log), size=size, start=start, daily=daily)
            for each in log:
                signature = commits.Signature(each.actor, each.cause, each.producer, each.time)
                with commits.committing(tx, commits.head(tx), signature, each.counts):
                    pass  # its rows are there
        for each in evidence.live_concepts(tx).values():
            grown = {"spans": each.spans * (copies + 1), "total": (each.total * (copies + 1)).tobytes()}
            tx.connection.execute(tables.centroids.update().filter_by(concept_id=each.id).values(grown))
        _run(tx, _LAST_SEEN)
        commits.set_counter(tx, "events", size * (copies + 1))
        cursors.put(tx, proposals.MAINTAIN, size * (copies + 1), datetime.now(UTC))
        for name in (LAST_START, published.ALERTS):
            cursors.put(tx, name, commits.head(tx).number, datetime.now(UTC))


def _repeat(tx: Transaction, **given: Any) -> None:
    for name in _REVISED:
        _run(tx, f"UPDATE {name} SET closed = :commits + 1 WHERE closed IS NULL", **given)
    for name in _REPEATED:
        columns = tables.metadata.tables[name].c.keys()
        values = (_IN_A_COPY.get(f"{name}.{each}") or _IN_A_COPY.get(each, each) for each in columns)
        _run(
            tx,
            f"INSERT INTO {name} ({', '.join(columns)}) SELECT {', '.join(values)} FROM real_{name} AS {name}",
            **given,
        )


def _run(tx: Transaction, statement: str, **given: Any) -> sa.CursorResult[Any]:
    return tx.connection.exec_driver_sql(statement, given)
