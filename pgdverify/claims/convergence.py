"""The claims about limits. A finite run can show that it has reached a strict minimum, or never will."""

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.claims.claim import Claim, Outcome, Role, Statement
from pgdverify.claims.evidence import Evidence
from pgdverify.evidence.limit import Fate
from pgdverify.evidence.rates import observed_online_rate, predicted_online_rate
from pgdverify.evidence.spectrum import MOST_DENSE_WEIGHTS
from pgdverify.findings import Verdict
from pgdverify.methods import Online


def judge_isolated_limit(evidence: Evidence) -> Outcome:
    limit = evidence.limit
    if limit.fate is Fate.CONVERGED:
        return Outcome(Verdict.HOLDS, "The limit is a strict minimum, so it is isolated.")
    if limit.fate is Fate.DIVERGED:
        return Outcome(Verdict.UNMET, "No bounded region holds a diverging run.")
    return Outcome(Verdict.INCONCLUSIVE, "Reaching a strict minimum would decide.")


def judge_error_converges(evidence: Evidence) -> Outcome:
    run, limit = evidence.run, evidence.limit
    if limit.fate is Fate.CONVERGED:
        return _outcome(evidence, Verdict.HOLDS, f"E has settled at {run.error[-1]:.10g}.")
    if limit.fate is Fate.UNDECIDED:
        return _outcome(evidence, Verdict.INCONCLUSIVE, "Reaching a strict minimum would decide.")
    if limit.fate is Fate.DIVERGED:
        if run.error[evidence.entries - 1] > run.error[0] or np.isinf(run.error).any():
            return _violation(evidence, limit.reason, run.error, run.error[0])
        return Outcome(
            Verdict.INCONCLUSIVE,
            "The run overflows, so E cannot be followed further. A smaller η would decide.",
        )
    turn = run.error[-limit.period :]
    swing = np.ptp(turn)
    if swing > limit.period * evidence.allowance.error_change(np.array([run.steps - 1]))[0] / np.sqrt(
        run.precision
    ):
        explanation = f"E keeps swinging between {turn.min():.6g} and {turn.max():.6g}. {limit.reason}"
        return Outcome(Verdict.VIOLATED, explanation, run.steps, turn.max(), turn.min(), -swing)
    return Outcome(
        Verdict.INCONCLUSIVE,
        f"E is steady at {run.error[-1]:.6g}, but not at a minimum; reaching one would decide.",
    )


def judge_gradient_vanishes(evidence: Evidence) -> Outcome:
    run, limit = evidence.run, evidence.limit
    gradient = run.gradient_norm
    if limit.fate in (Fate.DIVERGED, Fate.CYCLES):
        return _violation(evidence, limit.reason, gradient, 0.0)
    explanation = f"‖∇E‖ goes from {gradient[0]:.3g} to {gradient[-1]:.3g}."
    if limit.fate is Fate.CONVERGED:
        return _outcome(evidence, Verdict.HOLDS, explanation)
    return _outcome(evidence, Verdict.INCONCLUSIVE, f"{explanation} {_rates(evidence)}")


def judge_weights_converge(evidence: Evidence) -> Outcome:
    run, limit = evidence.run, evidence.limit
    if limit.fate is Fate.DIVERGED:
        return _violation(evidence, limit.reason, run.weight_norm, run.weight_norm[0])
    if limit.fate is Fate.CYCLES:
        assert run.method is not None
        return _violation(evidence, limit.reason, run.method.eta * run.gradient_norm, 0.0)
    return _outcome(
        evidence, Verdict.HOLDS if limit.fate is Fate.CONVERGED else Verdict.INCONCLUSIVE, limit.reason
    )


def _outcome(evidence: Evidence, verdict: Verdict, explanation: str) -> Outcome:
    """The two sides are the Newton step and the length under which it is negligible."""
    step, tolerance = evidence.limit.newton_step, evidence.limit.tolerance
    margin = None if step is None or tolerance is None else tolerance - step
    return Outcome(verdict, explanation, None, step, tolerance, margin)


def _violation(evidence: Evidence, explanation: str, values: Floats, reference: float) -> Outcome:
    """The value at the run's end, or ∞ where the run overflows, against the one that it should stay near."""
    entry = min(evidence.entries, evidence.run.steps)
    value = values[entry] if entry < evidence.entries else np.inf
    return Outcome(Verdict.VIOLATED, explanation, entry, value, reference, reference - value)


def _rates(evidence: Evidence) -> str:
    run, method = evidence.run, evidence.run.method
    observed = observed_online_rate(run, method) if isinstance(method, Online) else None
    if observed is None or not isinstance(method, Online):
        return "Reaching a strict minimum would decide."
    if run.problem.size > MOST_DENSE_WEIGHTS:
        predicted = "the predicted rate comes with the advice on step sizes (--all)"
    elif evidence.minimum is None:
        predicted = "no strict minimum was found nearby to predict the rate"
    else:
        predicted = f"n^{predicted_online_rate(evidence.minimum, method):.2g} is predicted in the limit"
    return f"It now goes like n^{observed:.2g}; {predicted}. Only a proof can decide."


ISOLATED_LIMIT = Claim(
    "isolated-limit",
    Role.HYPOTHESIS,
    judge_isolated_limit,
    batch=Statement(
        "Theorem 1(d)",
        "the run stays in a bounded region whose stationary points are isolated",
        r"\{w \in D : \nabla E(w) = 0\}\ \mathrm{is\ finite}",
    ),
    online=Statement(
        "(A4)",
        "the run stays in a bounded region whose stationary points are isolated",
        r"\{W \in \Phi : \nabla E(W) = 0\}\ \mathrm{is\ finite}",
    ),
)

ERROR_CONVERGES = Claim(
    "error-converges",
    Role.CONCLUSION,
    judge_error_converges,
    batch=Statement("Theorem 1(b)", "E has a limit", r"E(w^m) \to E^*"),
    online=Statement("Theorem 3.3, weak", "E has a limit", r"E(W^{nJ}) \to E^*"),
)

GRADIENT_VANISHES = Claim(
    "gradient-vanishes",
    Role.CONCLUSION,
    judge_gradient_vanishes,
    batch=Statement("Theorem 1(b)", "‖∇E‖ → 0", r"\|\nabla E(w^m)\| \to 0"),
    online=Statement("Theorem 3.3, weak", "‖∇E‖ → 0", r"\|\nabla E(W^k)\| \to 0"),
)

WEIGHTS_CONVERGE = Claim(
    "weights-converge",
    Role.CONCLUSION,
    judge_weights_converge,
    batch=Statement("Theorem 1(d)", "the weights tend to a stationary point", r"w^m \to w^*"),
    online=Statement("Theorem 3.3, strong", "the weights tend to a stationary point", r"W^k \to W^*"),
)
