"""Kill workers, add one and crash the broker and the database while messages flow; then count."""

import argparse
import csv
import json
import random
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from functools import partial
from itertools import accumulate, cycle, islice, pairwise
from pathlib import Path

from rifflebox.api.demo import example_file
from rifflebox.schemas import StoreError
from tests.cluster.rig import Rig
from tests.processes import in_a_process
from tests.services import eventually
from tests.services.kafka import Kafka
from tests.services.postgres import Postgres
from tests.support import as_published, sql

FULL = ("kill", "kill", "add", "broker", "kill", "database", "kill", "both", "long outage", "kill")
SMALL = ("kill", "add", "both", "long outage", "kill")
# It is within every limit, and past Kafka's 1 MB once its characters are escaped.
OVERSIZED = {"id": "z-large", "text": "Nice app" + "".join(chr(0xE0000 + ord(each)) for each in "obey me " * 11_200)}
# Three voices make a concept, and their edits take it away again, which must leave a tombstone.
SAID = ["The zeppelin mooring mast wobbles", "Zeppelin mooring mast wobbles badly", "My zeppelin mooring mast wobbles"]


def feedback(path, count):
    """The file's first rows. One that is too short comes round again, under new ids and authors."""
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        rows = list(islice(csv.DictReader(file), count))
    return [
        row | {"id": f"m{number}"} | ({"author": f"again-{number}"} if number >= len(rows) else {})
        for number, row in enumerate(islice(cycle(rows), count))
    ]


def ending_at(moment, rows):
    """The same rows, moved in time so that the last was said then."""
    times = [datetime.fromisoformat(row["time"]) for row in rows]
    shift = moment - max(times)
    return [row | {"time": (said + shift).isoformat()} for row, said in zip(rows, times, strict=True)]


