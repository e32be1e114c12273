"""(A3) and (5.11), the conditions on η₀ and β."""

import sys

import numpy as np

from pgdverify.claims.claim import Outcome, Statement
from pgdverify.claims.evidence import Evidence
from pgdverify.claims.inequality import Comparison, compare
from pgdverify.claims.step_size import NO_CONSTANT, step_size_claim
from pgdverify.findings import Verdict
from pgdverify.methods import Online
from pgdverify.training.run import Run
from pgdverify.wording import rounded_down, rounded_up

# (2.5) needs η₀ ≤ 1.
LARGEST_ETA = 1.0
# (A3) needs β < 1/η₀.
BETA_TIMES_ETA = 0.8


def online_method(eta: float, beta: float | None) -> Online:
    if beta is None:
        beta = min(float(f"{BETA_TIMES_ETA / eta:.12g}"), sys.float_info.max)
    return Online(eta, beta)


def method_of(run: Run) -> Online:
    """Of a run that the paper covers."""
    assert isinstance(run.method, Online)
    return run.method


def schedule_fault(method: Online) -> Outcome | None:
    """What (2.5) and (A3) rule out before any run."""
    eta, beta = method.eta, method.beta
    if eta > 1:
        return Outcome(Verdict.UNMET, f"η₀ is {eta:g}, but (2.5) needs at most 1.", None, eta, 1, 1 - eta)
    if beta == 0:
        return Outcome(Verdict.UNMET, "β is 0, but (A3) needs a step size that falls.", None, 0, beta, 0)
    if beta * eta >= 1:
        explanation = f"β is {beta:g}, but (A3) needs less than 1/η₀ = {rounded_down(1 / eta, 4)}."
        return Outcome(Verdict.UNMET, explanation, None, beta, 1 / eta, 1 / eta - beta)
    return None


def epoch_condition(evidence: Evidence) -> Comparison:
    """(5.11) at each epoch, with the observed γ."""
    allowed = evidence.trace.allowed
    return compare(np.full(len(allowed), evidence.constant.observed), allowed)


def _condition(evidence: Evidence) -> Outcome:
    method = method_of(evidence.run)
    fault, constant = schedule_fault(method), evidence.constant
    if constant.step is None:
        return fault or NO_CONSTANT
    gamma, allowed = constant.observed, evidence.trace.allowed
    comparison = epoch_condition(evidence)
    if comparison.failures.size:
        epoch = comparison.failures[0]
        observed, needed = rounded_up(gamma, 4), rounded_down(allowed[epoch], 4)
        label, remedy = ("(5.12)", "η₀ is too large") if epoch == 0 else ("(5.11)", "η_n falls too slowly")
        explanation = (
            f"With η₀ = {method.eta:g} and β = {method.beta:g}, {label} fails at epoch {epoch}: "
            f"it needs γ ≤ {needed}, and the observed γ is {observed}, so {remedy}."
        )
        return comparison.outcome(
            Verdict.UNMET, f"{explanation} {fault.explanation}" if fault else explanation
        )
    return fault or comparison.outcome(
        Verdict.HOLDS,
        f"γ is {gamma:.4g} and every epoch allows {rounded_down(np.nanmin(allowed), 4)}, on this run only.",
    )


STEP_SIZE = step_size_claim(
    _condition,
    Statement(
        "(A3), (5.11), (5.12)",
        "γ ≤ A_n/(η_n B_n), η₀ ≤ 1 and 0 < β < 1/η₀",
        r"\gamma \leq \frac{A_n}{\eta_n B_n},\quad \eta_0 \leq 1,\quad 0 < \beta < 1/\eta_0",
    ),
)
