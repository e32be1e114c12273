"""Which step size may be used: what is proved, what the observed constant allows, and what a search finds."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pgdverify import progress
from pgdverify.claims.evidence import Evidence
from pgdverify.claims.selection import FIRST_LOOK, monotone_run, online_method, typed
from pgdverify.claims.step_size import allowed_step_size, refuting_rise
from pgdverify.engines.tuned import replay
from pgdverify.evidence import rates
from pgdverify.evidence.spectrum import MOST_DENSE_WEIGHTS
from pgdverify.evidence.trace import epoch_constants, norms
from pgdverify.methods import Batch, Method, Online
from pgdverify.problems.problem import Problem
from pgdverify.training.run import Run

# A search brackets its boundary by factors of 4, then narrows it to 0.3 %.
STRIDE = 4.0
MOST_STRIDES = 12
BISECTIONS = 9
# In Network.operations: the searches on a run of this cost take about half a second.
QUICK = 50_000_000


class Figure(NamedTuple):
    label: str
    value: float | None
    """None where there is none, or none was found."""

    @property
    def shown(self) -> float | None:
        """The value that reports print."""
        return self.value


class Ceiling(Figure):
    """A limit on the step size, which is printed rounded down."""

    @property
    def shown(self) -> float | None:
        return None if self.value is None else typed(self.value)


def is_quick(run: Run) -> bool:
    problem = run.problem
    if not isinstance(problem, Problem) or problem.size > MOST_DENSE_WEIGHTS:
        return False
    return run.steps * problem.network.operations <= QUICK


def advise(evidence: Evidence) -> dict[str, Figure]:
    """The searches train from the run's start for as many steps, so their results hold for those alone."""
    method = evidence.run.method
    if method is None or evidence.entries < 2:
        return {}
    return _batch(evidence, method) if isinstance(method, Batch) else _online(evidence, method)


def _batch(evidence: Evidence, method: Batch) -> dict[str, Figure]:
    constant, minimum = evidence.constant, evidence.minimum
    allowed = (
        None if constant.step is None else allowed_step_size(constant.observed, evidence.run.problem.lam or 0)
    )
    safe = evidence.safe_step_size if refuting_rise(evidence) is None else None
    return {
        "proved_safe_eta": Ceiling("η proved safe", safe or None),
        "allowed_eta": Ceiling("1/(C + λ), not a safe η", allowed),
        "stable_eta": Ceiling("2/λ_max at limit, not a safe η", 2 / minimum.largest if minimum else None),
        "monotone_eta": Figure(
            "largest monotone η found", _largest_monotone(evidence.run, method, lambda eta: [Batch(eta)])
        ),
        "observed_rate": Figure("‖∇E‖ ratio a step, observed", rates.observed_batch_rate(evidence.run)),
        "predicted_rate": Figure(
            "‖∇E‖ ratio a step, predicted",
            rates.predicted_batch_rate(minimum, method.eta) if minimum else None,
        ),
    }


def _online(evidence: Evidence, method: Online) -> dict[str, Figure]:
    run, gamma, minimum = evidence.run, evidence.constant.observed, evidence.minimum
    allowed = math.inf if gamma <= 0 else float(method.eta * evidence.trace.allowed[0] / gamma)

    def meets_epoch_condition(beta: float) -> bool:
        return _meets_epoch_condition(run, replace(method, beta=beta))

    least_beta = 0.0
    if not meets_epoch_condition(0.0):
        # (A3) rules out β ≥ 1/η₀, and smaller β are the harder ones.
        highest = 1 / method.eta
        found = meets_epoch_condition(highest) and _boundary(
            lambda x: meets_epoch_condition(typed(1 / x)), 1 / highest
        )
        least_beta = typed(1 / found) if found else math.nan
    # --eta alone brings its own β, so where this run's is that default, a figure must be true with either.
    by_default = method == online_method(method.eta, None)

    def schedules(eta: float) -> list[Method]:
        return [replace(method, eta=eta), *[online_method(eta, None)] * by_default]

    label = f"largest monotone η₀ found{'' if by_default else ' at this β'}"
    return {
        "allowed_eta": Ceiling("(5.12)'s limit, not a safe η₀", None if math.isnan(allowed) else allowed),
        "monotone_eta": Figure(label, _largest_monotone(run, method, schedules)),
        "least_beta": Figure("least β with (5.11), ≈ β₀", None if math.isnan(least_beta) else least_beta),
        "observed_rate": Figure("‖∇E‖ ~ n^x, observed", rates.observed_online_rate(run, method)),
        "predicted_rate": Figure(
            "‖∇E‖ ~ n^x, predicted",
            rates.predicted_online_rate(minimum, method) if minimum and method.beta else None,
        ),
    }


def _meets_epoch_condition(run: Run, method: Online) -> bool:
    """Whether `method` stays finite from the run's start, and (5.11) holds at each epoch with its largest γ."""
    problem = run.problem
    assert isinstance(problem, Problem)
    # A failure in the beginning stands, since γ can only grow.
    for steps in (run.steps // FIRST_LOOK, run.steps):
        gamma, allowed = -math.inf, math.inf
        for first, block in replay(problem, method, run.start, steps):
            if not np.isfinite(norms(block)).all():
                return False
            gammas, limits, _ = epoch_constants(problem, method, first, block)
            gamma, allowed = np.fmax.reduce(gammas, initial=gamma), np.fmin.reduce(limits, initial=allowed)
            if gamma > allowed:
                return False
    return True


def _largest_monotone(run: Run, method: Method, methods: Callable[[float], list[Method]]) -> float | None:
    """Among the values that a report prints in full."""

    def passes(eta: float) -> bool:
        return all(monotone_run(run.problem, each, run.steps, run.start) for each in methods(typed(eta)))

    found = _boundary(passes, method.eta)
    return found and typed(found)


def _boundary(passes: Callable[[float], bool], guess: float) -> float | None:
    """The largest value found to pass, searching from `guess` as if every smaller one passed too."""
    good, bad, trial = 0.0, math.inf, guess
    with progress.task("searching for the step size's limits", MOST_STRIDES + BISECTIONS) as report:
        strides = bisections = 0
        while strides < MOST_STRIDES and bisections <= BISECTIONS and 0 < trial < math.inf:
            good, bad = (trial, bad) if passes(trial) else (good, trial)
            if good and math.isfinite(bad):
                trial, bisections = good * math.sqrt(bad / good), bisections + 1
            else:
                trial, strides = trial * STRIDE if good else trial / STRIDE, strides + 1
            report(1)
    return good or None
