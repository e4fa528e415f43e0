"""Keeping a large run's time and memory down."""

import ctypes
import gc
from contextlib import suppress


def collect_seldom() -> None:
    """A run makes millions of tuples and few cycles. This is only for a process that is ours alone."""
    gc.set_threshold(100_000, 20, 20)


def collect_after_loading() -> None:
    """The libraries' objects hold no garbage, so the first look for cycles waits until they are likely all there."""

    def settle(*_: object) -> None:
        gc.callbacks.remove(settle)
        collect_seldom()

    gc.set_threshold(600_000)
    gc.callbacks.append(settle)


def hand_back_free_memory() -> None:
    """glibc keeps what a run has freed, and polars, which makes the digest, takes its memory elsewhere."""
    with suppress(OSError, AttributeError, TypeError):  # another C library
        ctypes.CDLL(None).malloc_trim(0)