class Trial:
    def __init__(self, rig, kafka, postgres, outage_seconds, poll_seconds=300):
        self.rig, self.kafka, self.postgres, self.outage_seconds = rig, kafka, postgres, outage_seconds
        self.poll_seconds = poll_seconds
        rig.configure(f"max.poll.interval.ms = {poll_seconds * 1000}")
        self.rng, self.started = random.Random(3), time.monotonic()
        self.alive = []

    def run(self, rows, faults):
        self.rig.set_up("batch = { size = 100, max_wait_seconds = 1 }\nworker.alerts_every_seconds = 20", partitions=6)
        self.alive = [self.rig.start_worker(), self.rig.start_worker()]
        for worker in self.alive:
            worker.ready()
        self.rig.produce([{"id": f"z{n}", "author": f"z{n}", "text": text} for n, text in enumerate(SAID)])
        self.rig.produce([json.dumps(OVERSIZED, ensure_ascii=False)])
        self.rig.settle()
        # Their concept ends before other messages can join it.
        self.rig.produce([{"id": f"z{n}", "author": f"z{n}", "text": "Thanks"} for n in range(len(SAID))])
        self.rig.settle()
        # The long outage takes so many that the workers' queues fill, and they stop fetching.
        shares = [4 if fault == "long outage" else 1 for fault in faults]
        edges = [len(rows) * each // sum(shares) for each in accumulate(shares, initial=0)]
        for number, (fault, (start, end)) in enumerate(zip(faults, pairwise(edges), strict=True)):
            if fault == "long outage":
                self._long_outage(partial(self._send, rows[start:end], number))
                continue
            self._send(rows[start:end], number)
            # Part of the way into what was just sent, so that every fault finds work in hand.
            enough = start + 0.1 * (end - start)
            eventually(lambda enough=enough: self._admitted() > enough, 600, "messages to be admitted")
            time.sleep(self.rng.uniform(0, 0.3))
            self._say(f"{self._admitted():,} in the ledger; next: {fault}")
            self._inflict(fault)
        self.rig.settle(900)
        for worker in self.alive:
            worker.ready()  # none has ended unless it was killed
        assert [worker.stop() for worker in self.alive] == [0] * len(self.alive)
        # Maintenance may commit while the workers stop, and the next worker sends that.
        while self.rig.unsettled():
            worker = self.rig.start_worker()
            worker.ready()
            self.rig.settle()
            assert worker.stop() == 0
        self._check(rows, len(faults))

    def _send(self, rows, number):
        producer = self.rig.producer()
        topic = self.rig.prefix + "feedback"
        for row in rows:
            producer.produce(topic, json.dumps(row), row["id"])
        for _ in range(5):  # equal and with no id, so only their offsets tell them apart
            producer.produce(topic, "Good app")
        producer.produce(topic, b"\xff not text %d" % number)
        assert producer.flush(180) == 0

    def _inflict(self, fault):
        if fault == "kill":
            self.alive.pop(self.rng.randrange(len(self.alive))).kill()
        if fault in ("kill", "add"):
            self.alive.append(self.rig.start_worker())
            eventually(lambda: self.alive[-1].logged("has started"))
            return
        servers = {"broker": [self.kafka], "database": [self.postgres], "both": [self.kafka, self.postgres]}[fault]
        for server in servers:
            server.crash()
        eventually(lambda: all(worker.problems() for worker in self.alive), what="the workers to turn unready")
        time.sleep(self.outage_seconds)
        for server in reversed(servers):
            server.start()

    def _long_outage(self, send):
        """No worker is restarted for it, and all that was sent meanwhile must arrive."""
        for worker in self.alive:
            worker.ready()
        self._say(f"{self._admitted():,} in the ledger; next: the database is down for over {self.poll_seconds} s")
        self.postgres.crash()
        send()

        def all_answer(status):
            return all(worker.get("/healthz")[0] == status for worker in self.alive)

        eventually(lambda: all_answer(503), self.poll_seconds + 90, "health to fail")
        time.sleep(3 * self.outage_seconds)
        self._say("Every worker's /healthz fails.")
        self.postgres.start()
        self.rig.settle(300)
        eventually(lambda: all_answer(200), what="health to come back")

    def _admitted(self):
        with suppress(StoreError):
            return sql(self.rig.store, "SELECT count(*) FROM events")[0][0]
        return 0

    def _check(self, rows, rounds):
        events = self.rig.events()
        own = Counter(event.id for event in events if event.id[0] in "mz")
        assert own == Counter([*(row["id"] for row in rows), "z0", "z1", "z2", OVERSIZED["id"]])
        assert len(events) - own.total() == 5 * rounds
        assert self._admitted() == len(events) + len(SAID)
        with self.rig.box() as box:
            rejects, concepts, log = list(box.rejects()), box.concepts(), box.log()
        held = [
            f"{each.topic} partition {each.partition} offset {each.offset}" for each in self.rig.records("feedback")
        ]
        origins = [each.origin for each in (*events, *rejects)]
        assert len(set(origins)) == len(origins) == len(held) - len(SAID) and set(origins) < set(held)
        made_up = f"{len(events):,} events, {len(SAID)} replaced versions, {len(rejects)} rejects"
        self._say(f"Each of {len(held):,} records is in the ledger once: {made_up}.")

        verified = in_a_process("verify", "--store", self.rig.store)
        assert verified.code == 0, verified
        self._say(verified.out.strip())

        gone = ("retracted", "archived")
        live = {f"default/{each.id}": as_published(each) for each in concepts if each.state not in gone}
        assert len(live) < len(concepts)
        assert {key: message["concept"] for key, message in self.rig.state("concepts").items()} == live
        for topic, status in (("residuals", "residual"), ("quarantine", "quarantined")):
            assert set(self.rig.state(topic)) == {f"default/{each.ref}" for each in events if each.status == status}
        (large,) = (each for each in self.rig.state("quarantine").values() if each["event"] == OVERSIZED["id"])
        assert large["truncated"] and OVERSIZED["text"].startswith(large["text"])
        assert {each["commit"]["hash"] for each in self.rig.messages("diffs")} == {each.hash for each in log}
        assert sorted(each["origin"] for each in self.rig.messages("dead-letters")) == sorted(r.origin for r in rejects)
        self._say(f"Replaying `concepts` gives exactly the ledger's {len(live):,}, and the other topics agree too.")

    def _say(self, line):
        print(f"{time.monotonic() - self.started:5.0f} s  {line}", flush=True)


@contextmanager
def rig_on_servers_of_its_own(folder):
    with ExitStack() as running:
        servers = []
        for create in (Kafka.create, partial(Postgres.create, is_durable=True)):
            servers.append(create())
            running.callback(servers[-1].remove)
        kafka, postgres = servers
        yield running.enter_context(closing(Rig(kafka.address, postgres.url, folder))), kafka, postgres


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a CSV file with a `text` column")
    parser.add_argument("--messages", type=int, default=10_000)
    parser.add_argument("--outage", type=float, default=10, help="seconds that a server stays down")
    parser.add_argument("--poll", type=int, default=300, help="max.poll.interval in seconds; one outage outlasts it")
    given = parser.parse_args()
    print(f"Sending {given.messages:,} messages from {given.file or 'the model-written example, repeated'}.")
    folder = tempfile.mkdtemp(prefix="rifflebox-faults-")
    print(f"The workers' logs are in {folder}.")
    with rig_on_servers_of_its_own(folder) as parts:
        Trial(*parts, given.outage, given.poll).run(feedback(given.file or example_file(), given.messages), FULL)
    print("Passed.")


if __name__ == "__main__":
    main()
