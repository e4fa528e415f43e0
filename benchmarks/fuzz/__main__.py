"""Mutates valid input for the parsers, and prints each distinct fault with an input that reproduces it.

A fault is an exception other than a RiffleboxError, a hang, or a broken invariant. A case depends only on
its seed, its target and its number. The one in hand is kept in the folder, in case it ends the process.
"""

import argparse
import ast
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import polars as pl

from benchmarks.fuzz.cases import any_file, date_or_rating, marked_lines, saying
from benchmarks.fuzz.checks import (
    BrokenInvariantError,
    check_decoding,
    check_file,
    check_lines,
    check_spans,
    check_time,
)
from rifflebox.schemas import RiffleboxError

HANG_SECONDS = 2  # of CPU time, on input of at most a few hundred kB


class Hang(BaseException):
    """No Exception, so that no parser's handler takes it."""


# Each with its share of the time.
TARGETS = {
    "files": (any_file, check_file, 0.6),
    "lines": (marked_lines, check_lines, 0.1),
    "times": (date_or_rating, check_time, 0.1),
    "decoding": (saying, check_decoding, 0.1),
    "spans": (saying, check_spans, 0.1),
}


def fault_of(check: Callable[[Any, Path], None], case: object, folder: Path) -> tuple[str, str] | None:
    """What went wrong and where, which tells faults apart, and the error's own words."""
    signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
    try:
        check(case, folder)
    except RiffleboxError:
        pass
    except BrokenInvariantError as error:
        return f"broken: {error}", ""
    except (Exception, Hang, pl.exceptions.PanicException) as error:  # noqa: BLE001
        frames = traceback.extract_tb(error.__traceback__)
        last = next((each for each in reversed(frames) if "rifflebox" in Path(each.filename).parts), frames[-1])
        return f"{type(error).__name__} in {Path(last.filename).name}:{last.lineno}", ascii(str(error))[:200]
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return None


def fuzz(target: str, seed: int, seconds: float, folder: Path) -> int:
    make, check, _ = TARGETS[target]
    counts, shortest, number, end = Counter(), {}, 0, time.monotonic() + seconds
    while time.monotonic() < end:
        case = make(Random(f"{seed} {target} {(number := number + 1)}"))
        (folder / "in-hand.case").write_text(written := ascii((target, case)))
        if fault := fault_of(check, case, folder):
            counts[fault[0]] += 1
            shortest[fault[0]] = min(shortest.get(fault[0], (written, fault[1])), (written, fault[1]), key=_size)
    print(f"{target}: {number:,} cases, {len(counts)} distinct faults", flush=True)
    for at, (fault, (written, cause)) in enumerate(shortest.items(), 1):
        (path := folder / f"{target}-{at}.case").write_text(written)
        print(f"  {fault}, {counts[fault]} times. {cause}\n    {written[:300]}\n    --replay {path}", flush=True)
    return len(counts)


def _size(found: tuple[str, str]) -> int:
    return len(found[0])


def _hang(*_: object) -> None:
    raise Hang


def main() -> int | None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=TARGETS)
    parser.add_argument("--replay", type=Path, help="run one saved case, with its traceback")
    given, folder = parser.parse_args(), Path(tempfile.mkdtemp(prefix="fuzz-"))
    if given.replay:
        target, case = ast.literal_eval(given.replay.read_text())
        return TARGETS[target][1](case, folder)
    print(f"Cases are kept in {folder}", flush=True)
    signal.signal(signal.SIGPROF, _hang)
    shares = {given.only: 1} if given.only else {name: share for name, (_, _, share) in TARGETS.items()}
    return int(sum(fuzz(name, given.seed, given.seconds * share, folder) for name, share in shares.items()) > 0)


if __name__ == "__main__":
    sys.exit(main())
