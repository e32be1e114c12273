"""The search for every stationary point in a level set."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from pgdverify import kernels, progress
from pgdverify.arguments import Floats, positive
from pgdverify.methods import Batch
from pgdverify.problems.problem import Problem
from pgdverify.proofs.budget import Budget, Undecided
from pgdverify.proofs.certificate import Proof, record_of
from pgdverify.proofs.intervals import ULP, Intervals, round_down, round_up
from pgdverify.proofs.matrices import positive_definite
from pgdverify.proofs.subdivision import Neuron, Subdivision, describe, is_exhausted, narrowest
from pgdverify.proofs.traps import NotNear, stationary_point
from pgdverify.training.run import Run
from pgdverify.verifier.network import network_of
from pgdverify.verifier.precision import working_precision
from pgdverify.verifier.rejection import Rejected
from pgdverify.verifier.stationary import StationaryPoint, StationaryPoints
from pgdverify.verifier.trap import Trap
from pgdverify.verifier.verification import BITS
from pgdverify.wording import in_full

# An unsettled box this narrow probably lies at a stationary point, so Newton's method is tried from it.
SUSPICIOUS = 2.0**-8
# Newton's method takes a bounded number of steps, and only the search itself watches the caller's budget.
NEWTON_SECONDS = 3600
# Arb's midpoints and radii overestimate more than ends do, so it gets a smaller box to confirm.
VERIFIER_MARGIN = 2.0
# The explanation names this many points; the statement has them all.
NAMED = 6


class Census:
    """Rules out stationary points with E ≤ level in a box, other than those of `known`."""

    def __init__(
        self, neuron: Neuron, box: Intervals, level: float, known: Sequence[StationaryPoint | Trap]
    ) -> None:
        self.known = list(known)
        self.search = Subdivision(
            neuron, box, f"ruling out other stationary points where E ≤ {in_full(level)}"
        )
        self._neuron, self._box, self._level = neuron, box, level

    def advance(self) -> Floats | None:
        """Do one round, and return a new stationary point if it meets one."""
        neuron = self._neuron
        centres = Intervals.of(np.array([point.centre for point in self.known]).reshape(-1, neuron.size))
        reach = np.array([point.radius for point in self.known])[:, None]
        known = Intervals((centres - reach).upper, (centres + reach).lower)
        halves = self.search.advance(
            partial(kernels.boxes.exclude_stationary, *neuron.leading, neuron.lam, self._level, known)
        )
        if not len(halves):
            return None
        centre, width = narrowest(halves)
        if width < SUSPICIOUS:
            try:
                found = stationary_point(neuron, centre, Budget(NEWTON_SECONDS))
            except NotNear:
                pass
            else:
                is_new = not _holds(known, found) and _holds(self._box, found)
                if is_new and neuron.error(found).lower <= self._level:
                    return found
        if is_exhausted(width):
            raise Undecided(
                f"Near {describe(centre)}, double precision can neither find nor rule out a stationary point "
                f"with E ≤ {in_full(self._level)}: the Hessian is singular there, or E is at the level. "
                "Another λ or level would decide."
            )
        return None


def prove_stationary_points(
    run: Run, budget: Budget, *, level: float | None = None, threads: int | None = None
) -> Proof:
    """The default `level` is just above E at the run's start."""
    assert isinstance(run.problem, Problem)
    level = None if level is None else positive("level", level)
    neuron = Neuron(run.problem, budget, threads)
    if level is None:
        level = float(neuron.error(run.start).upper)
        if not level < 1e100:
            raise Undecided("E is too large at the run's start to search its level set. Give a lower level.")
        level = round_up(level * (1 + 1e-6), digits=4)
    census, points = Census(neuron, neuron.level_box(level), level, ()), []
    with progress.task("finding every stationary point") as report:
        while not census.search.finished:
            if (found := census.advance()) is not None:
                points.append(_isolate(neuron, found, level))
                _require_new(points[-1], points[:-1])
                census.known.append(points[-1])
            report(1)
    points.sort(key=lambda point: (point.least_error, point.centre.tolist()))
    return _proof(StationaryPoints(level, tuple(points), census.search.evaluations), run, neuron)


