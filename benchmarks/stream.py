"""Throughput of workers on Kafka and PostgreSQL, and the delay from sending to each kind of output."""

import argparse
import json
import os
import statistics
import tempfile
import time
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from rifflebox.api.demo import example_file
from rifflebox.clock import now
from rifflebox.consolidation.maintenance.maintainer import is_unfinished
from rifflebox.consolidation.schedule import Pace, cause_of_maintenance
from rifflebox.ledger import cursors, inbox
from rifflebox.ledger.copy import copy_store
from rifflebox.ledger.cursors import Log
from rifflebox.ledger.ledger import Ledger
from rifflebox.schemas import Policy
from rifflebox.schemas.topics import Topic
from tests.cluster.inputs import ending_at, feedback
from tests.cluster.rig import Rig, Worker, rig_on_servers_of_its_own
from tests.services import eventually
from tests.support import sql

# Model-written, and unlike anything in real feedback.
INCIDENT = [
    "The parcel locker will not open with my pickup code",
    "My pickup code does not open the parcel locker",
    "Parcel locker rejects the pickup code and stays shut",
    "Cannot open the parcel locker, the pickup code fails",
]


def embed_on_one_thread() -> None:
    """So that the thread that holds the lock does all the work under it, and its processor time is the whole."""
    os.cpu_count = lambda: 1


def processor_seconds(workers: list[Worker]) -> float:
    stats = (Path(f"/proc/{each.process.pid}/stat").read_text().rpartition(")")[2].split() for each in workers)
    return sum(int(each[11]) + int(each[12]) for each in stats) / os.sysconf("SC_CLK_TCK")


def has_reached(ledger: Ledger, count: int) -> bool:
    with ledger.read("default") as tx:
        is_behind = inbox.taken(tx) < count or is_unfinished(tx)
        return not is_behind and not cause_of_maintenance(tx, Policy(), Pace.COUNTS, now())


def backfill(rig: Rig, workers: list[Worker], rows: list[dict[str, str]], held: int) -> None:
    """Up to the last full batch, and the maintenance that is due there."""
    done = len(rows) - (held + len(rows)) % Policy().batch.size
    used = 0.0
    while (idle := processor_seconds(workers)) - used > 0.2 * len(workers):  # until their start's work is over
        used = idle
        time.sleep(1)
    started, used = time.monotonic(), idle
    producer = rig.producer()
    for row in rows:
        producer.produce(f"{rig.prefix}feedback", json.dumps(row), row["id"])
        producer.poll(0)
    producer.flush()
    with closing(Ledger(rig.store, create=False)) as ledger:
        while not has_reached(ledger, held + done):
            time.sleep(0.5)
    seconds, used = time.monotonic() - started, processor_seconds(workers) - used
    locked = sum(each.metric("locked_cpu_seconds_total") for each in workers)
    kept = sum(each.metric(f"{step}_seconds_sum") for each in workers for step in ("batch", "maintenance"))
    print(f"Backfill: {done:,} messages admitted and consolidated in {seconds:.0f} s, {done / seconds:.0f} a second.")
    print(f"  the workers' processor time: {1000 * used / done:.2f} ms a message")
    print(f"  of that, under the scope's lock: {1000 * locked / done:.2f} ms, or {locked / used:.0%}")
    print(f"  the lock was held, by the clock: {1000 * kept / done:.2f} ms a message")
    for step in ("admit", "batch", "maintenance", "digest"):
        spent, count = (sum(each.metric(f"{step}_seconds_{part}") for each in workers) for part in ("sum", "count"))
        print(f"  {step}: {spent:.0f} s in {count:.0f} steps")
    batches = sorted((line["time"], line["seconds"]) for each in workers for line in each.logged("batch was committed"))
    print(f"  the last 20 batches: median {statistics.median(seconds for _, seconds in batches[-20:]):.2f} s")


def storage(rig: Rig, sent: int, held: int) -> None:
    rig.settle(600)
    sql(rig.store, "ANALYZE")
    sizes = dict(sql(rig.store, "SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables"))
    print(f"  ledger: {sum(sizes.values()) / (held + sent):,.0f} bytes a message")
    for topic in ("feedback", "concepts", "diffs", "residuals"):
        size = sum(len(each.value or b"") + len(each.key or b"") for each in rig.records(topic))
        print(f"  {topic}: {size / sent:,.0f} bytes a message, uncompressed")


