"""How pgdverify's own time changes with the threads, and with the size of the job."""

import time
import tracemalloc
from collections.abc import Iterator, Mapping
from dataclasses import replace

from benchmarks.timing import milliseconds, print_table, race
from benchmarks.workloads import Workload

ONLINE = Workload("random", 32, runs=1, entries=20, eta=0.01, spread=0.1, samples=1000, width=16)
RECURRENT = Workload("random", 0, runs=1, entries=50, eta=1e-5, spread=0.5, samples=20_000, width=8)
MANY = Workload("random", 3, runs=256, entries=100, eta=0.1, spread=1, samples=16, width=4)


def two_threads(workloads: Mapping[str, Workload], seconds: float) -> None:
    def rows() -> Iterator[list[str]]:
        for name, workload in workloads.items():
            if workload.runs > 1:
                calls = {str(threads): workload.ours(threads).train for threads in (1, 2)}
                one, two = race(calls, seconds, time.perf_counter).values()
                yield [name, milliseconds(one), milliseconds(two), f"{one / two:.2f}×"]

    print_table(("", "one thread", "two threads", "ratio"), rows())


def growth(seconds: float) -> None:
    def rows() -> Iterator[list[str]]:
        for workload in (ONLINE, RECURRENT, MANY):
            cells = []
            for size in ("entries", "samples", "width"):
                larger = replace(workload, **{size: 10 * getattr(workload, size)})
                small, large = race(
                    {"": workload.ours().train, size: larger.ours().train}, seconds / 3
                ).values()
                cells.append(f"{large / small:.1f}×, {_peak_memory(larger) / _peak_memory(workload):.1f}×")
            yield [workload.describe(), *cells]

    print_table(("time, memory at ten times the", "steps", "samples", "weights"), rows())


def _peak_memory(workload: Workload) -> int:
    train = workload.ours().train
    tracemalloc.start()
    train()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak
