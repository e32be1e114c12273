"""What the passes along a run's path share: its blocks, and the calls of the lemmas' kernel."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from pgdverify import kernels, progress
from pgdverify.arguments import Floats, require_memory
from pgdverify.kernels.analysis import COST
from pgdverify.kernels.network import Network
from pgdverify.kernels.workers import BRIEF, available_threads, perform
from pgdverify.training.run import Run


def in_lanes(network: Network, count: int, call: Callable[[slice, Floats], None], passes: int) -> None:
    lanes, threads = kernels.lemmas.LANES, available_threads()
    cost = COST * passes * network.operations
    rows = lanes * max(1, min(BRIEF // cost, -(-count // (lanes * threads))))
    calls = [partial(call, slice(first, first + rows)) for first in range(0, count, rows)]
    # A call keeps three copies of the weights, each with three parts in every lane.
    numbers = 9 * lanes * network.size * min(threads, len(calls))
    require_memory(f"the lemmas for {network.size} weights", numbers, "leave the lemmas out")
    perform(calls, cost * rows // lanes, threads)


def finite_blocks(run: Run, count: int) -> Iterator[tuple[slice, Floats]]:
    """The first `count` steps in pieces, each with the weights at both ends of its steps."""
    with progress.task("measuring the lemmas", count) as report:
        for first, block in run.blocks():
            if first >= count:
                return
            block = np.ascontiguousarray(block[: count + 1 - first])
            yield slice(first, first + len(block) - 1), block
            report(len(block) - 1)


def without_overflows(rows: Floats) -> Floats:
    rows[:, ~np.isfinite(rows).all(axis=0)] = math.nan
    return rows
