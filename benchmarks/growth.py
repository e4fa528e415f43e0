"""Time and memory as a store grows.

The messages are made up. Each topic is three words from the model's vocabulary, said in one of a few frames; topics
appear evenly through the stream, and a third of the messages are bare praise. It runs what `rifflebox run` does.
"""

import argparse
import csv
import random
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.measuring import MemoryWatch, store_bytes
from rifflebox import Progress, Rifflebox
from rifflebox.memory import collect_seldom
from rifflebox.schemas.vocabulary import ENDED
from rifflebox.text.models import DEFAULT_MODEL, load_model
from rifflebox.text.words import term

FRAMES = (
    "The {} {} {} is not there",
    "I have a problem with the {} {} {} since this morning",
    "Why is the {} {} {} like this?",
    "It does not have the {} {} {} that I need. I have been using this app for {n} months",
    "My {} {} {} is wrong again",
    "Can you do something about the {} {} {}, it has been {n} days",
)
PRAISE = ("Good app", "Very nice", "Love it", "Excellent, thank you", "The best")
_REPORTS, _BATCH = 10, 200
_IN_360_DAYS = 400_000


def write_messages(path: Path, count: int, topics: int, after: int) -> None:
    rng, start = random.Random(1 + after), datetime(2025, 1, 1, tzinfo=UTC)
    known = load_model(DEFAULT_MODEL).vocabulary()
    words = sorted(word for word in known if word.isascii() and word.isalpha() and len(word) > 5 and term(word))
    named = [rng.sample(words, 3) for _ in range(topics)]
    with path.open("w", newline="", encoding="utf-8") as file:
        out = csv.writer(file)
        out.writerow(("id", "time", "author", "rating", "version", "text"))
        for at in range(count):
            so_far = at * topics // count + 1
            topic = named[max(0, so_far - 1 - rng.randrange(20)) if rng.random() < 0.4 else rng.randrange(so_far)]
            text = rng.choice(FRAMES).format(*topic, n=rng.randint(2, 30))
            said, is_praise = start + timedelta(days=360 * (after + at) / _IN_360_DAYS), rng.random() < 1 / 3
            author = f"author-{after + rng.randrange(count)}"
            row = (after + at, said.isoformat(), author, 5 if is_praise else rng.randint(1, 3))
            out.writerow((*row, f"{said.month}.0", rng.choice(PRAISE) if is_praise else text))


class _Report(Progress):
    def __init__(self, count: int, memory: MemoryWatch) -> None:
        self._every, self._memory, self._done, self._last = count // _REPORTS, memory, 0, (0, 0.0)

    def started(self, name: str, rows: int) -> None:
        self._last = 0, time.perf_counter()

    def advanced(self, rows: int) -> None:
        self._done += rows
        if self._done - self._last[0] >= self._every:
            a_batch = (time.perf_counter() - self._last[1]) / (self._done - self._last[0]) * _BATCH
            print(f"{self._done:>9,} messages  {a_batch:5.2f} s a batch  {self._memory.peak >> 20:>5,} MiB", flush=True)
            self._last = self._done, time.perf_counter()


def grow(store: Path, file: Path, count: int) -> None:
    collect_seldom()
    with MemoryWatch() as memory, Rifflebox(store) as box:
        started = time.perf_counter()
        box.run(file, progress=_Report(count, memory))
        ran = time.perf_counter()
        box.digest()
        print(f"run {ran - started:.0f} s, digest {time.perf_counter() - ran:.0f} s, peak {memory.peak >> 20:,} MiB")
        started = time.perf_counter()
        box.digest(last="7d")
        print(f"digest of the last week {time.perf_counter() - started:.1f} s")
        live = sum(each.state not in ENDED for each in box.concepts())
        print(f"{live:,} concepts, {store_bytes(store) >> 20:,} MiB stored")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=400_000)
    parser.add_argument("--topics", type=int, default=18_000)
    parser.add_argument("--store", type=Path, help="keep the store in this folder")
    parser.add_argument("--after", type=int, default=0, help="go on with a store that holds this many messages")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_messages(file := Path(folder, "messages.csv"), given.messages, given.topics, given.after)
        grow(given.store or Path(folder, "store"), file, given.messages)


if __name__ == "__main__":
    main()
