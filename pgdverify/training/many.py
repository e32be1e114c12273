"""Training many runs of one problem at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pgdverify.arguments import Floats, finite_array, require_memory, whole_number
from pgdverify.engines.tuned import advance
from pgdverify.errors import InputError
from pgdverify.kernels.jobs import History, Job
from pgdverify.kernels.network import aligned
from pgdverify.kernels.workers import available_threads
from pgdverify.methods import Method
from pgdverify.problems.problem import Problem
from pgdverify.training.run import Run
from pgdverify.training.train import beta_of, require_method
from pgdverify.wording import counted

# Doubles in a cache line.
LINE = 8


@dataclass(frozen=True, eq=False, repr=False)
class Runs:
    """Row i of each array is run i, and `runs[i]` is that Run: the one that `train` gives, bit for bit."""

    problem: Problem
    method: Method
    starts: Floats
    eta: Floats
    lam: Floats
    final: Floats
    error: Floats
    gradient_norm: Floats
    weight_norm: Floats

    @cached_property
    def data_error(self) -> Floats:
        """E without the penalty. It takes its memory, and a second training, only when asked for."""
        settings = (self.error.shape[1] - 1, self.starts, self.eta, self.lam, available_threads())
        _, (_, errors) = _record(self.problem, self.method, *settings, ("error", "data_error"))
        return np.asarray(errors)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> Run:
        i = range(len(self))[index]
        history = (self.error[i], self.gradient_norm[i], self.weight_norm[i], None)
        method = replace(self.method, eta=self.eta[i])
        return Run(self.problem.with_lam(self.lam[i]), method, self.starts[i], self.final[i], *history)

    def __iter__(self) -> Iterator[Run]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        steps = counted(self.error.shape[1] - 1, "step")
        return f"<Runs: {len(self)} of the {self.problem.describe()}, {steps} each>"


def train_many(
    problem: Problem,
    method: Method,
    steps: int,
    starts: ArrayLike,
    eta: ArrayLike | None = None,
    lam: ArrayLike | None = None,
    threads: int | None = None,
) -> Runs:
    """Train one run from each row of `starts`.

    `eta` and `lam` give each run its own value in place of the method's and the problem's. `threads=None` uses
    every core; no result depends on it.
    """
    require_method(problem, method)
    if not isinstance(problem, Problem):
        raise InputError("problem is an Objective, which runs in Python; call train for each start")
    steps = whole_number("steps", steps, least=0)
    threads = available_threads() if threads is None else whole_number("threads", threads, least=1)
    starts = finite_array("starts", starts)
    if starts.ndim != 2 or starts.shape[1] != problem.size or not len(starts):
        raise InputError(f"starts has shape {starts.shape}; give one row a run, shape (runs, {problem.size})")
    runs = len(starts)
    eta = _per_run("eta", method.eta if eta is None else eta, runs)
    lam = _per_run("lam", problem.lam if lam is None else lam, runs)
    if eta.min() <= 0:
        raise InputError(f"eta[{eta.argmin()}] is {eta.min():g}; use numbers above 0")
    if lam.min() < 0:
        raise InputError(f"lam[{lam.argmin()}] is {lam.min():g}; use 0 or positive numbers")
    kept = ("error", "gradient_norm", "weight_norm")
    final, history = _record(problem, method, steps, starts, eta, lam, threads, kept)
    return Runs(problem, method, starts, eta, lam, final, *history)


def _record(
    problem: Problem,
    method: Method,
    steps: int,
    starts: Floats,
    eta: Floats,
    lam: Floats,
    threads: int,
    fields: tuple[str, ...],
) -> tuple[Floats, Floats]:
    """The final weights, and these fields of the History, which begin with the error."""
    runs, entries = len(starts), steps + 1
    # The kernels write a cache line at a time, which is quickest if no row straddles the lines.
    length = entries + -entries % LINE if entries > LINE**2 else entries
    numbers = len(fields) * runs * length
    require_memory(
        f"the history of {runs} starts and steps={steps}",
        numbers,
        "lower steps, give fewer starts, or use sweep, which keeps no history",
    )
    final, rows = starts.copy(), aligned(np.empty(numbers + LINE), LINE).reshape(len(fields), runs, length)
    history = tuple(map(dict(zip(fields, rows, strict=True)).get, History._fields))
    job = Job(final, eta, lam, history, entries, steps, beta=beta_of(method))
    advance(problem.network, method, job, threads)
    rows.flags.writeable = final.flags.writeable = False
    return final, rows[:, :, :entries]


def _per_run(name: str, values: ArrayLike, runs: int) -> Floats:
    array = finite_array(name, values)
    if array.shape not in ((), (runs,)):
        raise InputError(f"{name} has shape {array.shape}; give one value for each of the {runs} starts")
    return np.full(runs, array)
