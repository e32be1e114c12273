"""The hypothesis on the step size: (24) for batch descent, and (A3) with (5.11) for the online method."""

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.claims.claim import Claim, Outcome, Role, Statement
from pgdverify.claims.descent import CONSTANT_ACCURACY
from pgdverify.claims.evidence import Evidence
from pgdverify.claims.inequality import Comparison, compare
from pgdverify.claims.monotone import rises
from pgdverify.findings import Verdict
from pgdverify.methods import Batch, Online
from pgdverify.problems.problem import Problem
from pgdverify.wording import rounded_down, rounded_up

NO_CONSTANT = Outcome(
    Verdict.INCONCLUSIVE,
    "No step moves the weights beyond rounding, so none shows a constant; one that does would decide.",
)


def judge_step_size(evidence: Evidence) -> Outcome:
    method = evidence.run.method
    assert method is not None
    outcome = _batch(evidence, method) if isinstance(method, Batch) else _online(evidence, method)
    if outcome.verdict in (Verdict.PROVED, Verdict.UNMET):
        return outcome
    # The observed constant says nothing of a step that overflows, and too little of one that rounding blurs.
    if evidence.entries <= evidence.run.steps:
        doubt = f"The run overflows at entry {evidence.entries}, where no constant can be measured"
    elif outcome.verdict is Verdict.HOLDS and (step := _contradicting_rise(evidence)) is not None:
        doubt = f"It passes with the observed constant, but only within rounding: E rises at step {step}"
    else:
        return outcome
    return outcome._replace(
        verdict=Verdict.INCONCLUSIVE, explanation=f"{doubt}. A smaller η or scaled data would decide."
    )


def _contradicting_rise(evidence: Evidence) -> int | None:
    """A step of the method cannot both pass and raise E. An observed loop's may be another method's."""
    comparison = rises(evidence)
    steps = [*comparison.blurred[:1], *([] if evidence.run.observed else comparison.failures[:1])]
    return min(steps, default=None)


def refuting_rise(evidence: Evidence) -> int | None:
    """The first step at which E rises although η is under the safe one, so that the run is not that method's."""
    method = evidence.run.method
    if method is None or not method.eta < evidence.safe_step_size:
        return None
    comparison = rises(evidence)
    return min([*comparison.blurred[:1], *comparison.failures[:1]], default=None)


def allowed_step_size(constant: float, lam: float) -> float:
    return float(allowed_step_sizes(constant, lam))


@np.errstate(divide="ignore", over="ignore")
def allowed_step_sizes(constants: Floats | float, lam: Floats | float) -> Floats:
    """The right side of (24). Where E curves downwards, it allows any η."""
    curvature = np.add(constants, lam)
    return np.where(curvature > 0, 1 / curvature, np.inf)


def _batch(evidence: Evidence, method: Batch) -> Outcome:
    eta, safe, lam = method.eta, evidence.safe_step_size, evidence.run.problem.lam or 0.0
    if (step := refuting_rise(evidence)) is not None:
        explanation = (
            f"E rises at step {step}, which exact batch descent cannot do at η = {eta:g} from this start. "
            "So these are not its steps, and nothing is shown of them. See update-rule."
        )
        return Outcome(Verdict.INCONCLUSIVE, explanation)
    if eta < safe:
        explanation = f"η is {eta:g}, and every η < {rounded_down(safe, 4)} is proved safe from this start."
        return Outcome(Verdict.PROVED, explanation, None, eta, safe, safe - eta)
    constant = evidence.constant
    if constant.step is None:
        return NO_CONSTANT
    allowed = allowed_step_size(constant.observed, lam)
    proved = f"η < {rounded_down(safe)} is proved safe" if safe else "No η is proved safe"
    # The user's function is only called, so its C comes from differences and has their error.
    if not isinstance(evidence.run.problem, Problem) and eta < allowed <= eta * (1 + CONSTANT_ACCURACY):
        explanation = (
            f"η is {eta:g}, which is the limit of (24) to within rounding. A smaller η would decide."
        )
        return Outcome(Verdict.INCONCLUSIVE, explanation, None, eta, allowed, allowed - eta)
    observed = f"with this run's C = {constant.observed:.4g}"
    if eta < allowed:
        product = rounded_down(eta * (constant.observed + lam))
        explanation = (
            f"η is {eta:g}, and η(C + λ) = {product} < 1 {observed}; another η has another C. {proved}."
        )
        return Outcome(Verdict.HOLDS, explanation, None, eta, allowed, allowed - eta)
    with np.errstate(over="ignore"):
        failing = eta * (constant.per_step + lam) >= 1
    failing[constant.step] = True
    explanation = (
        f"η is {eta:g}, but (24) needs less than {rounded_down(allowed, 4)} {observed}. That is no safe η, since "
        f"another has another C. {proved}."
    )
    return Outcome(Verdict.UNMET, explanation, int(failing.argmax()), eta, allowed, allowed - eta)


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


def _online(evidence: Evidence, method: Online) -> Outcome:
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


STEP_SIZE = Claim(
    "step-size",
    Role.HYPOTHESIS,
    judge_step_size,
    batch=Statement("(24)", "η < 1/(C + λ)", r"\eta < \frac{1}{C + \lambda}"),
    online=Statement(
        "(A3), (5.11), (5.12)",
        "γ ≤ A_n/(η_n B_n), η₀ ≤ 1 and 0 < β < 1/η₀",
        r"\gamma \leq \frac{A_n}{\eta_n B_n},\quad \eta_0 \leq 1,\quad 0 < \beta < 1/\eta_0",
    ),
)
