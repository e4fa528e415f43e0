"""What the benchmarks share. Memory is read from /proc, so this is for Linux."""

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import Self


class MemoryWatch:
    """The peak of this process's and its children's resident memory together, sampled ten times a second."""

    def __init__(self) -> None:
        self.peak, self._stop = 0, threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()

    def _watch(self) -> None:
        while not self._stop.wait(0.1):
            with suppress(OSError):  # one has just ended
                children = [
                    id for each in Path("/proc/self/task").glob("*/children") for id in each.read_text().split()
                ]
                pages = sum(int(Path(f"/proc/{id}/statm").read_text().split()[1]) for id in ("self", *children))
                self.peak = max(self.peak, pages * os.sysconf("SC_PAGE_SIZE"))


def store_bytes(folder: Path) -> int:
    """The ledger without its journal. The index can be rebuilt, so it is left out."""
    return (folder / "ledger.sqlite3").stat().st_size
