"""The steps towards the limit: (29), (30) and the premises of Lemma 3."""

import math

import numpy as np

from pgdverify.claims.claim import Outcome, Statement
from pgdverify.claims.convergence import judge_gradient_vanishes
from pgdverify.claims.evidence import Evidence
from pgdverify.claims.update_rule import UPDATE_RULE
from pgdverify.evidence.allowance import UNDERFLOW, weight_rounding
from pgdverify.evidence.limit import Fate
from pgdverify.findings import Verdict
from pgdverify.papers.ding_wang import measures
from pgdverify.papers.lemmas import measured
from pgdverify.papers.lemmas.judging import LOST_IN_ROUNDING, compare_within, equality, lemma, unless
from pgdverify.papers.lemmas.limit_point import limit_point_premises
from pgdverify.precision import DOUBLE_ROUNDOFF
from pgdverify.wording import rounded_up


def judge_step_length(evidence: Evidence) -> Outcome:
    run = evidence.run
    if run.observed:
        # That claim knows how another program's steps may be rounded, and it implies this one.
        return UPDATE_RULE.judge(evidence)
    lengths = measures.batch_steps(evidence).lengths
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
    limit, lengths = evidence.limit, measures.batch_steps(evidence).lengths
    explanation, last = f"‖Δw‖ goes from {lengths[0]:.3g} to {lengths[-1]:.3g}.", lengths[-1]
    if limit.fate in (Fate.DIVERGED, Fate.CYCLES):
        return Outcome(Verdict.VIOLATED, f"{explanation} {limit.reason}", len(lengths) - 1, last, 0.0, -last)
    if limit.fate is Fate.CONVERGED:
        return Outcome(Verdict.HOLDS, f"{explanation} The run ends at a strict minimum.", lhs=last)
    return Outcome(Verdict.INCONCLUSIVE, f"{explanation} Reaching a strict minimum would decide.", lhs=last)


STEPS_VANISH = lemma(
    "steps-vanish",
    judge_steps_vanish,
    Statement("(29)", "‖Δw‖ → 0", r"\|\Delta w^m\| \to 0"),
)

STEP_LENGTH = lemma(
    "step-length",
    judge_step_length,
    Statement("(20), (30)", "‖∇E‖ = ‖Δw‖/η", r"\|\nabla E(w^m)\| = \frac{1}{\eta} \|\Delta w^m\|"),
)

LIMIT_POINT_PREMISES = limit_point_premises("Lemma 3", judge_gradient_vanishes, judge_steps_vanish)
