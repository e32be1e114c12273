"""The online paper's bounds inside an epoch: Lemma 5.2, and (5.14) to (5.17)."""

import math

import numpy as np

from pgdverify.bounds.activations import is_linear
from pgdverify.claims.claim import Outcome, Statement
from pgdverify.claims.evidence import Evidence
from pgdverify.claims.inequality import undecided_steps
from pgdverify.findings import Verdict
from pgdverify.papers.lemmas import measured
from pgdverify.papers.lemmas.judging import (
    LOOSEST,
    TOO_LOOSE,
    Estimate,
    Limited,
    constant_lemma,
    lemma,
    overflowed,
    ratio,
    unless,
)
from pgdverify.papers.shao_wu_liu import measures
from pgdverify.precision import DOUBLE_ROUNDOFF
from pgdverify.training.run import Run
from pgdverify.wording import exceeding, rounded_up


def checked_points(evidence: Evidence) -> str:
    """The points within each epoch at which every sample was visited; "" if that is after every update."""
    stride, inner = measures.epochs(evidence).stride, len(measured.problem_of(evidence).data) - 1
    if stride == 1:
        return ""
    return f"after every {stride:,} updates ({inner // stride:,} of an epoch's {inner:,} inner points)"


def estimate_hidden_norm(evidence: Evidence) -> Estimate:
    norms = measures.epochs(evidence).terms.hidden_norm
    unmet = ""
    if is_linear(measured.problem_of(evidence).model.activation):
        unmet = "The identity is unbounded, against (A1), so there is no C1 for every x."
    return Estimate(Limited("C1", norms, measures.network_bounds(evidence).hidden_norm), norms, unmet=unmet)


def estimate_hidden_change(evidence: Evidence) -> Estimate:
    terms = measures.epochs(evidence).terms
    changes = np.where(terms.planned > 0, terms.hidden_change, math.nan)
    points = checked_points(evidence)
    return Estimate(
        Limited("C2", changes, measures.network_bounds(evidence).hidden_change),
        terms.planned,
        scope=points and f"Checked for j = l, and for every j at the epoch's end and {points}.",
    )


def estimate_deviation(evidence: Evidence) -> Estimate:
    terms, bounds = measures.epochs(evidence).terms, measures.network_bounds(evidence)
    needed = ratio(terms.deviation, measured.step_sizes(evidence) * terms.planned)
    curvature = np.where(np.isnan(needed), math.nan, terms.sample_curvature)
    return Estimate(
        Limited("C3", needed, bounds.deviation),
        terms.planned,
        Limited("‖r_j‖/η_n over the move so far", curvature, bounds.sample_curvature),
    )


def estimate_hidden_push(evidence: Evidence) -> Estimate:
    pushes = measures.epochs(evidence).terms.hidden_push
    return Estimate(Limited("C4", pushes, measures.network_bounds(evidence).hidden_push), pushes)


def judge_hidden_weights(evidence: Evidence) -> Outcome:
    problem, terms = measured.problem_of(evidence), measures.epochs(evidence).terms
    samples, radius = len(problem.data), measures.start_radius(evidence)
    push = measures.network_bounds(evidence).hidden_push
    # The norm and M_j are rounded; a push is needed only beyond that.
    needed = Limited("C4", terms.needed_push - 4 * DOUBLE_ROUNDOFF * radius, push).comparison()
    if needed.failures.size:
        epoch = needed.failures[0]
        value, limit = exceeding(needed.lhs[epoch], push)
        return needed.outcome(
            Verdict.VIOLATED,
            f"In epoch {epoch} a hidden unit's weights reach {terms.unit_norm[epoch]:.4g} and pass M_j: from "
            f"M₀ = {rounded_up(radius, 4)} that takes C4 = {value}, above the paper's {limit}.",
        )
    if (unknown := np.flatnonzero(np.isnan(terms.unit_norm))).size:
        return overflowed(int(unknown[0]))
    rate = 2 * problem.lam / samples
    growth = np.expm1(samples * np.log1p(rate))
    ceiling = radius * (1 + growth) + push * (growth / rate if rate else samples)
    if not math.isfinite(ceiling):
        return Outcome(Verdict.INCONCLUSIVE, "M overflows. A moderate λ and smaller weights would decide.")
    largest = terms.unit_norm.max()
    explanation = (
        f"After every update j, each ‖w_i‖ is within M_j. They reach {largest:.4g}; M₀ is {rounded_up(radius, 4)} and "
        f"M is {rounded_up(ceiling, 4)}."
    )
    holds = Outcome(Verdict.HOLDS, explanation, None, largest, ceiling, ceiling - largest)
    return undecided_steps(evidence, needed) or unless(ceiling / LOOSEST > largest, TOO_LOOSE, holds)


def _needs_penalty(run: Run) -> str | None:
    return None if run.problem.lam else "λ is 0, so there is no M₀ to start from."


HIDDEN_OUTPUT_BOUND = constant_lemma(
    "hidden-output-bound",
    estimate_hidden_norm,
    Statement("Lemma 5.2, (5.7)", "‖G(x)‖ ≤ C1", r"\|G(x)\| \leq C_1"),
)

HIDDEN_OUTPUT_CHANGE = constant_lemma(
    "hidden-output-change",
    estimate_hidden_change,
    Statement(
        "Lemma 5.2, (5.8)",
        "within an epoch, the hidden outputs move by at most C2 times their weights' updates",
        r"\|\psi^{n,l,j}\| \leq C_2 \sum_{i \geq 1}"
        r" \left(\|\sum_{k<l} \Delta_{ik}\| + \sum_{k<l} \|r_{ik}\|\right)",
    ),
)

UPDATE_DEVIATION = constant_lemma(
    "update-deviation",
    estimate_deviation,
    Statement(
        "Lemma 5.2, (5.9)",
        "ΣΣ‖r_ij‖ ≤ C3 η_n ΣΣ‖Δ_ij‖",
        r"\sum_i \sum_j \|r_{ij}\| \leq C_3\, \eta_n \sum_i \sum_j \|\Delta_{ij}\|",
    ),
)

HIDDEN_GRADIENT_BOUND = constant_lemma(
    "hidden-gradient-bound",
    estimate_hidden_push,
    Statement(
        "(5.14)",
        "a sample's gradient in a hidden unit's weights is at most C4",
        r"\|g_j'\, w_{0i}\, g'\, \xi^j\| \leq C_4 = \sup|g_j'|\, \sup|g'|\, \sup\|w_0\|\, \max\|\xi^j\|",
    ),
)

WITHIN_EPOCH_BOUND = lemma(
    "inner-weight-bound",
    judge_hidden_weights,
    Statement(
        "(5.14)–(5.17)",
        "after update j, ‖w_i‖ ≤ M_j = (1 + 2λ/J) M_{j−1} + C4",
        r"\|w_i^{nJ+j}\| \leq M_j = M_{j-1} + C_4 + \frac{2\lambda}{J} M_{j-1} \leq M",
    ),
    obstacle=_needs_penalty,
)
