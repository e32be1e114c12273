"""The descent inequality summed over the run: (27), (28) and (31); (5.18), (5.20) and (5.21).

They take the a priori C or γ, as `descent` does: with the run's own largest they could not fail.
"""

import math

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.claims.claim import Outcome, Statement
from pgdverify.claims.evidence import Evidence
from pgdverify.claims.lemmas import measured
from pgdverify.claims.lemmas.judging import (
    LOST_IN_ROUNDING,
    compare_totals,
    compare_within,
    concluded,
    equality,
    lemma,
    needs_model,
    unless,
)
from pgdverify.claims.step_size import STEP_SIZE
from pgdverify.evidence.allowance import UNDERFLOW
from pgdverify.findings import Verdict
from pgdverify.methods import Online
from pgdverify.precision import DOUBLE_ROUNDOFF
from pgdverify.training.run import Run
from pgdverify.wording import rounded_up

LETS_RISE = (
    "But that bound lets E rise, so it tests no descent. An enclosure (--prove) or a smaller η may decide."
)


def _falls(evidence: Evidence) -> Floats:
    """The partial sums of η‖∇E‖², which is ‖Δw‖²/η or A_n/η_n."""
    return np.cumsum(measured.step_sizes(evidence) * evidence.run.gradient_norm[: evidence.entries - 1] ** 2)


def _gives(evidence: Evidence, constant: float) -> Floats:
    """The partial sums of (C + λ)‖Δw‖² or γB_n."""
    method = evidence.run.method
    assert method is not None
    if isinstance(method, Online):
        return constant * np.cumsum(evidence.trace.sample_moves)
    return (constant + measured.problem_of(evidence).lam) * method.eta * _falls(evidence)


def _lacks_bound(evidence: Evidence) -> Outcome | None:
    constant = evidence.constant
    if np.isfinite(_gives(evidence, constant.bound)[-1] + _falls(evidence)[-1]):
        return None
    return Outcome(
        Verdict.INCONCLUSIVE,
        f"The sum overflows with the a priori {constant.symbol}, and with the run's own largest it could not "
        "fail. A tighter bound (--prove) or a smaller problem would decide.",
    )


def _with_bound(evidence: Evidence) -> str:
    return f"With {evidence.constant.symbol} ≤ {rounded_up(evidence.constant.bound)}"


def _if_tested(evidence: Evidence, promised: float, outcome: Outcome) -> Outcome:
    """`promised` is the fall of E over the whole run that the bound on the constant implies."""
    outcome = unless(promised < 0, LETS_RISE, outcome)
    return unless(promised <= 4 * DOUBLE_ROUNDOFF * abs(evidence.run.error[0]), LOST_IN_ROUNDING, outcome)


def judge_descent_sum(evidence: Evidence) -> Outcome:
    if outcome := _lacks_bound(evidence):
        return outcome
    error, constant = evidence.run.error[: evidence.entries], evidence.constant
    falls, gives = _falls(evidence), _gives(evidence, constant.bound)
    promised, fallen = falls - gives, error[0] - error[1:]
    explanation = (
        f"{_with_bound(evidence)}, the steps promise a fall of {promised[-1]:.3g} and E falls by "
        f"{fallen[-1]:.3g}."
    )
    outcome = concluded(
        evidence,
        compare_totals(evidence, promised, fallen, falls + np.abs(gives)),
        f"{_with_bound(evidence)}, steps 0 to {{step}} promise a fall of {{lhs}}, but E falls by {{rhs}}.",
        explanation,
    )
    return _if_tested(evidence, promised[-1], outcome)


def judge_step_squares(evidence: Evidence) -> Outcome:
    run, constant = evidence.run, evidence.constant
    assert run.method is not None
    eta, squares = run.method.eta, run.method.eta * _falls(evidence)
    rate = 1 / eta - constant.bound - measured.problem_of(evidence).lam
    if not rate > 0:
        total = f"Σ‖Δw‖² is {squares[-1]:.3g} so far"
        if STEP_SIZE.judge(evidence).verdict is Verdict.UNMET:
            return Outcome(
                Verdict.UNMET, f"It divides by 1/η − C − λ, which is not positive: (24) fails. {total}."
            )
        return Outcome(
            Verdict.INCONCLUSIVE,
            f"{total}, but 1/η − C − λ is not positive with the a priori C, and with the run's own largest "
            "it could not fail. A tighter bound (--prove) or a smaller η would decide.",
        )
    # Compared in units of E, for which the allowance is.
    error = run.error[: evidence.entries]
    fallen = error[0] - np.maximum(error[1:], 0)
    outcome = concluded(
        evidence,
        compare_totals(evidence, rate * squares, fallen, (rate + 1 / eta) * squares),
        "Up to step {step}, (1/η − C − λ) Σ‖Δw‖² is {lhs}, but E falls by only {rhs}.",
        f"{_with_bound(evidence)}, Σ‖Δw‖² is {squares[-1]:.4g}; the fall of E allows "
        f"{rounded_up(fallen[-1] / rate, 4)}, and E(w⁰) allows {rounded_up(error[0] / rate, 4)}.",
    )
    return _if_tested(evidence, rate * squares[-1], outcome)


