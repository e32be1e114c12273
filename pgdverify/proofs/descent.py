"""The proof that every start in a box descends to one minimiser."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from pgdverify import kernels, progress
from pgdverify.arguments import Floats, finite_array
from pgdverify.errors import InputError
from pgdverify.methods import Batch
from pgdverify.problems.problem import Problem
from pgdverify.proofs.basins import Basin, Ladder
from pgdverify.proofs.budget import Budget, Undecided
from pgdverify.proofs.certificate import Proof, settled_by_limit
from pgdverify.proofs.enclosed import empty
from pgdverify.proofs.intervals import Intervals
from pgdverify.proofs.subdivision import (
    ROUND,
    Neuron,
    Subdivision,
    Test,
    centres,
    describe,
    is_exhausted,
    narrowest,
)
from pgdverify.proofs.trial_runs import run_trials
from pgdverify.training.run import Run
from pgdverify.verifier.descent import DescentFromBox, widest_ball
from pgdverify.wording import in_full, rounded_up

LARGEST_START = 1e100
PROBES = 8
# A start near a saddle may take this many times the steps that are first allowed.
PATIENCE = 16


class Inflow:
    """Follows the starts into a basin. A later basin must contain the earlier ones.

    `steps` is doubled, up to `most_steps`, for starts that need more.
    """

    def __init__(self, neuron: Neuron, eta: float, starts: Intervals, steps: int, most_steps: int) -> None:
        self.search = Subdivision(neuron, starts, "following the starts into a basin")
        self._most_steps = min(most_steps, ROUND // len(neuron.problem.data))
        self.steps = min(steps, self._most_steps)
        self._neuron, self._eta, self._starts = neuron, eta, starts

    def advance(self, basin: Basin) -> None:
        halves = self.search.advance(self._test(basin), self.steps + 1)
        if not len(halves):
            return
        centre, width = narrowest(halves)
        if is_exhausted(width):
            raise self._lost(centre, basin)
        # A single start that fails saves halving down to it.
        probes, failed = Intervals.of(centres(halves, PROBES)), empty(2 * PROBES, self._neuron.size)
        while self._test(basin)(probes, failed)[0]:
            if self.steps == self._most_steps:
                raise self._lost(failed.lower[0], basin)
            self.steps = min(2 * self.steps, self._most_steps)

    def _test(self, basin: Basin) -> Test:
        neuron, widest = self._neuron, widest_ball(_rows(self._starts), _rows(basin.region))
        test = partial(kernels.boxes.follow_starts, *neuron.leading, neuron.lam, basin.level, self._eta)
        return partial(test, basin.region, self.steps, widest)

    def _lost(self, start: Floats, basin: Basin) -> Undecided:
        return Undecided(
            f"The start {describe(start)} is not shown to descend to E ≤ {in_full(basin.level)} near the "
            f"minimiser within {self.steps:,} steps. Use a smaller box, or another η."
        )


def prove_descent(
    run: Run, budget: Budget, *, starts: float | tuple[ArrayLike, ArrayLike] = 0.5, threads: int | None = None
) -> Proof:
    """`starts` is the half-width of a box around 0, or the box's lower and upper ends."""
    assert isinstance(run.problem, Problem)
    box = _box_of(starts, run.problem.size)
    neuron = Neuron(run.problem, budget, threads)
    if not isinstance(run.method, Batch):
        raise Undecided("The run's method is not batch descent.")
    eta, trials = run.method.eta, run_trials(neuron, run.method, box)
    with progress.task("proving descent from every start") as report:
        ladder = Ladder(neuron, eta, trials.trap, float(trials.highest[0]))
        steps = 2 * trials.steps_to(ladder.best.level) + 32
        inflow = Inflow(neuron, eta, box, steps, PATIENCE * steps)
        # A higher basin is dearer to prove and cheaper to reach, so the two searches get equal effort.
        while not inflow.search.finished:
            if ladder.evaluations > inflow.search.evaluations or not ladder.advance():
                inflow.advance(ladder.best)
            report(1)
    basin = ladder.best
    counts = basin.stability.evaluations, basin.census.search.evaluations, inflow.search.evaluations
    region, trap = _rows(basin.region), trials.trap
    return _proof(DescentFromBox(eta, _rows(box), region, basin.level, inflow.steps, trap, counts), run)


def recheck(problem: Problem, statement: DescentFromBox, budget: Budget) -> None:
    """Repeat the three exhaustive parts, taking the trap as Arb has confirmed it."""
    neuron, starts = Neuron(problem, budget, None), Intervals(*statement.starts)
    run_trials(neuron, Batch(statement.eta), starts)
    basin = Basin(neuron, statement.eta, statement.trap, statement.level, Intervals(*statement.region))
    while not basin.proved:
        basin.advance()
    inflow = Inflow(neuron, statement.eta, starts, statement.steps, statement.steps)
    while not inflow.search.finished:
        inflow.advance(basin)


def _box_of(starts: float | tuple[ArrayLike, ArrayLike], size: int) -> Intervals:
    if isinstance(starts, tuple | list | np.ndarray) and np.iterable(starts) and len(starts) == 2:
        ends = [finite_array("starts", end) for end in starts]
    else:
        half_width = finite_array("starts", starts)  # type: ignore[arg-type]
        ends = [-half_width, half_width] if half_width.ndim == 0 else []
    if not ends or any(end.shape not in ((), (size,)) for end in ends):
        raise InputError(
            f"starts must be one half-width, or a pair (lower, upper) of numbers or of {size} weights each"
        )
    lower, upper = (np.full(size, end + 0.0) for end in ends)
    if np.any(lower > upper) or np.abs([lower, upper]).max() > LARGEST_START:
        raise InputError(
            f"starts runs from {describe(lower)} to {describe(upper)}; put the lower ends first, and keep "
            f"them within ±{LARGEST_START:g}"
        )
    return Intervals(lower, upper)


def _rows(box: Intervals) -> Floats:
    return np.array([box.lower, box.upper])


def _proof(statement: DescentFromBox, run: Run) -> Proof:
    (lower, upper), trap = statement.starts, statement.trap
    symmetric = np.all(upper == upper[0]) and np.all(lower == -upper)
    corners = " to ".join(f"({', '.join(map(in_full, corner))})" for corner in statement.starts)
    box = f"±{in_full(upper[0])}" if symmetric else f"the box from {corners}"
    iteration = f"In exact arithmetic, the iteration from every start in {box}"
    explanation = (
        f"{iteration} never raises E at η = {in_full(statement.eta)}, and converges to one strict local "
        f"minimiser, enclosed to {rounded_up(trap.minimiser_within)}, where "
        f"E = {run.problem.error(trap.centre):.10g}."
    )
    if run.observed or np.any((run.start < lower) | (run.start > upper)):
        return Proof(statement, explanation)
    settles = settled_by_limit(f"{iteration} converges to a strict local minimiser") | {
        "monotone": f"{iteration} never raises E.",
        "weight-bound": f"{iteration} never raises E, so the penalty never exceeds E at the start.",
    }
    return Proof(statement, explanation, settles)
