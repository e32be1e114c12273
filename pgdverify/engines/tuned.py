"""Advancing runs block by block, which keeps memory small and lets progress show."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from pgdverify import kernels, progress
from pgdverify.arguments import Floats
from pgdverify.kernels import jobs
from pgdverify.kernels.jobs import History, Job, advance_batch, advance_online
from pgdverify.kernels.network import Network
from pgdverify.kernels.workers import BRIEF, Call, perform
from pgdverify.methods import Method, Online
from pgdverify.problems.problem import Problem

# A block of a path should stay in the cache, yet hold enough steps to fill the lanes that analyse it.
BLOCK_NUMBERS = 1 << 16
FEWEST_BLOCK_STEPS = 64
MOST_BLOCK_NUMBERS = 1 << 24


def block_steps(size: int) -> int:
    return max(1, min(max(FEWEST_BLOCK_STEPS, BLOCK_NUMBERS // size), MOST_BLOCK_NUMBERS // size))


def advance(network: Network, method: Method, job: Job, threads: int) -> None:
    """Carry out a job that starts at entry 0 and records every entry."""
    runs = len(job.weights)
    online = isinstance(method, Online)
    packed = jobs.suits_packs(network, min(runs, kernels.batch.LANES), online)
    lanes = kernels.batch.LANES if packed else 1
    # Runs that do not fill a pack get a call, and so a choice of layout, of their own.
    whole = runs - runs % lanes
    if packed and whole >= 2 * lanes * threads:
        # The kernels take two packs at a time where they have them.
        lanes *= 2
    # Lanes make a packed run several times cheaper than its count of operations.
    step_cost = network.operations * max(1, lanes // 8)
    steps_at_once = max(FEWEST_BLOCK_STEPS, BRIEF // step_cost) if packed else block_steps(network.size)
    pack_cost = step_cost * min(steps_at_once, job.entries)
    # Several calls a thread even out their loads.
    share = -(-runs // (lanes * threads * (4 if threads > 1 else 1)))
    packs_at_once = max(1, min(BRIEF // pack_cost, share))
    bounds = sorted({*range(0, whole, packs_at_once * lanes), whole, runs})
    parts = [job.rows(slice(first, end)) for first, end in pairwise(bounds)]
    # Threads start far apart in the history, or each would clear the same huge page of fresh memory.
    apart = -(-len(parts) // threads)
    parts = [part for turn in range(apart) for part in parts[turn::apart]]
    kernel = advance_online if online else advance_batch
    with progress.task("training", runs * job.entries) as report:
        for first in range(0, job.entries, steps_at_once):
            entries = min(steps_at_once, job.entries - first)
            steps = min(entries, job.steps - first)
            stretches = [replace(part, first=first, entries=entries, steps=steps) for part in parts]
            calls = [partial(kernel, network, stretch) for stretch in stretches]
            perform(calls, packs_at_once * pack_cost, threads, partial(report, runs * entries / len(calls)))


def replay(problem: Problem, method: Method, start: Floats, steps: int) -> Iterator[tuple[int, Floats]]:
    """The path of a run again, as `Run.blocks` gives it."""
    network, weights = problem.network, start
    for first in range(0, max(steps, 1), block_steps(problem.size)):
        count = min(block_steps(problem.size), steps - first)
        path = np.empty((count + 1, problem.size))
        path[0] = weights
        call: Call
        if isinstance(method, Online):
            call = partial(kernels.online.follow, network, path, first, method.eta, method.beta, problem.lam)
        else:
            history = (np.empty((1, count + 1)), *[None] * (len(History._fields) - 1))
            settings = np.array([[method.eta], [problem.lam]])
            job = Job(path[:1].copy(), settings[0], settings[1], history, count + 1, count, path=path)
            call = partial(kernels.batch.train_each, network, job)
        perform([call], count * network.operations)
        weights = path[-1].copy()
        yield first, path
