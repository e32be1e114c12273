"""The recurrent paper's analysis of one step: Lemma 2's (13), and (19), (21) and (22)."""

import math

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.claims.claim import Outcome, Statement
from pgdverify.claims.descent import CONSTANT_ACCURACY
from pgdverify.claims.evidence import Evidence
from pgdverify.evidence.allowance import UNDERFLOW, VISIBLE, Steps, least_visible
from pgdverify.papers.ding_wang import measures
from pgdverify.papers.lemmas.judging import (
    LOST_IN_ROUNDING,
    Estimate,
    Limited,
    compare_within,
    constant_lemma,
    equality,
    lemma,
    needs_neuron,
    ratio,
    unless,
)
from pgdverify.precision import DOUBLE_ROUNDOFF
from pgdverify.wording import rounded_up


def _estimate(evidence: Evidence, name: str, sums: Floats, limit: float, proof_step: Limited) -> Estimate:
    """sums ≤ C‖Δw‖²."""
    lengths = measures.batch_steps(evidence).move_lengths
    needed = ratio(ratio(sums, lengths), lengths)
    where_moved = np.where(np.isnan(needed), math.nan, proof_step.values)
    return Estimate(Limited(name, needed, limit), sums, proof_step._replace(values=where_moved))


def estimate_input_change(evidence: Evidence) -> Estimate:
    terms, bounds = measures.batch_steps(evidence).terms, measures.neuron_bounds(evidence)
    step = Limited("|ΔS| over what the sample before allows", terms.change_growth, 1.0)
    return _estimate(evidence, "C(13)", terms.largest_change**2, bounds.input_change, step)


def estimate_output_remainder(evidence: Evidence) -> Estimate:
    terms, bounds = measures.batch_steps(evidence).terms, measures.neuron_bounds(evidence)
    changes = np.sqrt(terms.change_squares)
    step = Limited(
        "Σδ₃/Σ|ΔS|²", ratio(ratio(terms.output_remainder, changes), changes), bounds.error_curvature
    )
    return _estimate(evidence, "C(21)", terms.output_remainder, bounds.output_remainder, step)


def estimate_feedback_remainder(evidence: Evidence) -> Estimate:
    terms, bounds = measures.batch_steps(evidence).terms, measures.neuron_bounds(evidence)
    step = Limited("|δ₁ + δ₂| over what the sample before allows", terms.remainder_growth, 1.0)
    return _estimate(evidence, "C(22)", terms.feedback_remainder, bounds.feedback_remainder, step)


def judge_error_change(evidence: Evidence) -> Outcome:
    run, steps = evidence.run, measures.batch_steps(evidence)
    terms, error = steps.terms, run.error[: evidence.entries]
    change = np.diff(error)
    expansion = steps.linear + steps.penalty_remainder + terms.feedback_remainder + terms.output_remainder
    expansion[np.isinf(expansion)] = math.nan
    size = (
        steps.move_lengths * run.gradient_norm[: len(change)] + steps.penalty_remainder + terms.remainder_size
    )

    def rounding(suspects: Steps) -> Floats:
        # The terms reach the step's end from its start, so there they are rounded at the start's scale.
        before, after = run.weight_norm[suspects], run.weight_norm[suspects + 1]
        scale = 1 + np.fmax(before / after, 1)
        linear = evidence.allowance.at_entries(suspects)[1] * steps.move_lengths[suspects]
        total: Floats = scale * evidence.allowance.error_change(suspects) + 2 * linear
        return total

    accuracy = CONSTANT_ACCURACY * size + 2 * DOUBLE_ROUNDOFF * np.abs(error[:-1]) + UNDERFLOW**2
    gaps = np.abs(change - expansion)
    visible = np.maximum(least_visible(evidence.run.error[0]), VISIBLE * np.abs(change))
    mismatch = compare_within(gaps, np.zeros(len(gaps)), accuracy, rounding, visible)
    outcome = equality(
        evidence,
        change,
        expansion,
        mismatch,
        "Step {step} changes E by {lhs}, but the terms of (19) add up to {rhs}.",
        "At every step the terms add up to the recorded change of E, "
        f"to within {rounded_up(float(np.fmax.reduce(gaps)), 2)}.",
    )
    return unless(not (size > accuracy).any(), LOST_IN_ROUNDING, outcome)


INPUT_CHANGE_BOUND = constant_lemma(
    "input-change-bound",
    estimate_input_change,
    Statement("Lemma 2, (13)", "|ΔS^j|² ≤ C‖Δw‖²", r"|\Delta S^{m,j}|^2 \leq C \|\Delta w^m\|^2"),
    obstacle=needs_neuron,
)

ERROR_CHANGE_TERMS = lemma(
    "error-change-terms",
    judge_error_change,
    Statement(
        "(19)",
        "ΔE = Δw·∇E + λ‖Δw‖² + Σ [g_j′ (δ₁ + δ₂) + δ₃]",
        r"\Delta E = \Delta w \cdot \nabla E + \lambda \|\Delta w\|^2"
        r" + \sum_j [g_j' (\delta_1 + \delta_2) + \delta_3]",
    ),
    obstacle=needs_neuron,
)

OUTPUT_REMAINDER_BOUND = constant_lemma(
    "output-remainder-bound",
    estimate_output_remainder,
    Statement("(21)", "Σ δ₃ ≤ C‖Δw‖²", r"\sum_j \delta_3^{m,j} \leq C \|\Delta w^m\|^2"),
    obstacle=needs_neuron,
)

FEEDBACK_REMAINDER_BOUND = constant_lemma(
    "feedback-remainder-bound",
    estimate_feedback_remainder,
    Statement(
        "(22)",
        "Σ g_j′ (δ₁ + δ₂) ≤ C‖Δw‖²",
        r"\sum_j g_j'(S^{m,j}) (\delta_1^{m,j} + \delta_2^{m,j}) \leq C \|\Delta w^m\|^2",
    ),
    obstacle=needs_neuron,
)
