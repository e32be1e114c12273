"""Rigorous upper bounds on the papers' constants C and γ, along a run's own steps."""

import math
from collections.abc import Iterator

import numpy as np
from flint import arb
from numpy.typing import NDArray

from pgdverify.arguments import Floats
from pgdverify.evidence.trace import epoch_constants
from pgdverify.methods import Batch, Online
from pgdverify.problems.problem import Problem
from pgdverify.proofs.budget import Budget, OutOfTime
from pgdverify.proofs.certificate import record_of
from pgdverify.proofs.enclosed import Enclosed
from pgdverify.proofs.intervals import ULP, Intervals, round_up
from pgdverify.proofs.matrices import eigenvalue_range
from pgdverify.proofs.scope import beyond_scope
from pgdverify.training.run import Run
from pgdverify.verifier.balls import balls
from pgdverify.verifier.network import Network, network_of
from pgdverify.verifier.precision import working_precision
from pgdverify.verifier.verification import MOST_WEIGHTS

# A dearer method bounds a step again only if its bound is this far above what some step surely reaches.
SLACK = 0.1
# The work of one call, counted as steps × Network.operations.
WORK = 1 << 24


def constant_enclosure(run: Run, time_limit: float = 60.0) -> float | None:
    """At least C_m (batch) or γ_n (online) of every step of the run that moves.

    None where there is no such step, no interval form of E, no finite bound, or not enough time.
    """
    budget = Budget(time_limit)
    if beyond_scope(run.problem, run.method) or run.method is None or not np.isfinite(run.error).all():
        return None
    assert isinstance(run.problem, Problem)
    try:
        if isinstance(run.method, Batch):
            bound = _batch_constant(run.problem, run.method, run, budget)
        else:
            assert isinstance(run.method, Online)
            bound = _online_constant(Enclosed(run.problem), run.method, run, budget)
    except OutOfTime, FloatingPointError:
        return None
    # The margin keeps the bound above the observed value, which has rounding errors of its own.
    return round_up(bound + 1e-6 * abs(bound), digits=4) if math.isfinite(bound) else None


def _pieces(enclosed: Enclosed, run: Run, budget: Budget) -> Iterator[tuple[int, Floats]]:
    steps = 8 * max(1, WORK // (8 * enclosed.network.operations))
    for first, block in run.blocks():
        for begin in range(0, len(block) - 1, steps):
            budget.check("enclosing the constant")
            yield first + begin, block[begin : begin + steps + 1]


def _is_loose(upper: Floats, reached: float) -> NDArray[np.bool_]:
    return upper > (reached + SLACK * abs(reached) if reached > -math.inf else reached)


def _batch_constant(problem: Problem, method: Batch, run: Run, budget: Budget) -> float:
    enclosed, data_error = Enclosed(problem), Enclosed(problem, lam=0.0)
    bound = reached = -math.inf
    for _, path in _pieces(enclosed, run, budget):
        moved = np.flatnonzero((path[1:] != path[:-1]).any(axis=1))
        if not moved.size:
            continue
        starts = path[moved]
        moves = (
            Intervals.of(path[moved + 1]) - starts
            if run.observed
            else enclosed.gradient(starts) * -method.eta
        )
        ends, lengths = moves + starts, moves.square().sum()
        errors, gradients = data_error.error_and_gradient(starts)
        constants = (data_error.error(ends) - errors - (gradients * moves).sum()) / lengths
        reached, upper, segments = max(reached, constants.lower.max()), constants.upper, ends.hull(starts)

        # On short steps that difference is lost in rounding, and the Hessian over the step is narrow.
        short = _is_loose(upper, reached)
        bends = _half_curvature(data_error, segments[short], moves[short]) / lengths[short]
        reached = max(reached, bends.lower.max(initial=-math.inf))
        upper[short] = np.minimum(upper[short], bends.upper)

        # Where rounding hides even a step's direction, allow for every direction.
        blurred = _is_loose(upper, reached) & (lengths.upper > (1 + SLACK) * lengths.lower)
        if blurred.any() and problem.size <= MOST_WEIGHTS:
            box = Intervals(segments.lower[blurred].min(axis=0), segments.upper[blurred].max(axis=0))
            hessian, spread = data_error.hessian_ball(box)
            greatest = (eigenvalue_range(Intervals.of(hessian)) + spread) * 0.5
            upper[blurred] = np.minimum(upper[blurred], greatest.upper)
        bound = max(bound, upper.max())
    return float(bound)


def _half_curvature(enclosed: Enclosed, boxes: Intervals, moves: Intervals) -> Intervals:
    """Holds ∫₀¹ (1 − t) Dᵀ∇²E(w + tD) D dt wherever the box holds the segment."""
    return (enclosed.hessian_product(boxes, moves) * moves).sum() * 0.5


def _online_constant(enclosed: Enclosed, method: Online, run: Run, budget: Budget) -> float:
    bound = reached = -math.inf
    network: Network | None = None
    for first, path in _pieces(enclosed, run, budget):
        starts, epochs = path[:-1], np.arange(first, first + len(path) - 1)
        # Wide enough for the exact schedule and for training's rounded one.
        etas = 1 / (1 / Intervals.of(method.eta) + Intervals.of(epochs) * method.beta)
        etas = etas * Intervals.around(1.0, 4 * ULP)
        errors, gradients = enclosed.error_and_gradient(starts)
        moves, squares = enclosed.epoch(starts, etas)
        ends, scales = moves + starts, etas.square() * squares
        constants = (enclosed.error(ends) - errors + etas * gradients.square().sum()) / scales
        reached = max(reached, constants.lower.max())

        short = _is_loose(constants.upper, reached)
        excess = (gradients[short] * (moves[short] + gradients[short] * etas[short, None])).sum()
        excess = excess + _half_curvature(enclosed, ends[short].hull(starts[short]), moves[short])
        constants.upper[short] = np.minimum(constants.upper[short], (excess / scales[short]).upper)

        for row in np.argsort(-constants.upper):
            if _is_loose(constants.upper[row], reached):
                network = network or network_of(record_of(enclosed.problem))
                lower, constants.upper[row] = _precise_constant(
                    network, starts[row], method, int(epochs[row]), budget
                )
                reached = max(reached, lower)
        # Rounding can send a computed epoch far from the exact one, and the run is judged by this bound.
        computed = epoch_constants(enclosed.problem, method, first, path)[0]
        bound = max(bound, constants.upper.max(), np.fmax.reduce(computed, initial=-math.inf))
    return float(bound)


def _precise_constant(
    network: Network, start: Floats, method: Online, epoch: int, budget: Budget
) -> tuple[float, float]:
    """γ_n in Arb, for an epoch over which intervals of doubles spread too far. −inf if it does not move."""
    for bits in (512, 4096, 32768):
        with working_precision(bits):
            eta = 1 / (1 / arb(method.eta) + arb(method.beta) * epoch)
            w = origin = balls(start)
            squares = arb(0)
            for j in range(len(network.targets)):
                budget.check("enclosing the constant")
                term = network.gradient(origin, slice(j, j + 1))
                squares += term @ term
                w = w - network.gradient(w, slice(j, j + 1)) * eta
            if squares.is_zero():
                return -math.inf, -math.inf
            gradient = network.gradient(origin)
            constant = (network.error(w) - network.error(origin) + gradient @ gradient * eta) / (
                eta * eta * squares
            )
            if constant.rel_accuracy_bits() > 20:
                ends = Intervals.of([float(constant.lower()), float(constant.upper())]) + 0.0
                return ends.lower[0], ends.upper[1]
    return -math.inf, math.inf
