"""The steps towards the limits: (29), (30), (5.26), and the premises of Lemmas 3, 5.5 and 5.6.

Those three lemmas are analysis, which no run can contradict. A run can only fail to meet their premises.
"""

import math

import numpy as np

from pgdverify.claims.claim import Outcome, Statement
from pgdverify.claims.convergence import GRADIENT_VANISHES
from pgdverify.claims.evidence import Evidence
from pgdverify.claims.lemmas import measured
from pgdverify.claims.lemmas.decay import (
    EPOCH_MOVE,
    GRADIENT_NORM_CHANGE,
    WITHIN_EPOCH_GRADIENT_CHANGE,
    needs_inner_points,
)
from pgdverify.claims.lemmas.judging import (
    LOST_IN_ROUNDING,
    compare_within,
    equality,
    lemma,
    unless,
)
from pgdverify.claims.lemmas.sums import GRADIENT_SQUARES
from pgdverify.claims.update_rule import UPDATE_RULE
from pgdverify.evidence.allowance import UNDERFLOW, weight_rounding
from pgdverify.evidence.limit import Fate
from pgdverify.findings import Verdict
from pgdverify.methods import Online
from pgdverify.precision import DOUBLE_ROUNDOFF
from pgdverify.wording import rounded_up


def judge_step_length(evidence: Evidence) -> Outcome:
    run = evidence.run
    if run.observed:
        # That claim knows how another program's steps may be rounded, and it implies this one.
        return UPDATE_RULE.judge(evidence)
    lengths = measured.batch_steps(evidence).lengths
    planned = measured.step_sizes(evidence) * run.gradient_norm[: len(lengths)]
    planned[np.isinf(planned + lengths)] = math.nan
    gaps = np.abs(lengths - planned)
    # Training took the very gradient whose norm it recorded, so only the update and the norms are rounded.
    norm_rounding = 2 * (run.problem.size + 4) * DOUBLE_ROUNDOFF * planned
    underflow = measured.step_sizes(evidence) * UNDERFLOW
    accuracy = weight_rounding(run, np.arange(len(gaps))) + norm_rounding + underflow
    outcome = equality(
        evidence,
        lengths,
        planned,
        compare_within(gaps, np.zeros(len(gaps)), accuracy),
        "Step {step} is {lhs} long, but η‖∇E‖ is {rhs}.",
        f"Every step is η‖∇E‖ long, to within {rounded_up(float(np.fmax.reduce(gaps)), 2)}, "
        "so the two vanish together.",
    )
    return unless(not (planned > accuracy).any(), LOST_IN_ROUNDING, outcome)


def judge_steps_vanish(evidence: Evidence) -> Outcome:
    limit, lengths = evidence.limit, measured.batch_steps(evidence).lengths
    explanation, last = f"‖Δw‖ goes from {lengths[0]:.3g} to {lengths[-1]:.3g}.", lengths[-1]
    if limit.fate in (Fate.DIVERGED, Fate.CYCLES):
        return Outcome(Verdict.VIOLATED, f"{explanation} {limit.reason}", len(lengths) - 1, last, 0.0, -last)
    if limit.fate is Fate.CONVERGED:
        return Outcome(Verdict.HOLDS, f"{explanation} The run ends at a strict minimum.", lhs=last)
    return Outcome(Verdict.INCONCLUSIVE, f"{explanation} Reaching a strict minimum would decide.", lhs=last)


def judge_within_epoch_gradient(evidence: Evidence) -> Outcome:
    at_starts = GRADIENT_VANISHES.judge(evidence)
    if at_starts.verdict is Verdict.VIOLATED:
        return at_starts
    change = measured.epochs(evidence).terms.gradient_change[-1]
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


def _premises(premises: dict[str, Outcome], explanation: str) -> Outcome:
    """A premise that fails is unmet: the lemma then promises nothing, and the premise has its own claim."""
    for verdicts, verdict, words in (
        ((Verdict.VIOLATED, Verdict.UNMET), Verdict.UNMET, "fails"),
        ((Verdict.INCONCLUSIVE,), Verdict.INCONCLUSIVE, "is undecided"),
    ):
        for premise, outcome in premises.items():
            if outcome.verdict in verdicts:
                text = f"The premise that {premise} {words}. {outcome.explanation}"
                return outcome._replace(verdict=verdict, explanation=text)
    return Outcome(Verdict.HOLDS, explanation)


def judge_sequence_premises(evidence: Evidence) -> Outcome:
    if evidence.limit.fate is Fate.DIVERGED:
        return Outcome(Verdict.UNMET, f"Σ‖∇E‖²/n is not finite. {evidence.limit.reason}")
    premises = {
        "Σ‖∇E‖²/n is finite": GRADIENT_SQUARES.judge(evidence),
        "‖∇E‖ changes by O(1/n)": GRADIENT_NORM_CHANGE.claim.judge(evidence),
    }
    return _premises(
        premises,
        "With a_n = ‖∇E‖, (5.21) and (5.23) are its premises, and both hold so far. A finite run does not "
        "show the limit (5.24): see gradient-vanishes.",
    )


def judge_limit_point_premises(evidence: Evidence) -> Outcome:
    if isinstance(evidence.run.method, Online):
        steps = EPOCH_MOVE.claim.judge(evidence)
    else:
        steps = judge_steps_vanish(evidence)
    # The gradient vanishes only at a strict minimum, which is bounded and isolated as well.
    premises = {"∇E → 0": GRADIENT_VANISHES.judge(evidence), "the steps vanish": steps}
    return _premises(
        premises,
        "The steps and ∇E vanish, in a neighbourhood of the limit that has no other stationary point.",
    )


STEPS_VANISH = lemma(
    "steps-vanish",
    judge_steps_vanish,
    batch=Statement("(29)", "‖Δw‖ → 0", r"\|\Delta w^m\| \to 0"),
)

STEP_LENGTH = lemma(
    "step-length",
    judge_step_length,
    batch=Statement("(20), (30)", "‖∇E‖ = ‖Δw‖/η", r"\|\nabla E(w^m)\| = \frac{1}{\eta} \|\Delta w^m\|"),
)

WITHIN_EPOCH_GRADIENT = lemma(
    "inner-gradient-vanishes",
    judge_within_epoch_gradient,
    online=Statement("(5.26), (5.27)", "‖∇E‖ → 0 within epochs too", r"\|\nabla E(W^{nJ+j})\| \to 0"),
    obstacle=needs_inner_points,
)

SEQUENCE_PREMISES = lemma(
    "sequence-premises",
    judge_sequence_premises,
    online=Statement(
        "Lemma 5.5",
        "a_n = ‖∇E‖ has Σ a_n²/n < ∞ and |a_{n+1} − a_n| ≤ μ/n",
        r"\sum_n a_n^2/n < \infty,\quad |a_{n+1} - a_n| \leq \mu/n",
    ),
)

_LIMIT_POINT = Statement(
    "Lemma 3",
    "the steps and ∇E vanish, in a bounded region whose stationary points are isolated",
    r"\|z^{k+1} - z^k\| \to 0,\quad \|F(z^k)\| \to 0,\quad \{z : F(z) = 0\}\ \mathrm{is\ finite}",
)
LIMIT_POINT_PREMISES = lemma(
    "limit-point-premises",
    judge_limit_point_premises,
    batch=_LIMIT_POINT,
    online=_LIMIT_POINT._replace(source="Lemma 5.6"),
)
