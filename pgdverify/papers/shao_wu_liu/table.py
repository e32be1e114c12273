"""Table 4.1 of Shao, Wu and Liu, from their algorithm and from the settings that its numbers point to."""

from functools import cached_property

import numpy as np

from pgdverify import datasets
from pgdverify.arguments import Floats
from pgdverify.methods import Online
from pgdverify.papers.comparison import Comparison, sine_start
from pgdverify.papers.results import Block, Table
from pgdverify.problems.models import FeedForward
from pgdverify.problems.penalties import L2
from pgdverify.problems.problem import Problem
from pgdverify.training.many import Runs, train_many
from pgdverify.training.run import Run
from pgdverify.training.train import train

# As printed. No run reads it, but the matching conventions were chosen to fit it.
# For each λ: the square error, the total error and ‖W‖.
TABLE_4_1 = {
    0.000: ("0.005816", "0.00581", "18.33437"),
    0.001: ("0.03360", "0.12896", "13.81066"),
    0.003: ("0.22003", "0.26617", "5.54667"),
    0.005: ("0.24999", "0.25235", "0.97141"),
    0.006: ("0.24999", "0.25228", "0.87349"),
    0.007: ("0.25000", "0.25220", "0.79435"),
    0.008: ("0.25000", "0.25212", "0.72878"),
    0.009: ("0.250009", "0.25204", "0.67341"),
    0.010: ("0.25000", "0.25195", "0.62597"),
}

# The paper gives no range for its start, and its first rows solve parity, which takes wide starts.
COMPARISON = Comparison(("square error", "total error", "‖W‖"), tolerance=2e-4, other_starts=64, scale=3)
EPOCHS = 200
STATED = Online(eta=0.8, beta=1.0)
# The table's total, the mean square error + (λ/2)‖W‖², is E at 2λ divided by this: half the 8 samples.
TABLE_UNIT = 4
# Found by searching for a match, as was the number of epochs.
MATCHING = Online(eta=1.6, beta=0.0005)
NEAR_MISS = Online(eta=1.6, beta=0.0004)
FIRST_MATCHED_LAM = 0.005


def parity_problem(lam: float, bias: bool) -> Problem:
    return Problem(FeedForward(3, bias=bias), datasets.parity(3), L2(lam))


def outcome(run: Run, unit: float = 1.0) -> Floats:
    return np.array([run.data_error[-1] / unit, run.error[-1] / unit, run.weight_norm[-1]])


class OnlineStudy:
    """The runs behind the table, for each printed λ, which the figures and the errata share."""

    @cached_property
    def stated(self) -> dict[float, Run]:
        problems = {lam: parity_problem(lam, bias=False) for lam in TABLE_4_1}
        return {lam: train(p, STATED, EPOCHS, start=sine_start(p.size)) for lam, p in problems.items()}

    @cached_property
    def matching(self) -> dict[float, Runs]:
        """One run from each start. The table's 200th iteration seems to count the start as the first."""
        starts = COMPARISON.starts(parity_problem(0, bias=True).size)
        return {
            lam: train_many(parity_problem(2 * lam, bias=True), MATCHING, EPOCHS - 1, starts, threads=1)
            for lam in TABLE_4_1
        }

    @cached_property
    def table(self) -> Table:
        rows = []
        for lam, printed in TABLE_4_1.items():
            matching = np.array([outcome(run, TABLE_UNIT) for run in self.matching[lam]])
            rows.append(COMPARISON.row(lam, printed, outcome(self.stated[lam]), matching))
        return Table(
            "Table 4.1",
            "online",
            COMPARISON.columns,
            (Block(f"η₀ = {STATED.eta}", tuple(rows)),),
            COMPARISON.tolerance,
            stated=f"(2.1) to (2.5) on 3-bit parity, with no biases, for {EPOCHS} epochs. The paper gives no β; "
            f"this is β = {STATED.beta:g}.",
            matching=f"Penalised biases in both layers, η₀ = {MATCHING.eta}, β = {MATCHING.beta}, twice the "
            f"printed λ, {EPOCHS - 1} epochs, and both errors divided by {TABLE_UNIT}. "
            f"{self._sensitivity()}",
            start=COMPARISON.start_note(rows),
        )

    def _sensitivity(self) -> str:
        problem = parity_problem(2 * FIRST_MATCHED_LAM, bias=True)
        norm = train(problem, NEAR_MISS, EPOCHS - 1, start=sine_start(problem.size)).weight_norm[-1]
        return (
            f"β and the number of epochs were fitted to the table: at λ = {FIRST_MATCHED_LAM}, "
            f"β = {NEAR_MISS.beta} gives ‖W‖ = {norm:.3f} for the printed "
            f"{float(TABLE_4_1[FIRST_MATCHED_LAM][2]):.3f}."
        )
