"""The kernel that measures what the lemmas bound. Each field has a value for each step."""

from typing import NamedTuple

import numpy as np

from pgdverify import kernels
from pgdverify.arguments import Floats
from pgdverify.kernels.network import Network
from pgdverify.papers.lemmas.passes import in_lanes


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


def sequence_terms(network: Network, starts: Floats, moves: Floats, first: float, second: float) -> Floats:
    """The rows of SequenceTerms for the move from each start, given |g′| ≤ `first` and |g″| ≤ `second`."""
    results = np.empty((len(starts), len(SequenceTerms._fields)))

    def call(rows: slice, stop: Floats) -> None:
        kernels.lemmas.sequence_terms(network, starts[rows], moves[rows], first, second, results[rows], stop)

    in_lanes(network, len(starts), call, passes=1)
    return results.T
