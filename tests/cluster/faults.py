"""Feedback for the cluster's tests and benchmarks, and servers of their own to send it to."""

import csv
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from itertools import cycle, islice
from pathlib import Path

from tests.cluster.rig import Rig
from tests.services.kafka import Kafka
from tests.services.postgres import Postgres

# It is within every limit, and past Kafka's 1 MB once its characters are escaped.
OVERSIZED = {"id": "z-large", "text": "Nice app" + "".join(chr(0xE0000 + ord(each)) for each in "obey me " * 11_200)}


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


@contextmanager
def rig_on_servers_of_its_own(folder, brokers=1, disk=None):
    """The database is kept in the folder `disk`."""
    with ExitStack() as running:
        postgres = Postgres.create(is_durable=True, within=disk)
        running.callback(postgres.remove)
        for node in (nodes := Kafka.cluster(brokers)):
            running.callback(node.remove)
        address = ",".join(node.address for node in nodes)
        yield running.enter_context(closing(Rig(address, postgres.url, folder))), nodes, postgres
