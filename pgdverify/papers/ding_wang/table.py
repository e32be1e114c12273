"""Table 1 of Ding and Wang, from their algorithm and from the loop that its numbers point to."""

from functools import cached_property

import numpy as np

from pgdverify import datasets
from pgdverify.arguments import Floats
from pgdverify.data.dataset import Dataset
from pgdverify.methods import Batch
from pgdverify.papers.comparison import Comparison, sine_start
from pgdverify.papers.results import Block, Table
from pgdverify.problems.activations import Logistic
from pgdverify.problems.models import RecurrentNeuron
from pgdverify.problems.penalties import L2
from pgdverify.problems.problem import Problem
from pgdverify.training.observe import observe
from pgdverify.training.run import Run
from pgdverify.training.train import train

# As printed. No run reads it, but the matching conventions were chosen to fit it.
# For each (η, slope) and λ: E and ‖w‖².
TABLE_1 = {
    (0.8, 0.5): {
        0.000: ("0.0024", "267.0193"),
        0.001: ("0.1003", "49.5700"),
        0.002: ("0.1404", "29.6707"),
        0.003: ("0.1668", "21.1546"),
        0.004: ("0.1864", "16.3868"),
        0.005: ("0.1383", "12.2963"),
        0.006: ("0.1499", "10.6067"),
        0.007: ("0.1599", "9.3162"),
        0.008: ("0.1688", "8.2975"),
        0.009: ("0.1768", "7.4728"),
        0.010: ("0.2504", "6.8693"),
    },
    (0.5, 0.8): {
        0.000: ("0.0013", "125.3634"),
        0.001: ("0.0558", "35.1176"),
        0.002: ("0.0876", "23.5590"),
        0.003: ("0.1083", "18.0018"),
        0.004: ("0.1247", "14.6104"),
        0.005: ("0.2019", "13.3425"),
        0.006: ("0.2146", "11.2362"),
        0.007: ("0.2254", "9.6970"),
        0.008: ("0.2348", "8.5262"),
        0.009: ("0.2430", "7.6077"),
        0.010: ("0.1840", "6.7916"),
    },
}

Setting = tuple[float, float, float]
"""η, the slope and λ."""

SETTINGS = [(eta, slope, lam) for (eta, slope), rows in TABLE_1.items() for lam in rows]
COMPARISON = Comparison(("E", "‖w‖²"), tolerance=1e-4, other_starts=8, scale=0.5)
STEPS = 5000
STOPPING_ERROR = 0.001
SWAPPED = (0.005, 0.009)
COUNTING_ORDER = Dataset([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 1], name="OR in counting order")


def problem_at(setting: Setting, data: Dataset, bias: bool = True) -> Problem:
    return Problem(RecurrentNeuron(Logistic(setting[1]), bias), data, L2(setting[2]))


def right_run(setting: Setting, data: Dataset, bias: bool = True) -> Run:
    return train(problem_at(setting, data, bias), Batch(setting[0]), STEPS, start=sine_start(3 + bias))


def faulty_paths(data: Dataset, beginnings: Floats) -> Floats:
    """Descent with the slope left out of (9): shape (starts, settings, steps + 1, weights).

    That is not the gradient of E, so this is an outside loop like any user's, with no place in the kernels.
    """
    eta, slope, lam = np.array(SETTINGS).T
    path = np.empty((STEPS + 1, 4, len(beginnings), len(SETTINGS)))
    path[0] = beginnings.T[:, :, None]
    inputs = np.ones((len(data), *path[0].shape))
    inputs[:, 1:3] = data.inputs[:, :, None, None]
    for step, w in enumerate(path[:-1]):
        output, sensitivity, direction = 0.0, 0.0, 2 * lam * w
        for u, target in zip(inputs, data.targets, strict=True):
            u[0] = output
            output = 1 / (1 + np.exp(-slope * (w * u).sum(axis=0)))
            sensitivity = output * (1 - output) * (u + w[0] * sensitivity)
            direction += (output - target) * slope * sensitivity
        path[step + 1] = w - eta * direction
    return path.transpose(2, 3, 0, 1)


def observed_runs(data: Dataset, paths: Floats) -> dict[Setting, Run]:
    return {
        setting: observe(problem_at(setting, data), Batch(setting[0]), path, precision="float64")
        for setting, path in zip(SETTINGS, paths, strict=True)
    }


def outcome(run: Run) -> Floats:
    """E and ‖w‖² where the paper stops."""
    entry = int(np.argmax(run.error < STOPPING_ERROR)) or run.steps
    return np.array([run.error[entry], run.weight_norm[entry] ** 2])


def outcomes_of(runs: dict[Setting, Run]) -> dict[Setting, Floats]:
    return {setting: outcome(run) for setting, run in runs.items()}


def unswapped(setting: Setting) -> Setting:
    """The setting whose results are printed in the place of this one's."""
    eta, slope, lam = setting
    (other,) = (block for block in TABLE_1 if block != (eta, slope))
    return (*other, lam) if SWAPPED[0] <= lam <= SWAPPED[1] else setting


def printed(setting: Setting) -> tuple[str, str]:
    return TABLE_1[setting[:2]][setting[2]]


class RecurrentStudy:
    """The runs behind the table, which the figures and the errata share."""

    @cached_property
    def stated(self) -> dict[Setting, Run]:
        return {setting: right_run(setting, datasets.logical_or()) for setting in SETTINGS}

    @cached_property
    def matching(self) -> dict[Setting, Run]:
        return observed_runs(COUNTING_ORDER, self._paths[0])

    @cached_property
    def _paths(self) -> Floats:
        return faulty_paths(COUNTING_ORDER, COMPARISON.starts(4))

    @cached_property
    def table(self) -> Table:
        outcomes = [outcomes_of(self.matching)]
        outcomes += [outcomes_of(observed_runs(COUNTING_ORDER, paths)) for paths in self._paths[1:]]
        blocks = []
        for (eta, slope), lams in TABLE_1.items():
            rows = []
            for setting in ((eta, slope, lam) for lam in lams):
                matching = np.array([values[unswapped(setting)] for values in outcomes])
                stated = outcome(self.stated[setting])
                rows.append(COMPARISON.row(setting[2], printed(setting), stated, matching))
            blocks.append(Block(f"η = {eta}, slope {slope}", tuple(rows)))
        return Table(
            "Table 1",
            "recurrent",
            COMPARISON.columns,
            tuple(blocks),
            COMPARISON.tolerance,
            stated=f"(5) to (10) on OR in the listed order, for {STEPS} steps. A penalised bias is added, "
            "without which E cannot be as low as printed.",
            matching="The same, but with the samples in counting order, the slope left out of (9), and the "
            f"rows from λ = {SWAPPED[0]} to {SWAPPED[1]} taken from the other block.",
            start=COMPARISON.start_note([row for block in blocks for row in block.rows]),
        )
