"""How far rounding alone can move a run's weights and its error. docs/claims.md derives the allowance."""

import math

import numpy as np
from numpy.typing import NDArray

from pgdverify.arguments import Floats
from pgdverify.problems.problem import Problem
from pgdverify.training.methods import Online
from pgdverify.training.run import DOUBLE_ROUNDOFF, Run

Steps = NDArray[np.intp]

# An update rounds each weight twice: once for the penalty and once for the gradient.
ROUNDINGS_IN_AN_UPDATE = 2
# Underflow makes errors absolute, and they may pass through a square root.
UNDERFLOW = 1e-150


def weight_rounding(run: Run, steps: Steps) -> Floats:
    """How far rounding the weights themselves can displace the end of each step."""
    problem = run.problem
    updates = len(problem.data) if isinstance(run.method, Online) and isinstance(problem, Problem) else 1
    norms: Floats = np.maximum(run.weight_norm[steps], run.weight_norm[steps + 1])
    stored = math.sqrt(run.problem.size) * run.resolution + UNDERFLOW
    return ROUNDINGS_IN_AN_UPDATE * updates * run.precision * norms + stored


class Allowance:
    """Rounding bounds for chosen steps of a run. They cost a few gradients each, so they are found on demand."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._errors = np.empty((2, run.steps + 1))
        self._known = np.zeros(run.steps + 1, dtype=bool)

    def at_entries(self, entries: Steps) -> Floats:
        """Two rows: bounds on the rounding in E, and on the norm of that in ∇E, in double precision."""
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
        step_sizes = 0.0 if run.method is None else run.method.step_sizes(steps)
        gradient_error = self.at_entries(steps)[1] * (run.precision / DOUBLE_ROUNDOFF)
        with np.errstate(over="ignore", invalid="ignore"):
            drift: Floats = weight_rounding(run, steps) + step_sizes * gradient_error
        return drift

    def error_change(self, steps: Steps) -> Floats:
        """How far rounding can put each step's change in E above the exact one. ∞ where it is not known."""
        run = self._run
        before, after = self.at_entries(np.stack([steps, steps + 1]))[0]
        with np.errstate(over="ignore", invalid="ignore"):
            slopes = run.gradient_norm[steps] + run.gradient_norm[steps + 1] + UNDERFLOW
            allowance = before + after + slopes * self.drift(steps)
        return np.where(np.isnan(allowance), np.inf, allowance)
