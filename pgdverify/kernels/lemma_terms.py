"""Calls of the kernel that measures what the papers' lemmas bound. Each field has a value for each step."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from pgdverify import kernels
from pgdverify.arguments import Floats, require_memory
from pgdverify.kernels.analysis import COST
from pgdverify.kernels.network import Network
from pgdverify.kernels.workers import BRIEF, available_threads, perform


class EpochTerms(NamedTuple):
    """Sums and maxima over an epoch. D is the move since its start, and f_j sample j's share of E."""

    hidden_norm: Floats
    """The largest ‖G(Vξ)‖."""
    hidden_change: Floats
    """The largest ‖ψ‖ over the bracket of (5.8)."""
    planned: Floats
    """ΣΣ‖Δ_ij‖ / η."""
    deviation: Floats
    """ΣΣ‖r_ij‖ / η."""
    sample_curvature: Floats
    """The largest ‖r_j‖ / (η‖D‖), with all layers in one vector."""
    hidden_push: Floats
    """The largest gradient of one sample's error in one hidden unit's weights, without the penalty."""
    needed_push: Floats
    """The least C₄ with which ‖w_i‖ ≤ M_j after every update."""
    unit_norm: Floats
    """The largest ‖w_i‖ of a hidden unit after an update, without a free bias."""
    outer_norm: Floats
    """The largest ‖w₀‖."""
    weight_norm: Floats
    """The largest ‖W‖."""
    travel: Floats
    """The lengths of the updates really made, summed over samples and units, over η."""
    gradient_change: Floats
    """The largest ‖∇E(W + D) − ∇E(W)‖ after each `stride` updates."""
    curvature: Floats
    """The largest ratio of that to ‖D‖."""


class SequenceTerms(NamedTuple):
    """Sums and maxima over the samples, for one step of the recurrent neuron."""

    largest_change: Floats
    """max |ΔS^j|."""
    change_squares: Floats
    """Σ |ΔS^j|²."""
    output_remainder: Floats
    """Σ δ₃^j."""
    feedback_remainder: Floats
    """Σ g_j′ (δ₁^j + δ₂^j)."""
    remainder_size: Floats
    """The sum of the sizes of the terms of those two."""
    change_growth: Floats
    """The largest |ΔS^j| over what |ΔS^{j−1}| allows it."""
    remainder_growth: Floats
    """The largest |δ₁^j + δ₂^j| over what sample j − 1 allows it."""


def epoch_terms(
    network: Network, starts: Floats, step_sizes: Floats, lam: float, radius: float, stride: int
) -> Floats:
    """The rows of EpochTerms for the exact epoch from each start. `radius` is M₀ of (5.13)."""
    results = np.empty((len(starts), len(EpochTerms._fields)))

    def call(rows: slice, stop: Floats) -> None:
        kernels.lemmas.epoch_terms(
            network, starts[rows], step_sizes[rows], lam, radius, stride, results[rows], stop
        )

    _in_lanes(network, len(starts), call, passes=2 + network.samples // stride)
    return results.T


def sequence_terms(network: Network, starts: Floats, moves: Floats, first: float, second: float) -> Floats:
    """The rows of SequenceTerms for the move from each start, given |g′| ≤ `first` and |g″| ≤ `second`."""
    results = np.empty((len(starts), len(SequenceTerms._fields)))

    def call(rows: slice, stop: Floats) -> None:
        kernels.lemmas.sequence_terms(network, starts[rows], moves[rows], first, second, results[rows], stop)

    _in_lanes(network, len(starts), call, passes=1)
    return results.T


def _in_lanes(network: Network, count: int, call: Callable[[slice, Floats], None], passes: int) -> None:
    lanes, threads = kernels.lemmas.LANES, available_threads()
    cost = COST * passes * network.operations
    rows = lanes * max(1, min(BRIEF // cost, -(-count // (lanes * threads))))
    calls = [partial(call, slice(first, first + rows)) for first in range(0, count, rows)]
    # A call keeps three copies of the weights, each with three parts in every lane.
    numbers = 9 * lanes * network.size * min(threads, len(calls))
    require_memory(f"the lemmas for {network.size} weights", numbers, "leave the lemmas out")
    perform(calls, cost * rows // lanes, threads)
