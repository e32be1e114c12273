"""The steps towards the limit: (5.26), and the premises of Lemmas 5.5 and 5.6."""

from functools import partial

from pgdverify.claims.claim import Outcome, Statement
from pgdverify.claims.convergence import judge_gradient_vanishes
from pgdverify.claims.evidence import Evidence
from pgdverify.evidence.limit import Fate
from pgdverify.findings import Verdict
from pgdverify.papers.lemmas.judging import from_premises, lemma
from pgdverify.papers.lemmas.limit_point import limit_point_premises
from pgdverify.papers.shao_wu_liu import measures
from pgdverify.papers.shao_wu_liu.decay import (
    EPOCH_MOVE,
    GRADIENT_NORM_CHANGE,
    WITHIN_EPOCH_GRADIENT_CHANGE,
    needs_inner_points,
)
from pgdverify.papers.shao_wu_liu.rates import outlook
from pgdverify.papers.shao_wu_liu.sums import GRADIENT_SQUARES
from pgdverify.wording import rounded_up


def judge_within_epoch_gradient(evidence: Evidence) -> Outcome:
    at_starts = judge_gradient_vanishes(evidence, outlook)
    if at_starts.verdict is Verdict.VIOLATED:
        return at_starts
    change = measures.epochs(evidence).terms.gradient_change[-1]
    last = evidence.run.gradient_norm[evidence.entries - 2]
    explanation = (
        f"In the last epoch ‖∇E‖ starts at {last:.3g}, and ∇E changes by up to {rounded_up(change)}."
    )
    if at_starts.verdict is not Verdict.HOLDS:
        return Outcome(Verdict.INCONCLUSIVE, f"{explanation} It follows once gradient-vanishes is decided.")
    if WITHIN_EPOCH_GRADIENT_CHANGE.claim.judge(evidence).verdict is not Verdict.HOLDS:
        return Outcome(
            Verdict.INCONCLUSIVE, f"{explanation} It would follow from (5.25), which is not shown."
        )
    return at_starts._replace(explanation=f"{explanation} It follows from gradient-vanishes and (5.25).")


def judge_sequence_premises(evidence: Evidence) -> Outcome:
    if evidence.limit.fate is Fate.DIVERGED:
        return Outcome(Verdict.UNMET, f"Σ‖∇E‖²/n is not finite. {evidence.limit.reason}")
    premises = {
        "Σ‖∇E‖²/n is finite": GRADIENT_SQUARES.judge(evidence),
        "‖∇E‖ changes by O(1/n)": GRADIENT_NORM_CHANGE.claim.judge(evidence),
    }
    return from_premises(
        premises,
        "With a_n = ‖∇E‖, (5.21) and (5.23) are its premises, and both hold so far. A finite run does not "
        "show the limit (5.24): see gradient-vanishes.",
    )


WITHIN_EPOCH_GRADIENT = lemma(
    "inner-gradient-vanishes",
    judge_within_epoch_gradient,
    Statement("(5.26), (5.27)", "‖∇E‖ → 0 within epochs too", r"\|\nabla E(W^{nJ+j})\| \to 0"),
    obstacle=needs_inner_points,
)

SEQUENCE_PREMISES = lemma(
    "sequence-premises",
    judge_sequence_premises,
    Statement(
        "Lemma 5.5",
        "a_n = ‖∇E‖ has Σ a_n²/n < ∞ and |a_{n+1} − a_n| ≤ μ/n",
        r"\sum_n a_n^2/n < \infty,\quad |a_{n+1} - a_n| \leq \mu/n",
    ),
)

LIMIT_POINT_PREMISES = limit_point_premises(
    "Lemma 5.6", partial(judge_gradient_vanishes, outlook=outlook), EPOCH_MOVE.claim.judge
)
