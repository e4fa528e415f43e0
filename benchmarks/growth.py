"""Processor time and memory on top of a large store, which is made of copies of a real run's (see `copies`).

It builds a week's digest and asks a question. Then it admits messages, and does the jobs that follow.
"""

import argparse
import resource
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from benchmarks.copies import multiply
from benchmarks.measuring import store_bytes
from rifflebox import Rifflebox
from rifflebox.consolidation.schedule import Pace
from rifflebox.ledger import inbox, versions
from rifflebox.ledger.engines import LEDGER_FILE
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import selection
from rifflebox.memory import collect_seldom
from rifflebox.streams.health import Health
from rifflebox.streams.jobs import Jobs
from rifflebox.streams.jobs.context import Context, stored_policies

SCOPE = "default"
# Enough for maintenance to take a full sample.
_NEW = 1_000


def report(name: str, seconds: float) -> None:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"{name:<44}{seconds:7.2f} s {peak:>6,} MiB at most so far", flush=True)


@contextmanager
def timed(name: str) -> Iterator[None]:
    started = time.process_time()
    yield
    report(name, time.process_time() - started)


def more_messages(ledger: Ledger, daily: int) -> list[dict[str, object]]:
    """The real run's latest, said again by others after the store's last."""
    with ledger.read(SCOPE) as tx:
        size, last = inbox.taken(tx), selection.now(tx)
        return [
            {"id": f"more-{size + at}", "text": each.text, "time": (last + timedelta(days=at / daily)).isoformat()}
            for at, each in enumerate(versions.after(tx, size - _NEW, _NEW), 1)
        ]


def do_jobs(ledger: Ledger) -> None:
    context = Context(ledger, stored_policies(ledger), lambda: datetime.now(UTC), pace=Pace.FLUSH, is_hosted=False)
    for job in Jobs(context, Health()).listed():
        spent, started, has_worked = defaultdict(list), time.process_time(), True
        while has_worked and job.name in ("consolidate", "detect"):
            has_worked = False
            for name, step in job.due().items():
                has_worked |= step()
                spent[name].append(time.process_time() - started)
                started = time.process_time()
        job.close()
        for name, seconds in spent.items():
            if (job.name, name) == ("consolidate", SCOPE):
                report(f"a batch, the median of {len(seconds)}", median(seconds))
            else:
                report(job.name + name.removeprefix(SCOPE), sum(seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", type=Path, help="the store of one run, which is only read")
    parser.add_argument("store", type=Path, help="the large store, which is made if it does not exist")
    parser.add_argument("--copies", type=int, default=24)
    parser.add_argument("--daily", type=int, default=2_740, help="messages a day in the copies")
    parser.add_argument("--last", nargs="*", default=["7d"], help="the ranges of the digests")
    parser.add_argument("--question", default="Why does the app crash when I upload a photo?")
    given = parser.parse_args()
    collect_seldom()
    if not given.store.exists():
        given.store.mkdir(parents=True)
        shutil.copy(given.real / LEDGER_FILE, given.store)
        with timed("making the store; run this again to measure"), closing(Ledger(given.store, create=False)) as ledger:
            multiply(ledger, SCOPE, given.copies, given.daily)
        return
    with Rifflebox(given.store) as box, closing(Ledger(given.store, create=False)) as ledger:
        for last in given.last:
            with timed(f"the digest of {last}"):
                digest = box.digest(last=last)
            print(f"  {digest.messages:,} messages, against {digest.baseline.messages if digest.baseline else 0:,}")
        with timed("a first question, with its index and model"):
            box.ask(given.question)
        with timed(f"admitting {_NEW:,}"):
            box.admit(more_messages(ledger, given.daily))
        do_jobs(ledger)
        with timed("the question again, with its index behind"):
            box.ask(given.question)
        with timed("and once more"):
            box.ask(given.question)
        print(f"{box.count():,} messages, {store_bytes(given.store) >> 20:,} MiB")


if __name__ == "__main__":
    main()
