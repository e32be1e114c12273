"""Choosing a step size with which a run descends."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pgdverify import progress
from pgdverify.arguments import Floats
from pgdverify.claims.monotone import is_monotone
from pgdverify.findings import Finding, Verdict
from pgdverify.methods import Method
from pgdverify.problems.error_function import ErrorFunction
from pgdverify.problems.problem import Problem
from pgdverify.training.run import Run
from pgdverify.training.train import require_steps, train
from pgdverify.wording import rounded_down

DIVISOR = 4
MOST_TRIES = 30
POWER_ITERATIONS = 12
# Most step sizes that fail do so early, and a run's beginning is the same however long it is.
FIRST_LOOK = 16
# By these words in its notes, a run is known to have been selected, also once it has been saved.
SELECTED = "was selected so that the run is monotone"
# What cannot fail on a run that is finite and monotone.
BY_SELECTION = {"finite", "monotone", "weight-bound", "penalty-within-error"}


class Selection(NamedTuple):
    run: Run
    """Its note tells how η was found."""
    rejected: tuple[float, ...]


def typed(value: float) -> float:
    """Rounded down to the digits that reports print, so that what is tested is what a user can type."""
    return float(rounded_down(value, 4))


def with_selection(finding: Finding, run: Run) -> Finding:
    """The finding, which says so if the choice of η left it no way to fail."""
    certain = finding.claim in BY_SELECTION or (finding.claim == "bounded-weights" and run.problem.lam)
    if not (certain and finding.verdict is Verdict.HOLDS and any(SELECTED in note for note in run.notes)):
        return finding
    return replace(finding, explanation=f"{finding.explanation} No test: η was selected to make this true.")


def monotone_run(problem: ErrorFunction, method: Method, steps: int, start: Floats) -> Run | None:
    """The run, if it is monotone."""
    if not is_monotone(train(problem, method, steps // FIRST_LOOK, start)):
        return None
    run = train(problem, method, steps, start)
    return run if is_monotone(run) else None


def select_step_size(
    problem: Problem,
    steps: int,
    start: Floats,
    method_at: Callable[[float], Method],
    largest: float = math.inf,
) -> Selection:
    """Start from the curvature, which saturation can hide, and divide until the whole run is monotone.

    `method_at` gives the method for an η, and no η above `largest` is tried.
    """
    require_steps(steps)
    curvature = _curvature(problem, start)
    eta = float(f"{1 / curvature:.2g}") if 1e-300 < curvature < math.inf else 1.0
    eta = min(eta, largest)
    rejected: list[float] = []
    with progress.task("choosing η") as report:
        while True:
            method = method_at(eta)
            if (run := monotone_run(problem, method, steps, start)) is not None:
                return Selection(replace(run, notes=(_note(eta, rejected, descends=True),)), tuple(rejected))
            if len(rejected) == MOST_TRIES - 1:
                run = train(problem, method, steps, start)
                return Selection(replace(run, notes=(_note(eta, rejected, descends=False),)), tuple(rejected))
            rejected.append(eta)
            eta = typed(eta / DIVISOR)
            report(1)


def _note(eta: float, rejected: list[float], descends: bool) -> str:
    if not descends:
        return f"No η from {rejected[0]:.4g} down to {eta:.4g} was monotone. --eta sets it."
    tried = ", ".join(f"{value:.4g}" for value in rejected) or "none"
    return (
        f"η = {eta:.4g} {SELECTED} (rejected: {tried}), "
        "so its monotonicity is no test of the theorem. --eta sets it."
    )


def _curvature(problem: Problem, weights: Floats) -> float:
    """An estimate of the Hessian's norm. It only starts the search, so a few power iterations do."""
    direction = np.random.default_rng(0).standard_normal((1, problem.size))
    length = float(np.linalg.norm(direction))
    with np.errstate(all="ignore"):
        for _ in range(POWER_ITERATIONS):
            direction = problem.hessian_products(weights, direction / length)
            length = float(np.linalg.norm(direction))
    return length
