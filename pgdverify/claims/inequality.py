"""Judging an inequality between values of E at every step, with the allowance for rounding."""

from dataclasses import dataclass

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.claims.claim import Outcome
from pgdverify.claims.evidence import Evidence
from pgdverify.constants.allowance import Steps
from pgdverify.findings import Verdict
from pgdverify.training.run import DOUBLE_ROUNDOFF

# An excess above this share of E(w⁰) is too large to pass as rounding, even where the allowance covers it.
VISIBLE = 1e-6

NO_STEPS = Outcome(Verdict.INCONCLUSIVE, "The run has no finite step to check; take at least one.")


@dataclass(frozen=True, eq=False)
class Comparison:
    """lhs[n] ≤ rhs[n] for each n."""

    lhs: Floats
    rhs: Floats
    failures: Steps
    """Where it is false beyond the allowance."""
    blurred: Steps
    """Where it is visibly false, but the allowance is larger still."""
    forgiven: int
    """At how many steps it is false within the allowance."""

    def outcome(self, verdict: Verdict, explanation: str) -> Outcome:
        """With the two sides at the first failure or, if there is none, where they come closest."""
        with np.errstate(over="ignore", invalid="ignore"):
            margins = self.rhs - self.lhs
        if np.isnan(margins).all():
            return Outcome(verdict, explanation)
        step = int(self.failures[0]) if self.failures.size else None
        shown = int(np.nanargmin(margins)) if step is None else step
        return Outcome(verdict, explanation, step, self.lhs[shown], self.rhs[shown], np.nanmin(margins))


def least_visible(start_error: Floats) -> Floats:
    return VISIBLE * abs(start_error) + DOUBLE_ROUNDOFF


def compare(lhs: Floats, rhs: Floats, allowance: Floats | float = 0.0) -> Comparison:
    """With an allowance that is already known. A NaN on either side is passed over."""
    with np.errstate(over="ignore", invalid="ignore"):
        failing = lhs - rhs > allowance
    return Comparison(
        lhs, rhs, np.flatnonzero(failing), np.empty(0, np.intp), int((~failing & (lhs > rhs)).sum())
    )


def compare_errors(evidence: Evidence, rhs: Floats) -> Comparison:
    """E after each step against `rhs`, which is E before it plus terms that are accurate."""
    error = evidence.run.error
    lhs = error[1 : len(rhs) + 1]
    with np.errstate(over="ignore", invalid="ignore"):
        excess = lhs - rhs
    # Each E is rounded at least once, so an excess within that needs no finer allowance.
    suspects = np.flatnonzero(excess > 2 * DOUBLE_ROUNDOFF * np.abs(error[: len(rhs)]))
    overflows = suspects[np.isinf(lhs[suspects])]
    suspects = suspects[np.isfinite(lhs[suspects])]
    beyond = excess[suspects] > evidence.allowance.error_change(suspects)
    visible = excess[suspects] > least_visible(error[0])
    failures = np.union1d(suspects[beyond], overflows)
    return Comparison(
        lhs, rhs, failures, suspects[visible & ~beyond], int((excess > 0).sum()) - len(failures)
    )


def undecided_steps(evidence: Evidence, comparison: Comparison) -> Outcome | None:
    """The outcome where nothing failed, yet some step could not be judged."""
    if comparison.blurred.size:
        return comparison.outcome(
            Verdict.INCONCLUSIVE,
            f"It fails at step {comparison.blurred[0]}, but rounding is amplified so much there "
            "that it could be the cause. Higher precision or smaller weights would decide.",
        )
    if evidence.entries <= evidence.run.steps:
        return comparison.outcome(
            Verdict.INCONCLUSIVE,
            f"True until entry {evidence.entries}, where the run stops being finite. A smaller η would decide.",
        )
    return None


def told_apart(first: float, second: float) -> tuple[str, str]:
    """Both numbers, with enough digits to show how they differ."""
    digits = next((n for n in range(3, 16) if f"{first:.{n}g}" != f"{second:.{n}g}"), 15) + 1
    return f"{first:.{digits}g}", f"{second:.{digits}g}"
