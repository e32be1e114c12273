"""Every combination of some settings and seeds, cut into chunks that can be checked anywhere, in any order."""

import hashlib
import math
import numbers
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pgdverify import kernels
from pgdverify.arguments import Floats, finite_array, non_negative, positive, require_memory, whole_number
from pgdverify.engines import engine_for
from pgdverify.errors import InputError
from pgdverify.methods import Method, Online
from pgdverify.methods.parameters import parameters
from pgdverify.problems.problem import Problem
from pgdverify.sweeps.rows import Integers, row_type
from pgdverify.sweeps.trials import Trials
from pgdverify.training.train import random_start, require_scale

# Chunks depend on the plan alone. Each takes from 0.02 to 0.2 s, in whole packs on any processor.
FEWEST_CHUNK_OPERATIONS, MOST_CHUNK_OPERATIONS = 200_000_000, 1_500_000_000
WANTED_CHUNKS = 32
CHUNK_MULTIPLE = 32
MOST_CHUNK_RUNS = 16_384
MOST_CHUNK_WEIGHTS = 1 << 20
LARGEST_SEED = 2**63 - 1
MOST_STEPS = 2**53


@dataclass(frozen=True, eq=False)
class Plan:
    """Runs are numbered like the entries of an array of `shape`: η varies slowest, then λ, β and the seed."""

    problem: Problem
    method: Method
    steps: int
    eta: Floats
    lam: Floats
    beta: Floats
    seeds: range | Integers
    start_scale: float
    stored_chunk_runs: int | None = None
    """A store keeps the chunks that it began with."""

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return len(self.eta), len(self.lam), len(self.beta), len(self.seeds)

    @property
    def runs(self) -> int:
        return math.prod(self.shape)

    @property
    def run_operations(self) -> int:
        return (
            self.problem.network.operations * (self.steps + 1) * (2 if isinstance(self.method, Online) else 1)
        )

    @cached_property
    def chunk_runs(self) -> int:
        if self.stored_chunk_runs:
            return self.stored_chunk_runs
        share = self.runs * self.run_operations // WANTED_CHUNKS
        operations = min(max(share, FEWEST_CHUNK_OPERATIONS), MOST_CHUNK_OPERATIONS)
        runs = min(
            operations // self.run_operations, MOST_CHUNK_WEIGHTS // self.problem.size, MOST_CHUNK_RUNS
        )
        # A power of two divides the usual counts of seeds evenly among threads.
        return max(CHUNK_MULTIPLE, 1 << max(runs, 1).bit_length() - 1)

    @property
    def chunks(self) -> range:
        return range(-(-self.runs // self.chunk_runs))

    def rows_of(self, chunk: int) -> slice:
        return slice(chunk * self.chunk_runs, min((chunk + 1) * self.chunk_runs, self.runs))

    def settings_of(self, rows: slice) -> tuple[Floats, Floats, Floats, Integers]:
        """η, λ, β and the seed of each of these runs."""
        eta, lam, beta, seed = np.unravel_index(np.arange(*rows.indices(self.runs)), self.shape)
        seeds = seed if isinstance(self.seeds, range) else self.seeds[seed]
        return self.eta[eta], self.lam[lam], self.beta[beta], seeds.astype(np.int64)

    def trials(self, rows: slice) -> Trials:
        eta, lam, beta, seeds = self.settings_of(rows)
        starts = random_starts(self.problem.size, seeds, self.start_scale)
        return Trials(self.problem, self.method, self.steps, starts, eta, lam, beta)

    def identity(self) -> dict[str, object]:
        """All that the rows depend on, as values that JSON can hold."""
        data = self.problem.data
        model = {
            key: value for key, value in self.problem.settings().items() if key not in ("data", "lambda")
        }
        return model | {
            "data": _digest(data.inputs, data.targets),
            "method": self.method.settings()["method"],
            "steps": self.steps,
            "eta": self.eta.tolist(),
            "lambda": self.lam.tolist(),
            "beta": self.beta.tolist(),
            "seeds": len(self.seeds) if isinstance(self.seeds, range) else _digest(self.seeds),
            "start_scale": self.start_scale,
        }


def random_starts(size: int, seeds: Integers, scale: float) -> Floats:
    """`random_start` for each seed, a hundred times as fast."""
    starts = np.empty((len(seeds), size))
    kernels.sweep.draw(seeds, starts)
    starts *= 2 * scale
    starts -= scale
    if _numpy_fuses(scale):
        starts[:] = [random_start(size, seed, scale) for seed in seeds.tolist()]
    return starts


def _numpy_fuses(scale: float) -> bool:
    """On some processors NumPy scales and shifts with one rounding, which shows unless 2·scale is a power of 2."""
    return not np.array_equal(
        random_start(256, 0, scale), np.random.default_rng(0).random(256) * (2 * scale) - scale
    )


def make_plan(
    problem: Problem,
    method: Method,
    steps: int,
    eta: ArrayLike | None,
    lam: ArrayLike | None,
    beta: ArrayLike | None,
    seeds: int | Iterable[int],
    start_scale: float,
) -> Plan:
    require_compiled(problem, method)
    require_schedule(method, beta)
    plan = Plan(
        problem,
        method,
        require_steps(steps),
        axis("eta", method.eta if eta is None else eta, positive),
        axis("lam", problem.lam if lam is None else lam, non_negative),
        axis("beta", parameters(problem, method).get("beta", 0.0) if beta is None else beta, non_negative),
        _seeds(seeds),
        require_scale(start_scale),
    )
    _require_table(plan.runs, problem.size)
    return plan


def require_compiled(problem: Problem, method: Method) -> None:
    engine_for(problem, method)
    if not isinstance(problem, Problem):
        raise InputError("problem is an Objective, which runs in Python; call train and check for each start")


def require_schedule(method: Method, beta: ArrayLike | None) -> None:
    if beta is not None and not isinstance(method, Online):
        raise InputError("beta is given, but Batch has a constant step size; leave it out or use Online")


def require_steps(steps: int) -> int:
    if whole_number("steps", steps, least=0) >= MOST_STEPS:
        raise InputError(f"steps is {steps}; use fewer than 2^53")
    return int(steps)


def axis(name: str, values: ArrayLike, require: Callable[[str, float], float]) -> Floats:
    array = np.atleast_1d(finite_array(name, values))
    if array.ndim != 1 or not array.size:
        raise InputError(f"{name} has shape {array.shape}; give one number, or a list of at least one")
    require(name, array.min())
    _require_distinct(name, array)
    return array


def _seeds(seeds: int | Iterable[int]) -> range | Integers:
    if not isinstance(seeds, Iterable):
        seeds = range(whole_number("seeds", seeds, least=1))
    if isinstance(seeds, range):
        _require_table(max(0, (seeds.stop - seeds.start) // seeds.step), 0)
        if seeds.start == 0 and seeds.step == 1 and seeds:
            return seeds
    listed = seeds.tolist() if isinstance(seeds, np.ndarray) else list(seeds)
    kinds = set(map(type, listed)) if isinstance(listed, list) else set()
    whole = kinds and all(kind is not bool and issubclass(kind, numbers.Integral) for kind in kinds)
    if not whole or min(listed) < 0 or max(listed) > LARGEST_SEED:
        raise InputError("seeds must be a count, or a list of at least one whole number from 0 to 2^63 − 1")
    array = np.array(listed, dtype=np.int64)
    _require_distinct("seeds", array)
    return range(len(array)) if np.array_equal(array, np.arange(len(array))) else array


def _require_distinct(name: str, values: Floats | Integers) -> None:
    ordered = np.sort(values)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if repeated.size:
        raise InputError(f"{name} holds {repeated[0]} twice, which would count its runs twice; give it once")


def _require_table(runs: int, size: int) -> None:
    doubles = runs * (row_type(0).itemsize // 8 + 1 + size)
    require_memory(f"the table of {runs:,} runs", doubles, "give fewer seeds or settings in each sweep")


def _digest(*arrays: Floats | Integers) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data)
    return digest.hexdigest()
