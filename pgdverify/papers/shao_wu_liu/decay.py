"""What the online paper says falls like 1/n: (5.19), (5.22), (5.23) and (5.25).

Each is at most a constant times η_n, which is checked at every epoch, and (5.5) turns that into 1/n.
"""

import math

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.claims.claim import Statement
from pgdverify.claims.evidence import Evidence
from pgdverify.evidence.allowance import UNDERFLOW, Steps, weight_rounding
from pgdverify.papers.lemmas import measured
from pgdverify.papers.lemmas.judging import Estimate, Limited, Rounding, constant_lemma, ratio
from pgdverify.papers.shao_wu_liu import measures
from pgdverify.papers.shao_wu_liu.within_epoch import checked_points
from pgdverify.precision import DOUBLE_ROUNDOFF
from pgdverify.problems.problem import Problem
from pgdverify.training.run import Run


def _falling(
    evidence: Evidence,
    name: str,
    values: Floats,
    limit: float,
    proof_step: Limited,
    power: int = 1,
    rounding: Rounding | None = None,
) -> Estimate:
    """values ≤ C/n^power for n ≥ 1, given values ≤ limit · η_n^power."""
    beta, n = measured.schedule_of(evidence).beta, measured.step_numbers(evidence)
    scales = np.where(n > 0, n**power, math.nan)
    constant = Limited(
        name,
        values * scales,
        limit / np.float64(beta) ** power + UNDERFLOW,
        rounding and (lambda steps: rounding(steps) * scales[steps]),
    )
    unmet = "" if beta else "β is 0, against (A3), so nothing falls with n."
    return Estimate(constant, values + measures.epochs(evidence).terms.travel, proof_step, unmet)


def estimate_update_squares(evidence: Evidence) -> Estimate:
    moves, limit = evidence.trace.sample_moves, measures.network_bounds(evidence).gradient_squares
    moves = np.where(np.isfinite(moves), moves, math.nan)
    step = Limited("B_n/η_n²", ratio(moves, measured.step_sizes(evidence) ** 2), limit)
    return _falling(evidence, "C5", moves, limit, step, power=2)


def estimate_travel(evidence: Evidence) -> Estimate:
    epochs, sizes = measures.epochs(evidence), measured.step_sizes(evidence)
    limit = measures.network_bounds(evidence).travel
    units = math.sqrt(measured.problem_of(evidence).network.hidden + 1)

    def rounding(steps: Steps) -> Floats:
        return ratio(units * weight_rounding(evidence.run, steps), sizes[steps])

    # Either side of the first inequality in (5.22): the stored weights' move, and the exact updates' lengths.
    lengths = np.maximum(ratio(epochs.unit_lengths, sizes), epochs.terms.travel)
    step = Limited("the epoch's move over η_n", lengths, limit, rounding)
    return _falling(evidence, "C6", sizes * epochs.terms.travel, limit, step)


def estimate_gradient_norm_change(evidence: Evidence) -> Estimate:
    run, bounds, epochs = evidence.run, measures.network_bounds(evidence), measures.epochs(evidence)
    gradient = run.gradient_norm[: evidence.entries]
    changes = np.where(np.isnan(epochs.terms.travel), math.nan, np.abs(np.diff(gradient)))

    def in_norms(steps: Steps) -> Floats:
        ends = np.stack([steps, steps + 1])
        errors = (
            evidence.allowance.at_entries(ends)[1] + (run.problem.size + 2) * DOUBLE_ROUNDOFF * gradient[ends]
        )
        total: Floats = errors.sum(axis=0) + UNDERFLOW
        return total

    step = Limited(
        "the change of ‖∇E‖ over the epoch's move",
        ratio(changes, epochs.lengths),
        bounds.curvature,
        lambda steps: ratio(in_norms(steps), epochs.lengths[steps]),
    )
    return _falling(
        evidence,
        "C7",
        changes,
        bounds.curvature * bounds.travel,
        step,
        rounding=lambda steps: in_norms(steps) + bounds.curvature * weight_rounding(run, steps),
    )


def estimate_gradient_change(evidence: Evidence) -> Estimate:
    terms, bounds = measures.epochs(evidence).terms, measures.network_bounds(evidence)
    curvature = np.where(terms.planned > 0, terms.curvature, math.nan)
    step = Limited("the change of ∇E over the move so far", curvature, bounds.curvature)
    estimate = _falling(evidence, "C8", terms.gradient_change, bounds.curvature * bounds.travel, step)
    points = checked_points(evidence)
    return estimate._replace(scope=points and f"Checked {points}.")


def needs_inner_points(run: Run) -> str | None:
    lone = isinstance(run.problem, Problem) and len(run.problem.data) == 1
    return "With one sample, an epoch has no inner points." if lone else None


UPDATE_SQUARES = constant_lemma(
    "update-squares-sum",
    estimate_update_squares,
    Statement(
        "(5.19)", "B_n ≤ C5/n², so Σ B_n is finite", r"B_n \leq C_5/n^2,\quad \sum_n \gamma B_n < \infty"
    ),
)

EPOCH_MOVE = constant_lemma(
    "epoch-move-bound",
    estimate_travel,
    Statement(
        "(5.22)",
        "an epoch moves the weights by at most C6/n",
        r"\sum_i \|w_i^{(n+1)J} - w_i^{nJ}\| \leq \sum_i \sum_j \|\Delta_j^n w_i^{nJ+j-1}\| \leq C_6/n",
    ),
)

GRADIENT_NORM_CHANGE = constant_lemma(
    "gradient-norm-change",
    estimate_gradient_norm_change,
    Statement(
        "(5.23)",
        "an epoch changes ‖∇E‖ by at most C7/n",
        r"\left|\, \|\nabla E(W^{(n+1)J})\| - \|\nabla E(W^{nJ})\|\, \right| \leq C_7/n",
    ),
)

WITHIN_EPOCH_GRADIENT_CHANGE = constant_lemma(
    "inner-gradient-change",
    estimate_gradient_change,
    Statement(
        "(5.25)",
        "within an epoch, ∇E changes by at most C8/n",
        r"\|\nabla E(W^{nJ+j}) - \nabla E(W^{nJ})\| \leq C_8/n",
    ),
    obstacle=needs_inner_points,
)
