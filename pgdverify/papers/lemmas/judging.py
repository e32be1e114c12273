"""What the lemmas' judges share: where a lemma applies, and comparisons whose rounding is found on demand."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.claims.claim import Claim, Outcome, Role, Statement
from pgdverify.claims.descent import CONSTANT_ACCURACY
from pgdverify.claims.evidence import Evidence
from pgdverify.claims.inequality import NO_STEPS, Comparison, told_apart, undecided_steps
from pgdverify.evidence.allowance import UNDERFLOW, Steps, least_visible
from pgdverify.evidence.constant import Constant
from pgdverify.findings import Verdict
from pgdverify.precision import DOUBLE_ROUNDOFF
from pgdverify.problems.models import RecurrentNeuron
from pgdverify.problems.problem import Problem
from pgdverify.proofs.scope import beyond_scope
from pgdverify.training.run import Run
from pgdverify.wording import exceeding, rounded_up

type Judge = Callable[[Evidence], Outcome]
type Rounding = Callable[[Steps], Floats]
type Obstacle = Callable[[Run], str | None]
"""Why a lemma has no meaning on a run, if it has none."""

# A ratio whose denominator is smaller than this has lost its digits to underflow.
SMALLEST_DENOMINATOR = 1e-120
# A bound more than this many times what the run needs would pass a wrong formula too.
LOOSEST = 1000
TOO_LOOSE = "That is too loose to exclude anything. Smaller weights or data may decide."
LOST_IN_ROUNDING = "But every step is lost in rounding; a longer one would decide."


def why_not(run: Run, obstacle: Obstacle | None) -> str | None:
    if limit := beyond_scope(run.problem, run.method):
        return f"The lemmas cover {limit}."
    return obstacle(run) if obstacle else None


def needs_neuron(run: Run) -> str | None:
    recurrent = isinstance(run.problem, Problem) and isinstance(run.problem.model, RecurrentNeuron)
    return None if recurrent else "It is about the recurrent neuron."


def lemma(
    name: str,
    judge: Judge,
    statement: Statement,
    obstacle: Obstacle | None = None,
) -> Claim:
    """`judge` sees only runs with a finite step and no obstacle. Overflow gives it ∞ or NaN silently."""

    def guarded(evidence: Evidence) -> Outcome:
        if reason := why_not(evidence.run, obstacle):
            return Outcome(Verdict.NOT_APPLICABLE, reason)
        if evidence.entries < 2:
            return NO_STEPS
        with np.errstate(all="ignore"):
            return judge(evidence)

    return Claim(name, Role.LEMMA, guarded, statement)


def ratio(part: Floats, whole: Floats) -> Floats:
    """NaN where `whole` is too small to divide by."""
    return np.where(whole > SMALLEST_DENOMINATOR, part / whole, math.nan)


def compare_within(
    lhs: Floats,
    rhs: Floats,
    accuracy: Floats | float,
    rounding: Rounding | None = None,
    visible: Floats | float = math.inf,
) -> Comparison:
    """`accuracy` is allowed everywhere, and the dearer `rounding` is asked about the steps that exceed it.

    An excess that rounding could explain is blurred if it is above `visible`.
    """
    excess = lhs - rhs - accuracy
    suspects = np.flatnonzero(excess > 0)
    beyond = excess[suspects] > (rounding(suspects) if rounding and suspects.size else 0.0)
    blurred = suspects[~beyond & (excess > visible)[suspects]]
    return Comparison(lhs, rhs, suspects[beyond], blurred, int((lhs > rhs).sum() - beyond.sum()))


def compare_totals(evidence: Evidence, lhs: Floats, rhs: Floats, size: Floats) -> Comparison:
    """For sides that add up the changes of E from the start. `size` is the sum of their terms' sizes."""

    def rounding(steps: Steps) -> Floats:
        return np.cumsum(evidence.allowance.error_change(np.arange(steps[-1] + 1)))[steps]

    accuracy = CONSTANT_ACCURACY * size + 4 * DOUBLE_ROUNDOFF * abs(evidence.run.error[0])
    return compare_within(lhs, rhs, accuracy, rounding, least_visible(evidence.run.error[0]))


def concluded(evidence: Evidence, comparison: Comparison, sides: str, explanation: str) -> Outcome:
    """`sides` words a failure, with {lhs}, {rhs} and {step}; `explanation` is for a lemma that holds."""
    if comparison.failures.size:
        step = comparison.failures[0]
        lhs, rhs = told_apart(comparison.lhs[step], comparison.rhs[step])
        return comparison.outcome(Verdict.VIOLATED, sides.format(lhs=lhs, rhs=rhs, step=step))
    if (unknown := np.flatnonzero(~np.isfinite(comparison.lhs - comparison.rhs))).size:
        return overflowed(int(unknown[0]))
    return undecided_steps(evidence, comparison) or comparison.outcome(Verdict.HOLDS, explanation)


def unless(vacuous: bool | np.bool_, why: str, outcome: Outcome) -> Outcome:
    """The outcome, but not `holds` from a check that could not have failed."""
    if vacuous and outcome.verdict is Verdict.HOLDS:
        return outcome._replace(verdict=Verdict.INCONCLUSIVE, explanation=f"{outcome.explanation} {why}")
    return outcome


