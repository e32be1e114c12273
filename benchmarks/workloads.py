"""The workloads. Every contestant records E, ‖∇E‖ and ‖w‖ at every entry of every run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

import pgdverify as pv
from pgdverify.arguments import Floats

BETA = 1e-3


class Contestant(NamedTuple):
    train: Callable[[], object]
    """What is timed."""
    history: Callable[..., Floats]
    """Turns the result into an array of shape (3, runs, entries)."""


@dataclass(frozen=True)
class Workload:
    """Online training of a network with `hidden` units, or at 0 batch training of the recurrent neuron.

    A constant column among the inputs stands for the bias.
    """

    data: str
    """"parity", "or", "digits", or "random" for `samples` × `width` inputs."""
    hidden: int
    runs: int
    entries: int
    eta: float
    spread: float
    """The starts are uniform in ±spread."""
    samples: int = 0
    width: int = 0
    tanh: bool = False

    @cached_property
    def dataset(self) -> pv.Dataset:
        if self.data == "digits":
            from sklearn.datasets import load_digits

            pixels, digits = load_digits(return_X_y=True)
            return pv.Dataset(pixels / 16, digits % 2)
        if self.data == "random":
            random = np.random.default_rng(1)
            inputs = random.uniform(-1, 1, (self.samples, self.width))
            return pv.Dataset(inputs, pv.Logistic()(inputs @ random.uniform(-1, 1, self.width)))
        table = pv.datasets.parity(3) if self.data == "parity" else pv.datasets.logical_or()
        return pv.Dataset(np.column_stack([table.inputs, -np.ones(len(table))]), table.targets)

    @cached_property
    def problem(self) -> pv.Problem:
        g = pv.Tanh() if self.tanh else pv.Logistic()
        model = pv.FeedForward(self.hidden, g, bias=False) if self.hidden else pv.RecurrentNeuron(g, False)
        return pv.Problem(model, self.dataset, pv.L2(1e-3))

    @cached_property
    def arrays(self) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """Inputs, targets, and each run's start, η and λ. Run 0 has the workload's own η and λ."""
        random = np.random.default_rng(0)
        starts = random.uniform(-self.spread, self.spread, (self.runs, self.problem.size))
        eta = self.eta * np.r_[1, random.uniform(0.6, 1.1, self.runs - 1)]
        lam = self.problem.lam * np.r_[1, random.uniform(1, 10, self.runs - 1)]
        return self.dataset.inputs.copy(), self.dataset.targets.copy(), starts, eta, lam

    def ours(self, threads: int = 1) -> Contestant:
        _, _, starts, eta, lam = self.arrays
        method = pv.Online(self.eta, BETA) if self.hidden else pv.Batch(self.eta)

        def train() -> pv.Run | pv.Runs:
            if self.runs == 1:
                return pv.train(self.problem, method, self.entries - 1, start=starts[0])
            return pv.train_many(self.problem, method, self.entries - 1, starts, eta, lam, threads)

        def history(run: pv.Run | pv.Runs) -> Floats:
            return np.reshape([run.error, run.gradient_norm, run.weight_norm], (3, self.runs, -1))

        return Contestant(train, history)

    def describe(self) -> str:
        samples, width = self.dataset.inputs.shape
        model = f"online {width}-{self.hidden}-1" if self.hidden else f"recurrent, {width} inputs"
        runs = "1 run" if self.runs == 1 else f"{self.runs:,} runs"
        return f"{model}{', tanh' * self.tanh}, {samples:,} samples, {runs} × {self.entries:,} entries"


WORKLOADS = {
    "W1": Workload("parity", 3, runs=1, entries=100_000, eta=0.8, spread=1),
    "W2": Workload("parity", 3, runs=4096, entries=200, eta=0.8, spread=1),
    "W3": Workload("or", 0, runs=1, entries=100_000, eta=0.8, spread=0.5),
    "W4": Workload("or", 0, runs=4096, entries=1000, eta=0.8, spread=0.5),
    "W5": Workload("digits", 128, runs=1, entries=10, eta=0.1, spread=0.1),
    "W6": Workload("random", 0, runs=1, entries=10, eta=1e-4, spread=0.5, samples=100_000, width=16),
}


def neighbours(workload: Workload) -> list[Workload]:
    """The workload with tanh, and at a somewhat larger and a somewhat smaller shape."""
    samples, width = workload.dataset.inputs.shape
    # Tanh is four times as steep as the logistic function, in both value and derivative.
    variants = [replace(workload, tanh=True, eta=workload.eta / 16)]
    for factor in (1.45, 0.7):
        scaled = [round(factor * size) for size in (samples, width, workload.hidden, workload.runs)]
        shape = dict(zip(("samples", "width", "hidden", "runs"), scaled, strict=True))
        variants.append(replace(workload, data="random", eta=workload.eta / 2, **shape))  # type: ignore[arg-type]
    return variants
