"""Python's garbage collector, in the processes that are ours alone."""

import gc


def collect_seldom() -> None:
    """A run makes millions of tuples and few cycles. By default the collector walks them all again and again."""
    gc.set_threshold(100_000, 20, 20)