def live(rig: Rig, rows: list[dict[str, str]], rate: int, said: datetime) -> None:
    """An incident begins half way, as one message in ten."""
    producer, sent, started = rig.producer(), {}, time.time()
    for number, row in enumerate(rows):
        time.sleep(max(0, started + number / rate - time.time()))
        row = row | {"time": said.isoformat()}
        if number >= len(rows) // 2 and number % 10 == 0:
            row |= {"id": f"incident{number}", "text": INCIDENT[number // 10 % len(INCIDENT)], "rating": "1"}
        sent[row["id"]] = time.time()
        producer.produce(f"{rig.prefix}feedback", json.dumps(row), row["id"])
        producer.poll(0)
    producer.flush()
    rig.settle(600)
    relayed = {json.loads(each.value)["commit"]["id"]: each.timestamp / 1000 for each in rig.records("diffs")}
    first_placed = dict(sql(rig.store, "SELECT event_id, min(opened) FROM statuses GROUP BY event_id"))
    delays = [relayed[f"k{first_placed[int(e.ref[1:])]}"] - sent[e.id] for e in rig.events() if e.id in sent]
    cuts = statistics.quantiles(delays, n=100)
    print(f"Live, {rate} a second: send to diff, median {cuts[49]:.1f} s, 95th centile {cuts[94]:.1f} s.")

    def alerts() -> list[Any]:
        return [
            each for each in rig.records("insights") if b'"alert","commit"' in each.value and b"locker" in each.value
        ]

    reports = sorted(at for own_id, at in sent.items() if own_id.startswith("incident"))
    print(
        f"  tenth report of an incident to its alert: {eventually(alerts, 300)[0].timestamp / 1000 - reports[9]:.0f} s"
    )


def start_from(store: str, rig: Rig) -> tuple[int, datetime]:
    """Returns how many messages it holds, and the time of the last."""
    with closing(Ledger(store, create=False)) as source, closing(Ledger(rig.store, create=True)) as target:
        copy_store(source, target)
        with target.write("default") as tx:  # or the workers would first relay its whole past
            for topic in Topic:
                log = {"insights": Log.INSIGHTS, "dead-letters": Log.REJECTS}.get(topic, Log.COMMITS)
                cursors.create(tx, f"{cursors.OF_A_TOPIC}{rig.prefix}{topic}", now(), cursors.end_of(tx, log))
    held, last = sql(rig.store, "SELECT count(*), max(said) FROM events")[0]
    return held, last


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a CSV file with `text` and `time` columns")
    parser.add_argument("--messages", type=int, default=30_000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--rate", type=int, default=39, help="messages a second in the live part")
    parser.add_argument(
        "--seconds", type=int, default=120, help="the length of the live part; 0 ends after the backfill"
    )
    parser.add_argument("--store", help="a store to start from a copy of, which holds the file's first rows")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, rig_on_servers_of_its_own(folder) as (rig, _, _):
        rig.config_file.write_text("")
        rig.set_up("", partitions=6)
        held, last = start_from(given.store, rig) if given.store else (0, None)
        rows = feedback(given.file or example_file(), held + given.messages + given.rate * given.seconds)[held:]
        times = sorted(datetime.fromisoformat(row["time"]) for row in rows[: given.messages])
        end = last + (times[-1] - times[0]) if last else now() - timedelta(days=1)
        workers = [rig.start_worker(first=embed_on_one_thread) for _ in range(given.workers)]
        for worker in workers:
            worker.ready()
        backfill(rig, workers, ending_at(end, rows[: given.messages]), held)
        if not given.seconds:
            return
        storage(rig, given.messages, held)
        live(rig, rows[given.messages :], given.rate, now())
        looks = [line["seconds"] for each in workers for line in each.logged("insight was recorded")]
        print(f"The longest look for alerts that found something: {max(looks):.1f} s.")
        for worker in workers:
            status = Path(f"/proc/{worker.process.pid}/status").read_text()
            print(f"A worker's peak memory: {int(status.partition('VmHWM:')[2].split()[0]) / 1024:,.0f} MiB.")


if __name__ == "__main__":
    main()
