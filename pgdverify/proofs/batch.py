"""The proof that a batch run's exact iteration converges."""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np

from pgdverify import progress
from pgdverify.arguments import Floats, whole_number
from pgdverify.methods import Batch
from pgdverify.problems.problem import Problem
from pgdverify.proofs.budget import Budget, Undecided
from pgdverify.proofs.certificate import Proof, settled_by_limit
from pgdverify.proofs.continuation import Continuation
from pgdverify.proofs.enclosed import Enclosed
from pgdverify.proofs.intervals import Intervals, round_up
from pgdverify.proofs.tracking import Tracker, joined
from pgdverify.training.run import Run
from pgdverify.verifier.batch import BatchConvergence
from pgdverify.verifier.trap import Trap
from pgdverify.wording import rounded_down, rounded_up

# A certificate lists every entry of the path up to about this many numbers, and evenly spaced ones beyond.
LISTED_NUMBERS = 40_000
# A re-check cuts the path into other pieces, so its bound on the distance differs a little.
RECHECK_MARGIN = 4


def prove_convergence(run: Run, budget: Budget, *, extra_steps: int = 5_000_000) -> Proof:
    """A run that stops short of its trap is trained on for at most `extra_steps` steps."""
    extra_steps = whole_number("extra_steps", extra_steps, least=0)
    if not isinstance(run.method, Batch) or not isinstance(run.problem, Problem):
        raise Undecided("The run's method is not batch descent.")
    enclosed = Enclosed(run.problem)
    continuation = Continuation(enclosed, run.method, run.final, extra_steps, budget)
    path = Cursor(chain(joined(run.blocks(), budget, "training the run again"), _after(run, continuation)))
    while True:
        first = path.entry
        if statement := _follow(Tracker(enclosed, run.method.eta), path, run, continuation, budget):
            return _proof(statement, run)
        if run.observed:
            raise Undecided(
                f"The exact iteration is lost from the observed path by entry {path.entry}: the two drift "
                "too far apart to bound. To prove a run of the stated method, train from the same start."
            )
        if first == run.steps:
            raise Undecided(
                f"Rounding errors grow too much between the run's end and entry {path.entry} to bound "
                "them in double precision. Train for more steps, so that the proof can start later."
            )
        if path.entry > run.steps:
            path = Cursor(_after(run, continuation))


class Cursor:
    """A place on a path that comes in blocks and never ends."""

    def __init__(self, blocks: Iterator[tuple[int, Floats]]) -> None:
        self._blocks = blocks
        self.entry, self._block = next(blocks)

    @property
    def weights(self) -> Floats:
        return np.asarray(self._block[0])

    def ahead(self) -> Floats:
        """This entry and at least one more."""
        while len(self._block) == 1:
            # The tracker's bound is about this very row, which a replay need not give again to the last bit.
            self._block = np.vstack([self._block, next(self._blocks)[1][1:]])
        return self._block

    def move(self, steps: int) -> Floats:
        """Returns the entries moved to."""
        passed = self._block[1 : 1 + steps]
        self.entry, self._block = self.entry + steps, self._block[steps:]
        return passed


def _after(run: Run, continuation: Continuation) -> Iterator[tuple[int, Floats]]:
    return ((run.steps + first, block) for first, block in continuation.blocks())