def equality(
    evidence: Evidence,
    lhs: Floats,
    rhs: Floats,
    mismatch: Comparison,
    sides: str,
    explanation: str,
) -> Outcome:
    """`concluded` for an equation, whose `mismatch` compares |lhs − rhs| with 0."""
    both = Comparison(lhs, rhs, mismatch.failures, mismatch.blurred, mismatch.forgiven)
    outcome = concluded(evidence, both, sides, explanation)
    if outcome.margin is None:
        return outcome
    shown = int(np.nanargmax(mismatch.lhs)) if outcome.step is None else outcome.step
    return outcome._replace(lhs=lhs[shown], rhs=rhs[shown], margin=0.0 - np.nanmax(mismatch.lhs))


def overflowed(step: int) -> Outcome:
    return Outcome(
        Verdict.INCONCLUSIVE, f"Its terms overflow at step {step}. Smaller weights or data would decide."
    )


class Limited(NamedTuple):
    """A quantity with a value for each step, and the a priori limit on it."""

    name: str
    values: Floats
    limit: float
    rounding: Rounding | None = None

    def comparison(self) -> Comparison:
        limits = np.full(len(self.values), self.limit)
        # ∞ is what a sum of squares gives on overflow, so it need not be above a finite limit.
        values = np.where(np.isinf(self.values), math.nan, self.values)
        return compare_within(values, limits, CONSTANT_ACCURACY * self.limit + UNDERFLOW, self.rounding)

    def failure(self) -> Outcome | None:
        comparison = self.comparison()
        if not comparison.failures.size:
            return None
        step = comparison.failures[0]
        value, limit = exceeding(self.values[step], self.limit)
        return comparison.outcome(
            Verdict.VIOLATED, f"At step {step}, {self.name} is {value}, above the a priori bound {limit}."
        )

    def could_fail(self) -> bool:
        return bool(self.limit / LOOSEST <= np.fmax.reduce(np.abs(self.values)))

    def summary(self) -> str:
        largest = rounded_up(float(np.fmax.reduce(self.values)))
        return f"{self.name} is at most {largest}, within the a priori {rounded_up(self.limit)}"


class Estimate(NamedTuple):
    """A lemma that says that a constant exists."""

    constant: Limited
    """The least constant that each step needs."""
    measured: Floats
    """NaN at the steps whose terms overflow."""
    proof_step: Limited | None = None
    """The inequality from which the proof gets the constant: sharper, with a limit that seldom overflows."""
    unmet: str = ""
    """Why the run's settings admit no such constant."""
    scope: str = ""
    """The subset that was checked, if it is one."""


def judge_estimate(evidence: Evidence, estimate: Estimate) -> Outcome:
    constant = estimate.constant
    parts = [part for part in (constant, estimate.proof_step) if part and not np.isnan(part.values).all()]
    failures = [failure for part in parts if (failure := part.failure())]
    if failures:
        return min(failures, key=lambda failure: failure.step or 0)
    bounded = [part for part in parts if math.isfinite(part.limit)]
    if estimate.unmet:
        checked = [f"Still, {part.summary()}." for part in bounded]
        return Outcome(Verdict.UNMET, " ".join([estimate.unmet, *checked]))
    infinite = [np.flatnonzero(np.isinf(part.values)) for part in parts]
    if (unknown := np.unique(np.concatenate([np.flatnonzero(np.isnan(estimate.measured)), *infinite]))).size:
        return overflowed(int(unknown[0]))
    if not parts:
        return Outcome(Verdict.INCONCLUSIVE, "No step moved the weights, so the run shows no constant.")
    if not bounded:
        return Outcome(
            Verdict.INCONCLUSIVE,
            f"The a priori bound on {constant.name} overflows, and the run's own largest value could not "
            "fail. Smaller weights or data would decide.",
        )
    sentences = [f"{'In the proof, ' * (part is not constant)}{part.summary()}." for part in bounded]
    if parts[0] is not bounded[0]:
        largest = float(np.fmax.reduce(constant.values))
        sentences.insert(
            0, f"{constant.name} is at most {rounded_up(largest)}; its a priori bound overflows."
        )
    comparison = next(filter(Limited.could_fail, bounded), bounded[0]).comparison()
    explanation = " ".join([*sentences, estimate.scope]).rstrip()
    outcome = undecided_steps(evidence, comparison) or comparison.outcome(Verdict.HOLDS, explanation)
    return unless(not any(part.could_fail() for part in bounded), TOO_LOOSE, outcome)


class ConstantLemma(NamedTuple):
    claim: Claim
    estimate: Callable[[Evidence], Estimate]
    obstacle: Obstacle | None

    def constant(self, evidence: Evidence) -> Constant | None:
        run = evidence.run
        if why_not(run, self.obstacle) or evidence.entries < 2:
            return None
        with np.errstate(all="ignore"):
            constant = self.estimate(evidence).constant
        return Constant.of(constant.name, constant.values, run.steps, float(constant.limit))


def constant_lemma(
    name: str,
    estimate: Callable[[Evidence], Estimate],
    statement: Statement,
    obstacle: Obstacle | None = None,
) -> ConstantLemma:
    def judge(evidence: Evidence) -> Outcome:
        return judge_estimate(evidence, estimate(evidence))

    return ConstantLemma(lemma(name, judge, statement, obstacle), estimate, obstacle)


def from_premises(premises: dict[str, Outcome], explanation: str) -> Outcome:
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