def recheck(problem: Problem, statement: StationaryPoints, budget: Budget) -> None:
    """Repeat the exhaustive part, taking the listed points as Arb has confirmed them."""
    neuron = Neuron(problem, budget, None)
    census = Census(neuron, neuron.level_box(statement.level), statement.level, statement.points)
    while not census.search.finished:
        if (found := census.advance()) is not None:
            raise Undecided(f"The stationary point {describe(found)} is not listed.")


def _holds(boxes: Intervals, w: Floats) -> bool:
    return bool(((boxes.lower <= w) & (w <= boxes.upper)).all(axis=-1).any())


def _isolate(neuron: Neuron, centre: Floats, level: float) -> StationaryPoint:
    values, basis = np.linalg.eigh(neuron.hessian_ball(centre)[0])
    index, gap = int((values < 0).sum()), round_down(np.abs(values).min() / 2)
    within = round_up(max(float((neuron.gradient(centre).norm() * 1.01 / gap).upper), ULP))
    margin = Intervals.of(basis.T) @ basis * gap

    def keeps_its_signs(radius: float) -> bool:
        rotated = neuron.hessian_in_basis(Intervals.around(centre, VERIFIER_MARGIN * radius), basis)
        blocks = (-rotated - margin)[:index, :index], (rotated - margin)[index:, index:]
        return all(positive_definite(block) for block in blocks if len(block))

    error = neuron.error(Intervals.around(centre, VERIFIER_MARGIN * within))
    # Where E is 0, Arb's squares reach as far below it as above.
    error = Intervals.around(error.midpoint(), 2 * error.radius())
    least, greatest = round_down(error.lower, digits=10), round_up(error.upper, digits=10)
    network = network_of(record_of(neuron.problem))
    radii = (2.0**-power for power in range(53) if 2.0**-power > 4 * within)
    for radius in filter(keeps_its_signs, radii):
        if greatest > level:
            raise Undecided(f"A stationary point has E = {level:.9g}, too near the level. Use another level.")
        neuron.budget.check("confirming a stationary point in Arb")
        point = StationaryPoint(centre, radius, within, index, gap, least, greatest, basis)
        # On a wide box the margin alone may not be enough.
        with working_precision(BITS), suppress(Rejected):
            point.check(network)
            return point
    raise Undecided(
        f"The Hessian is singular, or nearly so, at the stationary point {describe(centre)}: it has the "
        f"eigenvalue {values[np.abs(values).argmin()]:.3g}, so the point cannot be isolated or "
        "classified. Another λ would decide."
    )


def _require_new(point: StationaryPoint, known: Sequence[StationaryPoint]) -> None:
    """The count is exact only if no two enclosures can hold the same point."""
    for other in known:
        apart = (Intervals.of(point.centre) - other.centre).square().sqrt() - point.within - other.within
        if not np.any(apart.lower > 0):
            raise Undecided(
                f"Two stationary points near {describe(point.centre)} cannot be told apart in double "
                "precision. Another λ would decide."
            )


def _lies_below(run: Run, neuron: Neuron, level: float) -> bool:
    """The run's own E is rounded, so it cannot show this."""
    blocks = (block for _, block in run.blocks())
    return all(neuron.budget.remaining and np.all(neuron.error(block).upper <= level) for block in blocks)


def _proof(statement: StationaryPoints, run: Run, neuron: Neuron) -> Proof:
    points, level = statement.points, in_full(statement.level)
    counted = f"exactly {len(points)} stationary point{'s' * (len(points) != 1)}"
    named = [f"a {point.nature} at E = {run.problem.error(point.centre):.4g}" for point in points[:NAMED]]
    if len(points) > NAMED:
        named.append(f"{len(points) - NAMED} more")
    explanation = f"The set where E ≤ {level} holds {counted}{': ' * bool(named)}{', '.join(named)}."
    if not (isinstance(run.method, Batch) and _lies_below(run, neuron, statement.level)):
        return Proof(statement, explanation)
    finite = (
        f"The run lies in the set where E ≤ {level}, which holds {counted}. That is the "
        "finiteness that Theorem 1(d) assumes, for as long as E does not rise above that level."
    )
    return Proof(statement, explanation, {"isolated-limit": finite})
