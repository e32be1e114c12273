"""Training from some starts of a box in floating point: to refuse a false statement, and to guide a proof."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.methods import Batch
from pgdverify.proofs.budget import OutOfTime, Undecided
from pgdverify.proofs.intervals import Intervals
from pgdverify.proofs.subdivision import Neuron, describe
from pgdverify.proofs.traps import find_trap
from pgdverify.training.many import Runs, train_many
from pgdverify.verifier.trap import Trap

RANDOM_STARTS = 64
STRETCH = 256
MOST_STEPS = 2**20
# Relative to E; far beyond its rounding.
RISE = 1e-9
# A run has reached its stationary point when the gradient is this small a part of the penalty's, or rounding.
SETTLED = 1e-7
ROUNDING = 1e-14


@dataclass(frozen=True)
class TrialRuns:
    """All the starts tried end in `trap`. `highest` is their greatest E at each entry."""

    trap: Trap
    highest: Floats

    def steps_to(self, level: float) -> int:
        return int(np.count_nonzero(self.highest > level))


@np.errstate(all="ignore")
def run_trials(neuron: Neuron, method: Batch, box: Intervals) -> TrialRuns:
    corners = list(product(*zip(box.lower, box.upper, strict=True)))
    drawn = np.random.default_rng(0).uniform(box.lower, box.upper, (RANDOM_STARTS, neuron.size))
    starts = current = np.vstack([box.midpoint(), corners, drawn])
    trap, highest = None, []
    for stretch, taken in enumerate(range(0, MOST_STEPS, STRETCH)):
        neuron.budget.check(f"training from {len(starts)} of the starts, at step {taken:,}")
        runs = train_many(neuron.problem, method, STRETCH, current, threads=neuron.threads)
        _require_descent(runs, starts, taken)
        highest.append(runs.error[:, :-1].max(axis=0))
        current = runs.final
        settled = runs.gradient_norm[:, -1] <= SETTLED * neuron.lam * (1 + runs.weight_norm[:, -1]) + ROUNDING
        if trap is None and (settled[0] or stretch & (stretch - 1) == 0):
            try:
                trap = find_trap(neuron, current[0], neuron.budget, eta=method.eta)
            except Undecided as reason:
                if settled[0] or isinstance(reason, OutOfTime):
                    raise type(reason)(
                        f"Training from the box's centre gives no minimiser. {reason}"
                    ) from None
        if trap is None:
            continue
        outside = np.linalg.norm(current - trap.centre, axis=1) > trap.radius
        if not outside.any():
            return TrialRuns(trap, np.concatenate(highest))
        if outside[0] and settled[0]:
            trap = None
        elif not outside[0] and (outside & settled).any():
            other = int((outside & settled).argmax())
            raise Undecided(
                f"The box spans more than one basin: its centre leads to {describe(trap.centre)}, where "
                f"E = {runs.error[0, -1]:.4g}, and the start {describe(starts[other])} to "
                f"{describe(current[other])}, where E = {runs.error[other, -1]:.4g}. Use a smaller box."
            )
    raise Undecided(
        f"Some starts have not reached a minimiser after {MOST_STEPS:,} steps. Use a larger η or λ."
    )


def _require_descent(runs: Runs, starts: Floats, taken: int) -> None:
    falls = np.isfinite(runs.error[:, 1:]) & (runs.error[:, 1:] <= runs.error[:, :-1] * (1 + RISE) + 1e-25)
    if not falls.all():
        step, run = np.argwhere(~falls.T)[0]
        before, after = runs.error[run, step : step + 2]
        raise Undecided(
            f"From the start {describe(starts[run])}, E rises from {before:.10g} to {after:.10g} at step "
            f"{taken + step}: η = {runs.method.eta:g} is above the stability limit there. Use a smaller η."
        )
