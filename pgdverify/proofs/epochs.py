"""The online epoch W ← W − η·D(W, η) in the compiled intervals."""

import numpy as np
from flint import arb
from numpy.typing import ArrayLike

from pgdverify import kernels
from pgdverify.problems.problem import Problem
from pgdverify.proofs.certificate import record_of
from pgdverify.proofs.enclosed import Enclosed, empty
from pgdverify.proofs.intervals import TINY, ULP, Intervals
from pgdverify.verifier.network import FeedForward, network_of


def directions(enclosed: Enclosed, boxes: Intervals, etas: Intervals) -> Intervals:
    """D for each row of `boxes` and its η."""
    results = empty(*boxes.shape)
    kernels.epochs.directions(*enclosed.leading, enclosed.lam, boxes, etas, results)
    return results


def jacobians(enclosed: Enclosed, boxes: Intervals, etas: Intervals) -> Intervals:
    """∂D/∂W for each row of `boxes` and its η."""
    count, n = boxes.shape
    each = np.arange(count).repeat(n)
    tangents, results = Intervals.of(np.tile(np.eye(n), (count, 1))), empty(count, n, n)
    kernels.epochs.slopes(*enclosed.leading, enclosed.lam, boxes[each], etas[each], tangents, results)
    return results.transposed()


def arb_network(problem: Problem) -> FeedForward:
    """For the complex bounds, which the search takes from the verifier."""
    network = network_of(record_of(problem))
    assert isinstance(network, FeedForward)
    return network


def from_balls(values: ArrayLike | list[arb]) -> Intervals:
    """Intervals that hold the Arb balls."""
    cells = np.array(values, dtype=object)
    middles = cells.astype(float)
    radii = np.reshape([float(cell.rad()) for cell in cells.ravel()], cells.shape)
    return Intervals.around(middles, 2 * radii + np.abs(middles) * ULP + TINY)


def above(value: arb) -> float:
    """A double that is at least the ball, or infinity."""
    return float(from_balls([value]).upper[0])
