"""What an observed loop's steps show, each on its own and all together."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgdverify.evidence.allowance import Allowance
from pgdverify.evidence.trace import norms
from pgdverify.loops.arithmetic import coarser_type, in_own_arithmetic
from pgdverify.loops.causes.diagnose import Diagnosis, diagnose
from pgdverify.loops.comparison import Failure, PathComparison
from pgdverify.loops.kinks import kinks_at
from pgdverify.loops.pooling import Pool
from pgdverify.training.run import Run

MOST_SEARCHED = 8


class Steps(NamedTuple):
    """The steps that rounding alone does not explain, up to the first that nothing does."""

    failure: Failure | None
    across_kinks: list[int]
    """Each is the declared step from the other side of a kink."""
    among_kinks: list[int]
    """Each misses by no more than the gradient jumps there, which neither confirms nor refutes it."""


class Audit:
    """For a run with a method and a finite step."""

    @np.errstate(all="ignore")
    def __init__(self, run: Run, allowance: Allowance) -> None:
        self.comparison = comparison = in_own_arithmetic(PathComparison(run, allowance))
        self.residuals = comparison.all_residuals(comparison.declared, np.arange(comparison.steps))
        """The observed end of each step less the declared one."""
        self.misses = np.nan_to_num(norms(self.residuals), nan=np.inf, posinf=np.inf)

    @cached_property
    @np.errstate(all="ignore")
    def steps(self) -> Steps:
        comparison, found = self.comparison, Steps(None, [], [])
        jump = 0.0
        for failure in comparison.failures(comparison.declared, np.arange(comparison.steps), self.residuals):
            # Once many steps are in doubt, one like them is not worth the search.
            if len(found.among_kinks) < MOST_SEARCHED or not failure.miss <= jump:
                jump, explained = kinks_at(comparison, failure.step, self.residuals[failure.step])
                if explained:
                    found.across_kinks.append(failure.step)
                    continue
            if not failure.miss <= 2 * jump:
                return found._replace(failure=failure)
            found.among_kinks.append(failure.step)
        return found

    @cached_property
    @np.errstate(all="ignore")
    def pool(self) -> Pool:
        return Pool(self.comparison, self.residuals, self.steps.across_kinks + self.steps.among_kinks)

    @cached_property
    @np.errstate(all="ignore")
    def diagnosis(self) -> Diagnosis:
        """Of the first step that is in doubt."""
        failure, _, among_kinks = self.steps
        return diagnose(self.comparison, failure.step if failure else among_kinks[0])

    @cached_property
    @np.errstate(all="ignore")
    def suspected_type(self) -> str | None:
        """A coarser type that could have given these gradients, where no cause does."""
        # Even a repeated arithmetic may be the loop's only nearly, as when it accumulates its batch in pieces.
        if self.steps.failure is None:
            return None
        name = coarser_type(self.comparison, self.misses, self.steps.failure.step)
        return None if name is None or self.diagnosis.fits else name

    @property
    def decay_rounds_away(self) -> bool:
        """Whether an update's decay is below the weights' last place, so that it survives only beside the gradient."""
        comparison, rule = self.comparison, self.comparison.declared
        return 0 < 2 * rule.eta * rule.lam / rule.updates(comparison.problem) < 2 * comparison.run.precision

    @property
    def replayed_mixed(self) -> str | None:
        """The name of the loop's arithmetic, if it is known and coarser than the weights."""
        arithmetic = self.comparison.arithmetic
        return arithmetic.name if arithmetic and arithmetic.roundoff > self.comparison.run.precision else None

    @property
    def excuse(self) -> str | None:
        """Words for the loop's mixed precision, if that is all that parts it from the declared method."""
        if self.suspected_type:
            return f"what looks like {self.suspected_type} mixed precision"
        return None if self.steps.failure else self.replayed_mixed
