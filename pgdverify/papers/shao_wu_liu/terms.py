"""The kernel that measures what the lemmas bound. Each field has a value for each epoch."""

from typing import NamedTuple

import numpy as np

from pgdverify import kernels
from pgdverify.arguments import Floats
from pgdverify.kernels.network import Network
from pgdverify.papers.lemmas.passes import in_lanes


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


def epoch_terms(
    network: Network, starts: Floats, step_sizes: Floats, lam: float, radius: float, stride: int
) -> Floats:
    """The rows of EpochTerms for the exact epoch from each start. `radius` is M₀ of (5.13)."""
    results = np.empty((len(starts), len(EpochTerms._fields)))

    def call(rows: slice, stop: Floats) -> None:
        kernels.lemmas.epoch_terms(
            network, starts[rows], step_sizes[rows], lam, radius, stride, results[rows], stop
        )

    in_lanes(network, len(starts), call, passes=2 + network.samples // stride)
    return results.T
