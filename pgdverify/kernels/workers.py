"""Runs kernel calls so that Ctrl-C stops them, on several threads where that pays."""

import os
from collections.abc import Callable, Sequence

import numpy as np

from pgdverify.arguments import Floats

type Call = Callable[[Floats], object]
"""Takes the stop flag, an array of one double that the kernels watch."""

# In units of Network.operations, which take about a nanosecond each at worst.
BRIEF = 50_000_000
WORTH_THREADS = 3_000_000


def available_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def perform(
    calls: Sequence[Call], operations: int, threads: int = 1, done: Callable[[], object] = lambda: None
) -> None:
    """Make every call, each of about `operations`. `done` is called after each.

    Python handles a signal only between calls, so long calls go to other threads while this one waits.
    """
    stop = np.zeros(1)
    together = threads > 1 and len(calls) > 1 and len(calls) * operations >= WORTH_THREADS
    if operations <= BRIEF and not together:
        for call in calls:
            call(stop)
            done()
        return

    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    try:
        for _ in pool.map(lambda call: call(stop), calls):
            done()
    finally:
        stop[0] = 1
        pool.shutdown(cancel_futures=True)
