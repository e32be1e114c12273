"""How far rounding alone can move a run's weights and its error. docs/claims.md derives the allowance."""

import math

import numpy as np
from numpy.typing import NDArray

from pgdverify.arguments import Floats
from pgdverify.constants.foreign_rounding import derivative_rounding, implied_step_size
from pgdverify.problems.error_function import ErrorFunction
from pgdverify.problems.problem import Problem
from pgdverify.training.methods import Method, Online
from pgdverify.training.run import DOUBLE_ROUNDOFF, Run

Steps = NDArray[np.intp]

# An update rounds each weight twice: once for the penalty and once for the gradient.
ROUNDINGS_IN_AN_UPDATE = 2
# Underflow makes errors absolute, and they may pass through a square root.
UNDERFLOW = 1e-150


def weight_rounding(run: Run, steps: Steps) -> Floats:
    """How far rounding the weights themselves can displace the end of each step."""
    norms: Floats = np.maximum(run.weight_norm[steps], run.weight_norm[steps + 1])
    return update_rounding(run.problem, run.method, norms, run.precision, run.resolution)


def update_rounding(
    problem: ErrorFunction,
    method: Method | None,
    norms: Floats,
    precision: float = DOUBLE_ROUNDOFF,
    resolution: float = 0.0,
) -> Floats:
    """The same for steps whose two ends have at most these norms."""
    updates = len(problem.data) if isinstance(method, Online) and isinstance(problem, Problem) else 1
    stored = math.sqrt(problem.size) * resolution + UNDERFLOW
    return ROUNDINGS_IN_AN_UPDATE * updates * precision * norms + stored


@np.errstate(over="ignore", invalid="ignore")
def step_drift(of_weights: Floats, step_sizes: Floats | float, gradient_errors: Floats) -> Floats:
    return of_weights + step_sizes * gradient_errors


@np.errstate(over="ignore", invalid="ignore")
def change_allowance(roundings: Floats, gradient_norms: Floats, drift: Floats) -> Floats:
    """For a step's change in E. The roundings in E and the gradient's norms are summed over its two ends."""
    allowance = roundings + (gradient_norms + UNDERFLOW) * drift
    return np.where(np.isnan(allowance), np.inf, allowance)


class Allowance:
    """Rounding bounds for chosen steps of a run. They cost a few gradients each, so they are found on demand."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._errors = np.empty((2, run.steps + 1))
        self._known = np.zeros(run.steps + 1, dtype=bool)

    def at_entries(self, entries: Steps) -> Floats:
        """Two rows: bounds on the rounding in E, and on the norm of that in ∇E, at the problem's own precision."""
        run = self._run
        wanted = np.zeros_like(self._known)
        wanted[entries] = True
        missing = np.flatnonzero(wanted & ~self._known)
        if missing.size and missing[0] == run.steps:
            self._errors[:, missing] = run.problem.rounding_errors(run.final[None])
        elif missing.size:
            for first, block in run.blocks():
                here = missing[slice(*np.searchsorted(missing, [first, first + len(block)]))]
                if here.size:
                    self._errors[:, here] = run.problem.rounding_errors(block[here - first])
                if first + len(block) > missing[-1]:
                    break
        self._known[missing] = True
        return self._errors[:, entries]

    def drift(self, steps: Steps) -> Floats:
        """How far each step's end can be from where exact arithmetic would take its start."""
        run = self._run
        step_sizes = implied_step_size(run) if run.method is None else run.method.step_sizes(steps)
        coarser = max(1.0, run.precision / run.problem.precision_at(run.start))
        gradient_error = self.at_entries(steps)[1] * coarser
        gradient_error += derivative_rounding(run, steps)
        return step_drift(weight_rounding(run, steps), step_sizes, gradient_error)

    def error_change(self, steps: Steps) -> Floats:
        """How far rounding can put each step's change in E above the exact one. ∞ where it is not known."""
        run = self._run
        before, after = self.at_entries(np.stack([steps, steps + 1]))[0]
        with np.errstate(over="ignore", invalid="ignore"):
            slopes = run.gradient_norm[steps] + run.gradient_norm[steps + 1]
            return change_allowance(before + after, slopes, self.drift(steps))
