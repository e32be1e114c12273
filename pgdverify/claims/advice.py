"""What every theorem's advice on step sizes shares: its figures, and the search for a limit."""

import math
from collections.abc import Callable
from typing import NamedTuple

from pgdverify import progress
from pgdverify.claims.selection import monotone_run, typed
from pgdverify.engines import engine_for
from pgdverify.evidence.spectrum import MOST_DENSE_WEIGHTS
from pgdverify.methods import Method
from pgdverify.training.run import Run

# A search brackets its boundary by factors of 4, then narrows it to 0.3 %.
STRIDE = 4.0
MOST_STRIDES = 12
BISECTIONS = 9
# In Network.operations: the searches on a run of this cost take about half a second.
QUICK = 50_000_000


class Figure(NamedTuple):
    label: str
    value: float | None
    """None where there is none, or none was found."""

    @property
    def shown(self) -> float | None:
        """The value that reports print."""
        return self.value


class Ceiling(Figure):
    """A limit on the step size, which is printed rounded down."""

    @property
    def shown(self) -> float | None:
        return None if self.value is None else typed(self.value)


def is_quick(run: Run) -> bool:
    problem = run.problem
    if run.method is None or (network := problem.kernels) is None or problem.size > MOST_DENSE_WEIGHTS:
        return False
    return engine_for(problem, run.method).tuned and run.steps * network.operations <= QUICK


def largest_monotone(run: Run, method: Method, methods: Callable[[float], list[Method]]) -> float | None:
    """Among the values that a report prints in full. It holds for this start and this many steps alone."""

    def passes(eta: float) -> bool:
        return all(monotone_run(run.problem, each, run.steps, run.start) for each in methods(typed(eta)))

    found = boundary(passes, method.eta)
    return found and typed(found)


def boundary(passes: Callable[[float], bool], guess: float) -> float | None:
    """The largest value found to pass, searching from `guess` as if every smaller one passed too."""
    good, bad, trial = 0.0, math.inf, guess
    with progress.task("searching for the step size's limits", MOST_STRIDES + BISECTIONS) as report:
        strides = bisections = 0
        while strides < MOST_STRIDES and bisections <= BISECTIONS and 0 < trial < math.inf:
            good, bad = (trial, bad) if passes(trial) else (good, trial)
            if good and math.isfinite(bad):
                trial, bisections = good * math.sqrt(bad / good), bisections + 1
            else:
                trial, strides = trial * STRIDE if good else trial / STRIDE, strides + 1
            report(1)
    return good or None
