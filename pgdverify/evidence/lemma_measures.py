"""The passes along a run's path that the lemmas need. Arrays have a value for each finite step."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pgdverify import progress
from pgdverify.arguments import Floats
from pgdverify.bounds.a_priori import Extent
from pgdverify.bounds.activations import activation_bounds
from pgdverify.evidence.trace import finite_entries, norms, outer_count, step_moves
from pgdverify.kernels.lemma_terms import EpochTerms, SequenceTerms, epoch_terms, sequence_terms
from pgdverify.methods import Online
from pgdverify.problems.models import RecurrentNeuron
from pgdverify.problems.problem import Problem
from pgdverify.training.run import Run

# E's whole gradient after every update would cost J times as much as the run. The points within epochs at
# which it is taken cost this many operations in all, or are one in each epoch.
WITHIN_EPOCH_OPERATIONS = 50_000_000


@dataclass(frozen=True, eq=False)
class Epochs:
    terms: EpochTerms
    """Of the exact epoch from each stored start; NaN where one overflows."""
    stride: int
    """The terms that need every sample were taken after each so many updates."""
    lengths: Floats
    """‖W^{(n+1)J} − W^{nJ}‖ of the stored weights."""
    unit_lengths: Floats
    """The same, summed over w₀ and the hidden units."""
    reach: Extent
    """Holds the weights after every update."""


@dataclass(frozen=True, eq=False)
class BatchSteps:
    lengths: Floats
    """‖w^{m+1} − w^m‖ of the stored weights."""
    terms: SequenceTerms
    """NaN where a step overflows, and for the feed-forward network."""
    move_lengths: Floats
    """‖Δw‖ of the move that the terms belong to, which is the one that C is measured along."""
    linear: Floats
    """Δw·∇E."""
    penalty_remainder: Floats
    """λ‖Δw‖², over the penalised weights."""


def within_epoch_stride(problem: Problem, epochs: int) -> int:
    points = max(1, WITHIN_EPOCH_OPERATIONS // (max(epochs, 1) * problem.network.operations))
    return -(-len(problem.data) // (points + 1))


def measure_epochs(run: Run, extent: Extent, radius: float) -> Epochs:
    """`extent` holds the epochs' starts, and `radius` is M₀ of (5.13)."""
    problem, method = run.problem, run.method
    assert isinstance(problem, Problem)
    assert isinstance(method, Online)
    count = max(finite_entries(run) - 1, 0)
    network, outer, stride = problem.network, outer_count(problem), within_epoch_stride(problem, count)
    units = np.r_[0, outer : problem.size : network.inputs.shape[1]]
    rows, lengths = np.empty((len(EpochTerms._fields), count)), np.empty((2, count))
    for steps, block in _finite_blocks(run, count):
        step_sizes = method.step_sizes(np.arange(steps.start, steps.stop))
        rows[:, steps] = epoch_terms(network, block[:-1], step_sizes, problem.lam, radius, stride)
        with np.errstate(over="ignore"):
            squares = np.add.reduceat(np.diff(block, axis=0) ** 2, units, axis=1)
            lengths[:, steps] = np.sqrt(squares.sum(axis=1)), np.sqrt(squares).sum(axis=1)
    *measured, whole, by_unit = _without_overflows(np.concatenate([rows, lengths]))
    terms = EpochTerms(*measured)
    reach = Extent(
        np.fmax.reduce(np.append(terms.outer_norm, extent.outer)),
        np.fmax.reduce(np.append(terms.weight_norm, extent.norm)),
    )
    return Epochs(terms, stride, whole, by_unit, reach)


def measure_batch_steps(run: Run) -> BatchSteps:
    problem = run.problem
    assert isinstance(problem, Problem)
    count = max(finite_entries(run) - 1, 0)
    rows = np.full((len(SequenceTerms._fields), count), math.nan)
    lengths, move_lengths, linear, penalty = np.full((4, count), math.nan)
    _, first, second = (bound.value.item() for bound in activation_bounds(problem.model.activation))
    for steps, block in _finite_blocks(run, count):
        lengths[steps] = norms(np.diff(block, axis=0))
        if not isinstance(problem.model, RecurrentNeuron):
            continue
        moves, gradients = step_moves(run, steps.start, block), np.empty_like(block[:-1])
        problem.measure(block[:-1], gradients)
        rows[:, steps] = sequence_terms(problem.network, block[:-1], moves, first, second)
        move_lengths[steps] = norms(moves)
        with np.errstate(over="ignore", invalid="ignore"):
            linear[steps] = np.einsum("ij,ij->i", moves, gradients)
            penalty[steps] = problem.lam * norms(moves[:, problem.penalised]) ** 2
    return BatchSteps(lengths, SequenceTerms(*_without_overflows(rows)), move_lengths, linear, penalty)


def _finite_blocks(run: Run, count: int) -> Iterator[tuple[slice, Floats]]:
    """The first `count` steps in pieces, each with the weights at both ends of its steps."""
    with progress.task("measuring the lemmas", count) as report:
        for first, block in run.blocks():
            if first >= count:
                return
            block = np.ascontiguousarray(block[: count + 1 - first])
            yield slice(first, first + len(block) - 1), block
            report(len(block) - 1)


def _without_overflows(rows: Floats) -> Floats:
    rows[:, ~np.isfinite(rows).all(axis=0)] = math.nan
    return rows