def _follow(
    tracker: Tracker, path: Cursor, run: Run, continuation: Continuation, budget: Budget
) -> BatchConvergence | None:
    """Track the exact iteration from the cursor until it is surely in a trap. None if it is lost before."""
    listing, widest, latest = Listing(), 0.0, 0.0
    listing.add(path.entry, path.weights[None])
    # Only the path itself shows that an observed run goes on following the method.
    earliest = run.steps if run.observed else 0
    with progress.task("proving") as report:
        while True:
            trap, eta = continuation.trap, tracker.eta
            if trap is not None and path.entry >= earliest:
                # As generous as the trap allows, since a re-check's last piece may reach further back.
                last = max(latest, min(widest, round_up(trap.radius / 4)))
                if _is_inside(trap, path.weights, last):
                    entries, rows = listing.ending_with(path.entry, path.weights)
                    return BatchConvergence(eta, entries, rows, widest, last, _rate(trap, eta), trap)
            # A passing error may die down again, unless it is the observed program's own.
            if math.isinf(latest) or (run.observed and trap is not None and latest > trap.radius / 2):
                return None
            # Once the path has arrived, the distance has all but stopped shrinking.
            if (
                trap is not None
                and latest > trap.radius / 2
                and _is_inside(trap, path.weights, 0.75 * trap.radius)
            ):
                return None
            budget.check(f"following the exact iteration, at entry {path.entry:,}")
            steps, reach = tracker.advance(path.ahead())
            listing.add(path.entry + 1, path.move(steps))
            latest = round_up(RECHECK_MARGIN * reach)
            widest = max(widest, latest)
            report(steps)


def _is_inside(trap: Trap, w: Floats, distance: float) -> bool:
    reach = (Intervals.of(w) - trap.centre).norm() + distance + 2 * trap.minimiser_within
    return bool(reach.upper < trap.radius)


class Listing:
    """The entries that a certificate lists. Those 1, 2, 4, … steps in let a slow re-check cover something."""

    def __init__(self) -> None:
        self._rows: dict[int, Floats] = {}
        self._spacing = 1

    def add(self, entry: int, rows: Floats) -> None:
        first = next(iter(self._rows), entry)
        kept = self._keeps(np.arange(len(rows)) + (entry - first))
        self._rows.update(zip((entry + np.flatnonzero(kept)).tolist(), rows[kept], strict=True))
        while len(self._rows) > 64 + LISTED_NUMBERS // rows.shape[1]:
            self._spacing *= 2
            kept = self._keeps(np.array(list(self._rows)) - first)
            self._rows = dict(item for item, keep in zip(self._rows.items(), kept, strict=True) if keep)

    def ending_with(self, entry: int, row: Floats) -> tuple[tuple[int, ...], Floats]:
        rows = {**self._rows, entry: row}
        return tuple(rows), np.array(list(rows.values()))

    def _keeps(self, offsets: np.ndarray) -> np.ndarray:
        return np.asarray((offsets % self._spacing == 0) | (offsets & (offsets - 1) == 0))


def _rate(trap: Trap, eta: float) -> float:
    step = Intervals.of(eta)
    rate = max((1 - step * trap.least_curvature).upper, (step * trap.greatest_curvature - 1).upper)
    if not rate < 1 - 1e-14:
        raise Undecided(f"With η = {eta:g} a step contracts by less than rounding. Use another η.")
    return round_up(rate, digits=3 - int(math.log10(1 - rate)))


def _proof(statement: BatchConvergence, run: Run) -> Proof:
    first, last, trap = statement.entries[0], statement.entries[-1], statement.trap
    origin = "this start" if first == 0 else f"the run's entry {first}"
    iteration = f"{statement.caveat()}In exact arithmetic, the iteration from {origin}"
    explanation = (
        f"{iteration} stays within {rounded_up(statement.distance)} of the computed path up to entry {last}. "
        f"There it is in a trapping ball of radius {rounded_down(trap.radius)}, and converges at the rate "
        f"{statement.rate} a step to one strict local minimiser, enclosed to "
        f"{rounded_up(trap.minimiser_within)}, where E = {run.problem.error(trap.centre):.10g}."
    )
    if last > run.steps:
        explanation += f" The proof trained {last - run.steps:,} steps past the run's end."
    if first:
        explanation += f" Before entry {first}, rounding errors grow too much to bound in double precision."
    limit = f"{iteration} converges at the rate {statement.rate} a step to a strict local minimiser"
    return Proof(statement, explanation, settled_by_limit(limit))
