"""Reads of the present do not go through a scope's history. Work is counted in SQLite's steps."""

from contextlib import closing

from benchmarks.copies import multiply
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import details, evidence, reads, search, selection
from rifflebox.schemas.selection import Selection
from tests.support import BILLING, DARK_MODE, LOGIN, feed, messages

READS = {
    "a diff": lambda tx: details.diff(tx, 2),
    "key phrases": lambda tx: reads.phrases(tx, "key-phrase"),
    "an id": lambda tx: search.standing(tx, ["absent"]),
    "a word": lambda tx: selection.count(tx, Selection(words="absent")),
    "past concepts": lambda tx: evidence.ever_held(tx, [1]),
}


def steps_of(ledger, read):
    steps = []
    with ledger.read("default") as tx:
        tx.connection.connection.set_progress_handler(lambda: steps.append(1), 1)
        read(tx)
        tx.connection.connection.set_progress_handler(None, 1)
    return len(steps)


def test_reads_cost_about_the_same_in_a_store_of_twenty_times_the_history(box, store):
    feed(box, messages([*LOGIN, *BILLING, *DARK_MODE], count=100, time="2026-03-01"))
    with closing(Ledger(store, create=False)) as ledger:
        before = {name: steps_of(ledger, read) for name, read in READS.items()}
        multiply(ledger, "default", 19, daily=100)
        assert [name for name, read in READS.items() if steps_of(ledger, read) > 1.5 * before[name]] == []
    assert box.count() == 2_000 and not box.verify().problems
