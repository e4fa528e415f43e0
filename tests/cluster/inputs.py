"""Feedback for the cluster's tests and benchmarks."""

import csv
from datetime import datetime
from itertools import cycle, islice
from pathlib import Path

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
