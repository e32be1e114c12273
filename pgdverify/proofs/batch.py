"""The proof that a batch run's exact iteration converges."""

import math
from collections.abc import Iterator

import numpy as np

from pgdverify import progress
from pgdverify.arguments import Floats, whole_number
from pgdverify.problems.problem import Problem
from pgdverify.proofs.budget import Budget, Undecided
from pgdverify.proofs.certificate import Proof, settled_by_limit
from pgdverify.proofs.destination import destination
from pgdverify.proofs.enclosed import Enclosed
from pgdverify.proofs.intervals import Intervals, round_up
from pgdverify.proofs.tracking import Tracker
from pgdverify.training.methods import Batch
from pgdverify.training.run import Run
from pgdverify.training.stepping import replay
from pgdverify.verifier.batch import BatchConvergence
from pgdverify.verifier.trap import Trap

# A certificate lists every entry of the path up to about this many numbers, and evenly spaced ones beyond.
LISTED_NUMBERS = 40_000


class Lost(Exception):
    """The exact iterate cannot be held near the path up to `entry`."""

    def __init__(self, entry: int) -> None:
        self.entry = entry


def prove_convergence(run: Run, budget: Budget, *, extra_steps: int = 1_000_000) -> Proof:
    """A run that stops short of its trap is trained on for at most `extra_steps` steps."""
    extra_steps = whole_number("extra_steps", extra_steps, least=0)
    if not isinstance(run.method, Batch) or not isinstance(run.problem, Problem):
        raise Undecided("The run's method is not batch descent.")
    enclosed = Enclosed(run.problem)
    trap, extra = destination(enclosed, run.method, run.final, extra_steps, budget)
    first = 0
    while True:
        try:
            statement = _follow(enclosed, run.method.eta, _blocks(run, first, extra), trap, run, budget)
        except Lost as lost:
            if run.observed:
                raise Undecided(
                    f"The exact iteration is lost from the observed path after entry {lost.entry - 1}: "
                    "the path does not follow the stated method, or its rounding errors grow too much. "
                    "To prove a run of the stated method, train from the same start."
                ) from None
            if first == run.steps:
                raise Undecided(
                    f"Rounding errors grow too much between the run's end and entry {lost.entry} to bound "
                    "them in double precision. Train for more steps, so that the proof can start later."
                ) from None
            first = min(lost.entry, run.steps)
        else:
            return _proof(statement, run)


def _blocks(run: Run, first: int, extra: int) -> Iterator[tuple[int, Floats]]:
    """The computed path from entry `first` to `extra` steps past the run's end, as `Run.blocks` gives it."""
    assert isinstance(run.problem, Problem)
    assert run.method is not None
    for begin, block in run.blocks() if first < run.steps else ():
        if begin + len(block) - 1 > first:
            yield max(begin, first), block[max(first - begin, 0) :]
    for begin, block in replay(run.problem, run.method, run.final, extra):
        yield run.steps + begin, block


def _follow(
    enclosed: Enclosed, eta: float, blocks: Iterator[tuple[int, Floats]], trap: Trap, run: Run, budget: Budget
) -> BatchConvergence:
    """Track the exact iteration along the path until it is surely in the trap."""
    tracker, listing, widest = Tracker(enclosed, eta), Listing(), 0.0
    # Only the path itself shows that an observed run goes on following the method.
    earliest = run.steps if run.observed else 0
    room = (Intervals.of(trap.radius) - trap.minimiser_within - trap.minimiser_within).lower
    with progress.task("proving") as report:
        for entry, block in blocks:
            listing.add(entry, block[:1])
            while True:
                # The margin leaves the verifier's own roundings room.
                distance = round_up(1.01 * widest)
                if (
                    entry >= earliest
                    and ((Intervals.of(block[0]) - trap.centre).norm() + distance).upper < room
                ):
                    entries, path = listing.ending_with(entry, block[0])
                    return BatchConvergence(eta, entries, path, distance, _rate(trap, eta), trap)
                if len(block) == 1:
                    break
                budget.check(f"following the exact iteration, at entry {entry:,}")
                distances = tracker.advance(block)
                listing.add(entry + 1, block[1 : 1 + len(distances)])
                entry, block = entry + len(distances), block[len(distances) :]
                widest = max(widest, float(distances.max()))
                if math.isinf(widest):
                    raise Lost(entry)
                report(len(distances))
    raise Lost(entry)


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
    iteration = f"In exact arithmetic, the iteration from {origin}"
    explanation = (
        f"{iteration} stays within {statement.distance:g} of the computed path up to entry {last}. There it "
        f"is in a trapping ball of radius {trap.radius:g}, and converges at the rate {statement.rate} a step "
        f"to one strict local minimiser, enclosed to {trap.minimiser_within:g}, where "
        f"E = {run.problem.error(trap.centre):.10g}."
    )
    if last > run.steps:
        explanation += f" The proof trained {last - run.steps:,} steps past the run's end."
    if first:
        explanation += (
            f" Nothing is proved from the start itself: before entry {first}, rounding errors grow too much "
            "to bound in double precision."
        )
    limit = f"{iteration} converges at the rate {statement.rate} a step to a strict local minimiser"
    return Proof(statement, explanation, settled_by_limit(limit))
