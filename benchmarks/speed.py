"""A run's time, memory and bytes: python -m benchmarks.speed FILE [--stages]

It runs the file as `rifflebox run` does. With --stages it uses no process pool, so that each stage can be timed.
"""

import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from functools import wraps
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.measuring import MemoryWatch, store_bytes
from rifflebox import Rifflebox
from rifflebox.consolidation.batch.consolidator import Consolidator
from rifflebox.consolidation.maintenance.maintainer import Maintainer
from rifflebox.detectors.injection.screen import Screen
from rifflebox.memory import collect_seldom
from rifflebox.streams.admit import admitter, pool, prepare
from rifflebox.streams.jobs import detection
from rifflebox.text.reader import LearnedReader

STAGES = {
    "redact": (prepare, "stored_parts"),
    "screen": (Screen, "each"),
    "split, embed and read": (LearnedReader, "read"),
    "store": (admitter.inbox, "add_events"),
    "consolidate": (Consolidator, "commit_batch"),
    "maintain": (Maintainer, "run_if_due"),
    "detect": (detection, "look"),
    "digest": (Rifflebox, "digest"),
}


def run(file: str) -> tuple[int, float, int]:
    """Messages, seconds and bytes."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        with Rifflebox(folder) as box:
            box.run(file)
            messages = box.digest().messages
        return messages, time.perf_counter() - started, store_bytes(Path(folder))


def timed(function: Any, stage: str, seconds: Counter[str]) -> Any:
    @wraps(function)
    def timing(*args: Any, **kwargs: Any) -> Any:
        started = time.perf_counter()
        try:
            return function(*args, **kwargs)
        finally:
            seconds[stage] += time.perf_counter() - started  # type: ignore[assignment]

    return timing


def main(file: str, *options: str) -> None:
    collect_seldom()
    if "--stages" not in options:
        with MemoryWatch() as memory:
            messages, seconds, size = run(file)
        print(
            f"{messages:,} messages, {seconds:.0f} s, {memory.peak >> 20:,} MiB, {size // messages:,} bytes a message"
        )
        return
    spent = Counter[str]()
    with ExitStack() as patches:
        patches.enter_context(patch.object(pool, "processes_for", lambda _: 0))
        for stage, (owner, name) in STAGES.items():
            patches.enter_context(patch.object(owner, name, timed(getattr(owner, name), stage, spent)))
        messages, seconds, _ = run(file)
    for stage, own in [*spent.items(), ("all else", seconds - sum(spent.values())), ("all", seconds)]:
        print(f"{stage:16}{own:6.1f} s {messages / own:>9,.0f} messages a second")


if __name__ == "__main__":
    main(*sys.argv[1:])
