"""Lemmas 5.1 and 5.4 of the online paper: the step sizes, and the condition (5.11) on them."""

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.claims.claim import Outcome, Statement
from pgdverify.claims.descent import CONSTANT_ACCURACY
from pgdverify.claims.evidence import Evidence
from pgdverify.claims.inequality import compare, told_apart
from pgdverify.evidence.allowance import UNDERFLOW, Steps
from pgdverify.findings import Verdict
from pgdverify.papers.lemmas import measured
from pgdverify.papers.lemmas.judging import Limited, lemma, ratio
from pgdverify.papers.shao_wu_liu import measures
from pgdverify.papers.shao_wu_liu.step_size import STEP_SIZE, schedule_fault
from pgdverify.precision import DOUBLE_ROUNDOFF
from pgdverify.wording import rounded_down, rounded_up

# A step size takes three roundings and the other side at most seven. (5.6) is an equality at n = 1, and the
# two sides of (5.4) or (5.5) can round to the same number, so none of them can be compared exactly.
SCHEDULE_ROUNDINGS = 10
# Below this, doubles round to a fixed spacing.
SMALLEST_NORMAL = float(np.finfo(np.float64).smallest_normal)


def judge_schedule(evidence: Evidence) -> Outcome:
    method = measured.schedule_of(evidence)
    eta, beta, n = method.eta, method.beta, np.arange(1.0, evidence.run.steps + 1)
    sizes = method.step_sizes(np.arange(evidence.run.steps + 1))
    before, after = sizes[:-1], sizes[1:]
    recursion, tau = 1 / (1 / before + beta), eta / (1 + eta * beta)
    if not np.isfinite(eta * beta * n[-1] + 1 / eta + beta * n[-1]):
        return Outcome(Verdict.INCONCLUSIVE, "1/η_n overflows. A moderate η₀ and β would decide.")
    relations = [
        ("(5.6) needs τ/n ≤ η_n", tau / n, after),
        ("(5.5) needs η_n < 1/(βn)", after, 1 / (beta * n)),
        ("(5.4) needs η_n < η_{n−1}", after, before),
        ("(2.5) needs η_n ≤ 1/(1/η_{n−1} + β)", after, recursion),
        ("(2.5) needs 1/(1/η_{n−1} + β) ≤ η_n", recursion, after),
    ]
    allowance = SCHEDULE_ROUNDINGS * DOUBLE_ROUNDOFF * np.maximum(np.abs(after), SMALLEST_NORMAL)
    # Entry 0 takes no part, and NaN keeps its place.
    comparisons = {
        text: compare(*(np.r_[np.nan, side] for side in (lhs, rhs, allowance)))
        for text, lhs, rhs in relations
    }
    for text, comparison in comparisons.items():
        if comparison.failures.size:
            epoch = comparison.failures[0]
            lhs, rhs = told_apart(comparison.lhs[epoch], comparison.rhs[epoch])
            return comparison.outcome(
                Verdict.VIOLATED, f"{text}, but at n = {epoch} they are {lhs} and {rhs}."
            )
    if beta == 0:
        return Outcome(Verdict.UNMET, "β is 0, but (2.5) needs β > 0: η_n stays constant.")
    if eta > 1:
        return Outcome(
            Verdict.UNMET, f"η₀ is {eta:g}, but (2.5) needs at most 1. Apart from η_n ≤ 1, it is true."
        )
    return comparisons[relations[0][0]].outcome(
        Verdict.HOLDS,
        f"The step sizes that training uses fall from {eta:g} to {after[-1]:.3g}, between τ/n and ρ/n with "
        f"τ = {rounded_down(tau, 4)} and ρ = {rounded_up(1 / beta, 4)}.",
    )


def _spread_change(evidence: Evidence) -> Limited:
    """The induction on n needs √B_n/η_n to change no faster than the weights, as (5.23) says of ‖∇E‖."""
    lengths = measures.epochs(evidence).lengths[:-1]
    moves = evidence.trace.sample_moves
    spread = ratio(np.sqrt(np.where(moves > UNDERFLOW, moves, np.nan)), measured.step_sizes(evidence))
    spread[np.isinf(spread)] = np.nan

    def rounding(steps: Steps) -> Floats:
        # The samples' gradients are rounded before they are summed, so the bound for their sum covers them.
        errors = evidence.allowance.at_entries(np.stack([steps, steps + 1]))[1].sum(axis=0)
        return ratio(errors + CONSTANT_ACCURACY * spread[steps], lengths[steps])

    values = ratio(np.abs(np.diff(spread)), lengths)
    limit = measures.network_bounds(evidence).spread_curvature
    return Limited("the change of √B_n/η_n over the epoch's move", values, limit, rounding)


def judge_condition_persists(evidence: Evidence) -> Outcome:
    method = measured.schedule_of(evidence)
    if failure := _spread_change(evidence).failure():
        return failure
    if fault := schedule_fault(method):
        return fault
    outcome = STEP_SIZE.judge(evidence)
    if outcome.verdict is Verdict.UNMET and outcome.step:
        explanation = (
            f"(5.12) holds, but (5.11) fails at epoch {outcome.step}. So β = {method.beta:g} is not above "
            "the lemma's β₀, which the paper does not give."
        )
        return outcome._replace(explanation=explanation)
    if outcome.verdict is Verdict.UNMET:
        return outcome._replace(explanation="Its premise (5.12) fails with the observed γ: η₀ is too large.")
    if outcome.verdict is Verdict.HOLDS and evidence.entries <= evidence.run.steps:
        return Outcome(Verdict.INCONCLUSIVE, evidence.limit.reason)
    return outcome


STEP_SIZE_SCHEDULE = lemma(
    "step-sizes-fall",
    judge_schedule,
    Statement(
        "Lemma 5.1, (5.4)–(5.6)",
        "τ/n ≤ η_n < ρ/n, and η_n falls from η₀ ≤ 1",
        r"0 < \eta_n < \eta_{n-1} \leq 1,\quad \tau/n \leq \eta_n < \rho/n",
    ),
)

CONDITION_PERSISTS = lemma(
    "step-condition-persists",
    judge_condition_persists,
    Statement(
        "Lemma 5.4",
        "if (5.11) is true at n = 0 and β > β₀, it is true at every n",
        r"A_0/\eta_0 \geq \gamma B_0,\ \beta > \beta_0\ \Rightarrow\ A_n/\eta_n \geq \gamma B_n",
    ),
)
