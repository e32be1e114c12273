"""Halving boxes of a recurrent neuron's weights until a compiled test settles each."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pgdverify.arguments import Floats, whole_number
from pgdverify.kernels import workers
from pgdverify.problems.models import RecurrentNeuron
from pgdverify.problems.problem import Problem
from pgdverify.proofs.budget import Budget, Undecided
from pgdverify.proofs.certificate import record_of
from pgdverify.proofs.enclosed import Enclosed, empty
from pgdverify.proofs.intervals import Intervals
from pgdverify.verifier.level_set import half_widths
from pgdverify.verifier.network import network_of
from pgdverify.verifier.precision import working_precision
from pgdverify.verifier.rejection import Rejected
from pgdverify.verifier.subdivision import NARROWEST
from pgdverify.verifier.verification import BITS
from pgdverify.wording import in_full

MOST_WEIGHTS = 8
MOST_SAMPLES = 2000

# A round takes at most about this many samples × steps × boxes, which keeps it well under a second.
ROUND = 2**21
MOST_BOXES = 2**14
FEWEST_BOXES = 16
# One sample of one box takes about as long as this many of `workers`' operations.
OPERATIONS = 100

type Test = Callable[[Intervals, Intervals], tuple[int, int]]
"""A function of ext/prove/boxes/boxes.pyx, given all but its last two arguments."""


class Neuron(Enclosed):
    """A problem that is small enough to search exhaustively, with the time and threads to do it in."""

    def __init__(self, problem: Problem, budget: Budget, threads: int | None) -> None:
        self.threads = (
            workers.available_threads() if threads is None else whole_number("threads", threads, least=1)
        )
        if not isinstance(problem.model, RecurrentNeuron):
            raise Undecided("Proofs over a whole level set or box of starts need a recurrent neuron.")
        if problem.lam == 0:
            raise Undecided("With λ = 0 nothing bounds the level set, so it cannot be searched. Use λ > 0.")
        if problem.size > MOST_WEIGHTS or len(problem.data) > MOST_SAMPLES:
            raise Undecided(
                f"The problem has {problem.size} weights and {len(problem.data):,} samples; an exhaustive "
                f"search takes at most {MOST_WEIGHTS} weights and {MOST_SAMPLES:,} samples."
            )
        super().__init__(problem)
        self.budget = budget

    def level_box(self, level: float) -> Intervals:
        """It holds every stationary point with E ≤ level."""
        try:
            with working_precision(BITS):
                widths = half_widths(network_of(record_of(self.problem)), level)
        except Rejected as reason:
            raise Undecided(
                f"Where E ≤ {in_full(level)}, {reason}. Use another level, or a larger penalty on every weight."
            ) from None
        return Intervals(-widths, widths)


class Subdivision:
    """A search that can be paused. Its rounds depend neither on the threads nor on the instruction set."""

    def __init__(self, neuron: Neuron, box: Intervals, doing: str) -> None:
        self.evaluations = 0
        self._neuron, self._doing = neuron, doing
        self._pending = [Intervals(box.lower[None].copy(), box.upper[None].copy())]

    @property
    def finished(self) -> bool:
        return not self._pending

    def advance(self, test: Test, steps: int = 1) -> Intervals:
        """Test the newest boxes, each for up to `steps` steps, and return the halves of those that are not settled."""
        self._neuron.budget.check(self._doing)
        cost = len(self._neuron.problem.data) * steps
        boxes = self._take(int(np.clip(ROUND // cost, FEWEST_BOXES, MOST_BOXES)))
        threads = self._neuron.threads
        # Whole groups of SIMD lanes, and several shares a thread, since their costs differ.
        share = 8 * -(-len(boxes) // (8 * 4 * threads))
        results: dict[int, tuple[Intervals, int]] = {}

        def examine(first: int, stop: Floats) -> None:
            part = boxes[first : first + share]
            halves = empty(2 * len(part), self._neuron.size)
            count, evaluations = test(part, halves)
            results[first] = halves[:count], evaluations

        firsts = range(0, len(boxes), share)
        workers.perform([partial(examine, first) for first in firsts], OPERATIONS * cost * share, threads)
        self.evaluations += sum(evaluations for _, evaluations in results.values())
        halves = _joined([results[first][0] for first in firsts])
        if len(halves):
            self._pending.append(halves)
        return halves

    def _take(self, count: int) -> Intervals:
        parts: list[Intervals] = []
        while self._pending and count:
            newest = self._pending.pop()
            if len(newest) > count:
                self._pending.append(newest[:-count])
                newest = newest[-count:]
            parts.insert(0, newest)
            count -= len(newest)
        return _joined(parts)


def centres(boxes: Intervals, most: int) -> Floats:
    """Those of evenly spaced boxes, from the last one back."""
    return boxes[:: -(1 + len(boxes) // most)].midpoint()


def narrowest(boxes: Intervals) -> tuple[Floats, float]:
    """The centre and relative width of the last box, which has been halved at least as often as any other."""
    centre = boxes[-1].midpoint()
    return centre, float(((boxes.upper[-1] - boxes.lower[-1]) / (1 + np.abs(centre))).max())


def is_exhausted(width: float) -> bool:
    return width <= NARROWEST


def describe(w: Floats) -> str:
    return "(" + ", ".join(f"{x:.4g}" for x in w) + ")"


def _joined(parts: list[Intervals]) -> Intervals:
    return Intervals(np.concatenate([p.lower for p in parts]), np.concatenate([p.upper for p in parts]))