def judge_gradient_squares(evidence: Evidence) -> Outcome:
    run, method = evidence.run, measured.schedule_of(evidence)
    if outcome := _lacks_bound(evidence):
        return outcome
    falls, gives = _falls(evidence), _gives(evidence, evidence.constant.bound)
    n, tau = measured.step_numbers(evidence), method.eta / (1 + method.eta * method.beta)
    series = np.cumsum(np.where(n > 0, run.gradient_norm[: len(n)] ** 2 / n, 0))
    allowed = run.error[0] + gives
    outcome = concluded(
        evidence,
        compare_totals(evidence, np.maximum(falls, tau * series), allowed, falls + np.abs(gives)),
        "Up to epoch {step}, Σ η_n‖∇E‖² is {lhs}, above E(W⁰) + γ Σ B_n = {rhs}.",
        f"Σ‖∇E‖²/n is {series[-1]:.3g} so far. {_with_bound(evidence)}, it may be {rounded_up(allowed[-1] / tau)}.",
    )
    if outcome.verdict is Verdict.HOLDS and not method.beta:
        explanation = f"β is 0, against (A3), so nothing keeps the sums finite. {outcome.explanation}"
        return outcome._replace(verdict=Verdict.UNMET, explanation=explanation)
    return _if_tested(evidence, falls[-1] - gives[-1], outcome)


def judge_penalty(evidence: Evidence) -> Outcome:
    run, problem = evidence.run, measured.problem_of(evidence)
    error, data_error = run.error[: evidence.entries], run.data_error[: evidence.entries]
    penalty = (math.sqrt(problem.lam) * evidence.trace.penalised_norm) ** 2
    # E adds the two in one rounding, and the penalty is a sum of `size` squares on either side.
    accuracy = 2 * (problem.size + 6) * DOUBLE_ROUNDOFF * np.abs(error) + (1 + problem.lam) * UNDERFLOW**2
    rest = error - np.maximum(data_error, 0)
    mismatch = compare_within(np.abs(penalty - rest), np.zeros(len(rest)), accuracy)
    if mismatch.failures.size:
        sides = "At entry {step}, λ‖w‖² is {lhs}, but E less the data error is {rhs}."
        return equality(evidence, penalty, rest, mismatch, sides, "")
    start = np.full(len(error) - 1, error[0])
    return concluded(
        evidence,
        compare_totals(evidence, error[1:], start, np.zeros(len(start))),
        "Step {step} ends at E = {lhs}, above E(w⁰) = {rhs}.",
        f"λ‖w‖² is E less the data error and reaches {penalty.max():.4g}; "
        f"E stays within E(w⁰) = {rounded_up(error[0], 4)}.",
    )


def _needs_penalty(run: Run) -> str | None:
    return needs_model(run) or (None if run.problem.lam else "λ is 0, and it divides by λ.")


DESCENT_SUM = lemma(
    "descent-sum",
    judge_descent_sum,
    batch=Statement(
        "(27)",
        "(1/η − C − λ) Σ‖Δw‖² is at most the fall of E",
        r"E(w^{m+1}) \leq E(w^0) - \left(\frac{1}{\eta} - C - \lambda\right) \sum_{k=0}^{m} \|\Delta w^k\|^2",
    ),
    online=Statement(
        "(5.18)",
        "Σ (A_n/η_n − γ B_n) is at most the fall of E",
        r"\sum_{k=0}^{n} (A_k/\eta_k - \gamma B_k) \leq E(W^0) - E(W^{(n+1)J}) \leq E(W^0)",
    ),
)

STEP_SQUARES = lemma(
    "step-squares-sum",
    judge_step_squares,
    batch=Statement(
        "(28)",
        "Σ‖Δw‖² ≤ E(w⁰)/(1/η − C − λ)",
        r"\sum_{k=0}^{m} \|\Delta w^k\|^2 \leq \frac{E(w^0) - E(w^{m+1})}{1/\eta - C - \lambda}"
        r" \leq \frac{E(w^0)}{1/\eta - C - \lambda}",
    ),
)

GRADIENT_SQUARES = lemma(
    "gradient-squares-sum",
    judge_gradient_squares,
    online=Statement(
        "(5.20), (5.21)",
        "τ Σ‖∇E‖²/n ≤ Σ A_n/η_n ≤ E(W⁰) + γ Σ B_n",
        r"\tau \sum_n \frac{\|\nabla E(W^{nJ})\|^2}{n} \leq \sum_n A_n/\eta_n"
        r" \leq E(W^0) + \gamma \sum_n B_n",
    ),
)

PENALTY_WITHIN_ERROR = lemma(
    "penalty-within-error",
    judge_penalty,
    batch=Statement(
        "(31)",
        "λ‖w‖² = E − Σ g_j ≤ E ≤ E(w⁰)",
        r"\lambda \|w^m\|^2 = E(w^m) - \sum_j g_j(S^{m,j}) \leq E(w^m) \leq E(w^0)",
    ),
    obstacle=_needs_penalty,
)
