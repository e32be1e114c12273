"""The claims that something stays bounded: the hypotheses (A1) and (A2), and the bound on the weights."""

import math

import numpy as np

from pgdverify.claims.claim import Claim, Outcome, Role, Statement
from pgdverify.claims.evidence import Evidence
from pgdverify.claims.inequality import compare, told_apart, undecided_steps
from pgdverify.constants.activation_bounds import activation_bounds
from pgdverify.constants.allowance import UNDERFLOW
from pgdverify.constants.limit import FAR_OUTSIDE, Fate
from pgdverify.findings import Verdict
from pgdverify.problems.models import RecurrentNeuron
from pgdverify.problems.problem import Problem
from pgdverify.training.run import Run


def judge_bounded_activation(evidence: Evidence) -> Outcome:
    problem = evidence.run.problem
    if not isinstance(problem, Problem):
        return Outcome(Verdict.NOT_APPLICABLE, "The activations of this error function are not known.")
    sentences = []
    for activation in dict.fromkeys([problem.model.activation, problem.model.output_activation]):
        value, first, second = (bound.value.item() for bound in activation_bounds(activation))
        if math.isinf(value):
            return Outcome(Verdict.UNMET, f"The {activation.name} activation is unbounded.")
        sentences.append(
            f"For {activation.name}, sup |g|, |g′|, |g″| = {value:.3g}, {first:.3g}, {second:.3g}."
        )
    return Outcome(Verdict.PROVED, " ".join(sentences))


def judge_bounded_weights(evidence: Evidence) -> Outcome:
    run, outer = evidence.run, evidence.trace.outer
    if not outer.size:
        return Outcome(Verdict.INCONCLUSIVE, evidence.limit.reason)
    name, largest = "‖w‖", outer.max()
    if isinstance(run.problem, Problem):
        name = "|w₀|" if isinstance(run.problem.model, RecurrentNeuron) else "‖w₀‖"
    fate = evidence.limit.fate
    if fate is Fate.DIVERGED and largest > FAR_OUTSIDE * max(1.0, outer[0]):
        return Outcome(Verdict.UNMET, f"{name} grows with the diverging run, to {largest:.3g}.", lhs=largest)
    if evidence.entries <= run.steps:
        return Outcome(
            Verdict.INCONCLUSIVE,
            f"{name} is at most {largest:.4g} until entry {evidence.entries}, where the run stops being finite. "
            "A smaller η would decide.",
            lhs=largest,
        )
    bound = run.problem.weight_bound(run.error[0])
    held_in = bound is not None and largest <= bound
    if fate is Fate.UNDECIDED and not held_in and largest > outer[:-1].max(initial=largest / 2):
        state = f"has reached {largest:.3g} and is still growing" if run.steps else f"starts at {largest:.3g}"
        remedy = "A penalty or more steps" if bound is None else "More steps or a smaller η"
        return Outcome(Verdict.INCONCLUSIVE, f"{name} {state}. {remedy} would decide.", lhs=largest)
    return Outcome(Verdict.HOLDS, f"{name} is at most {largest:.4g} on this run.", lhs=largest)


def weight_bound_allowance(run: Run, bound: float) -> float:
    """The rounding of a norm on either side, the weights' own resolution, and underflow in E(w⁰)."""
    size, underflow = run.problem.size, UNDERFLOW * (1 + 1 / math.sqrt(run.problem.lam or 1.0))
    return bound * norm_allowance(size, run.precision) + math.sqrt(size) * run.resolution + underflow


def norm_allowance(size: int, precision: float) -> float:
    """Relative to the bound."""
    return 2 * (size + 4) * precision


def judge_weight_bound(evidence: Evidence) -> Outcome:
    run, problem = evidence.run, evidence.run.problem
    if not evidence.entries:
        return Outcome(Verdict.INCONCLUSIVE, evidence.limit.reason)
    bound = problem.weight_bound(run.error[0])
    if problem.lam == 0:
        return Outcome(Verdict.NOT_APPLICABLE, "λ is 0, so nothing holds the weights in.")
    if bound is None and problem.lam is None:
        return Outcome(
            Verdict.NOT_APPLICABLE, "No bound on the weights is known to follow from this penalty."
        )
    if bound is None or (not isinstance(problem, Problem) and (run.data_error < 0).any()):
        return Outcome(Verdict.NOT_APPLICABLE, "The bound needs a data error that is never negative.")
    name = "‖w‖" if problem.penalised.all() else "The norm of the penalised weights"
    norms = evidence.trace.penalised_norm
    if problem.penalised.all():
        norms = run.weight_norm[: evidence.entries + 1]
    comparison = compare(norms, np.full(len(norms), bound), weight_bound_allowance(run, bound))
    if comparison.failures.size:
        entry = comparison.failures[0]
        norm, limit = told_apart(norms[entry], bound)
        return comparison.outcome(
            Verdict.VIOLATED, f"{name} is {norm} at entry {entry}, above the bound {limit}."
        )
    return undecided_steps(evidence, comparison) or comparison.outcome(
        Verdict.HOLDS, f"{name} reaches {norms.max():.4g}; the bound is {bound:.4g}."
    )


_A1 = Statement("(A1)", "|g|, |g′| and |g″| are bounded", r"\sup_t\, |g|,\ |g'|,\ |g''| < \infty")
BOUNDED_ACTIVATION = Claim(
    "bounded-activation", Role.HYPOTHESIS, judge_bounded_activation, batch=_A1, online=_A1
)

BOUNDED_WEIGHTS = Claim(
    "bounded-weights",
    Role.HYPOTHESIS,
    judge_bounded_weights,
    batch=Statement("(A2)", "w₀ stays bounded", r"\sup_m\, |w_0^m| < \infty"),
    online=Statement("(A2)", "the output weights w₀ stay bounded", r"\sup_k\, \|w_0^k\| < \infty"),
)


class _WeightBound(Claim):
    """With a penalty other than L2 there is no λ, and the same argument gives that penalty's own bound."""

    def statement(self, run: Run) -> Statement | None:
        statement = super().statement(run)
        if statement is None or run.problem.lam is not None:
            return statement
        return statement._replace(
            text="‖w‖ is no larger than where the penalty P is at most E(w⁰)",
            formula=r"\|w^m\| \leq \sup\,\{\|w\| : P(w) \leq E(w^0)\}",
        )


WEIGHT_BOUND = _WeightBound(
    "weight-bound",
    Role.CONCLUSION,
    judge_weight_bound,
    batch=Statement("Theorem 1(c)", "‖w‖ ≤ √(E(w⁰)/λ)", r"\|w^m\| \leq \sqrt{E(w^0)/\lambda}"),
    online=Statement("Theorem 3.2, (5.13)", "‖W‖ ≤ √(E(W⁰)/λ)", r"\|W^{nJ}\| \leq \sqrt{E(W^0)/\lambda}"),
)
