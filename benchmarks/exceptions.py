"""The digest beside a plain summary by volume: python -m benchmarks.exceptions DATA

DATA holds incidents/cases.json, a CSV file for each case, and needles.csv with a `planted` column.
"""

import csv
import json
import random
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

from rifflebox import Rifflebox

FIRST_ITEMS, FIRST_OUTLIERS, EARLY, CALM_WINDOWS = 5, 20, 10, 4
Row = dict[str, str]


def load(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def said(row: Row) -> datetime:
    return datetime.fromisoformat(row["time"])


@contextmanager
def new_box() -> Iterator[Rifflebox]:
    with tempfile.TemporaryDirectory() as folder, Rifflebox(folder) as box:
        yield box


def take_in(box: Rifflebox, rows: list[Row]) -> None:
    if rows:
        box.admit([{key: value for key, value in row.items() if key != "planted"} for row in rows])
        box.consolidate(flush=True)


def largest_concepts(box: Rifflebox, since: datetime, until: datetime) -> list[set[str]]:
    members = defaultdict(set)
    for event in box.events():
        if event.concepts and event.time and since <= event.time < until:
            members[event.concepts[0]].add(event.id)
    return sorted(members.values(), key=len, reverse=True)[:FIRST_ITEMS]


def alerts(box: Rifflebox, since: datetime, until: datetime) -> list[set[str]]:
    return [set(item.events) for item in box.digest(since, until).exceptions[:FIRST_ITEMS] if item.alert]


def shows(items: list[set[str]], reports: set[str]) -> bool:
    """An item is at least half reports, and holds a quarter of them, or 20."""
    enough = min(20, max(3, len(reports) / 4))
    return any(len(item & reports) >= max(enough, len(item) / 2) for item in items)


def replay(data: Path, case: Row) -> None:
    rows = load(data / "incidents" / f"{case['name']}.csv")
    start, end = datetime.fromisoformat(case["start"]), datetime.fromisoformat(case["end"])
    length, wording = end - start, re.compile(case["pattern"], re.IGNORECASE | re.DOTALL)
    reports = [row for row in rows if said(row) >= start and wording.search(row["text"])]
    tenth = said(reports[EARLY - 1]) + timedelta(seconds=1)
    with new_box() as box:
        for stage, arriving, since, until in (
            ("by the tenth report", [row for row in rows if said(row) < tenth], tenth - length, tenth),
            ("at its end", [row for row in rows if said(row) >= tenth], start, end),
        ):
            take_in(box, arriving)
            known = {row["id"] for row in reports if said(row) < until}
            found = [shows(method(box, since, until), known) for method in (alerts, largest_concepts)]
            print(f"{case['name']}, {stage}: digest {found[0]}, volume {found[1]}", flush=True)
    earlier = [row for row in rows if said(row) < start]
    if said(earlier[0]) < start - 2 * CALM_WINDOWS * length:
        times = [row["time"] for row in earlier]
        random.Random(0).shuffle(times)
        with new_box() as box:
            take_in(box, sorted((row | {"time": time} for row, time in zip(earlier, times, strict=True)), key=said))
            ends = [start - back * length for back in range(CALM_WINDOWS)]
            print(f"{case['name']}, shuffled: {[len(alerts(box, at - length, at)) for at in ends]} alerts", flush=True)


def one_offs(data: Path) -> None:
    rows = load(data / "needles.csv")
    planted = {row["id"] for row in rows if row["planted"]}
    with new_box() as box:
        take_in(box, rows)
        digest = box.digest(said(rows[len(rows) * 2 // 3]))
    outliers = [item.events[0] for item in digest.exceptions if item.kind == "outlier"]
    typical = [
        quote.event for concept in sorted(digest.concepts, key=lambda each: -each.messages) for quote in concept.quotes
    ]
    found = [len(planted.intersection(shown[:FIRST_OUTLIERS])) for shown in (outliers, typical)]
    print(f"One-offs among {FIRST_OUTLIERS} messages, of {len(planted)}: digest {found[0]}, volume {found[1]}")


def main() -> None:
    data = Path(sys.argv[1])
    for case in json.loads((data / "incidents" / "cases.json").read_text(encoding="utf-8")):
        replay(data, case)
    one_offs(data)


if __name__ == "__main__":
    main()
