"""What the lemmas measure on a run, each part once. Arrays have a value for each finite epoch."""

import math
from dataclasses import dataclass

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.bounds.a_priori import Extent
from pgdverify.claims.boundedness import weight_bound_allowance
from pgdverify.claims.evidence import Evidence
from pgdverify.evidence.trace import finite_entries, outer_count
from pgdverify.methods import Online
from pgdverify.papers.lemmas.measured import once, problem_of, schedule_of
from pgdverify.papers.lemmas.passes import finite_blocks, without_overflows
from pgdverify.papers.shao_wu_liu import bounds
from pgdverify.papers.shao_wu_liu.terms import EpochTerms, epoch_terms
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
    for steps, block in finite_blocks(run, count):
        step_sizes = method.step_sizes(np.arange(steps.start, steps.stop))
        rows[:, steps] = epoch_terms(network, block[:-1], step_sizes, problem.lam, radius, stride)
        with np.errstate(over="ignore"):
            squares = np.add.reduceat(np.diff(block, axis=0) ** 2, units, axis=1)
            lengths[:, steps] = np.sqrt(squares.sum(axis=1)), np.sqrt(squares).sum(axis=1)
    *measured, whole, by_unit = without_overflows(np.concatenate([rows, lengths]))
    terms = EpochTerms(*measured)
    reach = Extent(
        np.fmax.reduce(np.append(terms.outer_norm, extent.outer)),
        np.fmax.reduce(np.append(terms.weight_norm, extent.norm)),
    )
    return Epochs(terms, stride, whole, by_unit, reach)


def start_radius(evidence: Evidence) -> float:
    """M₀ of (5.13), with the allowance that `weight-bound` gives it; ∞ at λ = 0."""
    run = evidence.run
    bound = run.problem.weight_bound(run.error[0])
    if bound is None:
        return math.inf
    return bound + weight_bound_allowance(run, bound)


@once
def epochs(evidence: Evidence) -> Epochs:
    return measure_epochs(evidence.run, evidence.trace.extent, start_radius(evidence))


@once
def network_bounds(evidence: Evidence) -> bounds.NetworkBounds:
    return bounds.network_bounds(problem_of(evidence), schedule_of(evidence).eta, epochs(evidence).reach)
