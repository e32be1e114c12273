"""The summed descent inequality (5.18), and what it bounds: (5.20) and (5.21)."""

import numpy as np

from pgdverify.claims.claim import Outcome, Statement
from pgdverify.claims.evidence import Evidence
from pgdverify.findings import Verdict
from pgdverify.papers.lemmas import measured
from pgdverify.papers.lemmas.judging import compare_totals, concluded, lemma
from pgdverify.papers.lemmas.sums import (
    if_tested,
    judge_descent_sum,
    lacks_bound,
    summed_falls,
    summed_gives,
    with_bound,
)
from pgdverify.wording import rounded_up


def judge_gradient_squares(evidence: Evidence) -> Outcome:
    run, method = evidence.run, measured.schedule_of(evidence)
    if outcome := lacks_bound(evidence):
        return outcome
    falls, gives = summed_falls(evidence), summed_gives(evidence, evidence.constant.bound)
    n, tau = measured.step_numbers(evidence), method.eta / (1 + method.eta * method.beta)
    series = np.cumsum(np.where(n > 0, run.gradient_norm[: len(n)] ** 2 / n, 0))
    allowed = run.error[0] + gives
    outcome = concluded(
        evidence,
        compare_totals(evidence, np.maximum(falls, tau * series), allowed, falls + np.abs(gives)),
        "Up to epoch {step}, Σ η_n‖∇E‖² is {lhs}, above E(W⁰) + γ Σ B_n = {rhs}.",
        f"Σ‖∇E‖²/n is {series[-1]:.3g} so far. {with_bound(evidence)}, it may be {rounded_up(allowed[-1] / tau)}.",
    )
    if outcome.verdict is Verdict.HOLDS and not method.beta:
        explanation = f"β is 0, against (A3), so nothing keeps the sums finite. {outcome.explanation}"
        return outcome._replace(verdict=Verdict.UNMET, explanation=explanation)
    return if_tested(evidence, falls[-1] - gives[-1], outcome)


GRADIENT_SQUARES = lemma(
    "gradient-squares-sum",
    judge_gradient_squares,
    Statement(
        "(5.20), (5.21)",
        "τ Σ‖∇E‖²/n ≤ Σ A_n/η_n ≤ E(W⁰) + γ Σ B_n",
        r"\tau \sum_n \frac{\|\nabla E(W^{nJ})\|^2}{n} \leq \sum_n A_n/\eta_n"
        r" \leq E(W^0) + \gamma \sum_n B_n",
    ),
)

DESCENT_SUM = lemma(
    "descent-sum",
    judge_descent_sum,
    Statement(
        "(5.18)",
        "Σ (A_n/η_n − γ B_n) is at most the fall of E",
        r"\sum_{k=0}^{n} (A_k/\eta_k - \gamma B_k) \leq E(W^0) - E(W^{(n+1)J}) \leq E(W^0)",
    ),
)
