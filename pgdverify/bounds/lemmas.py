"""A priori bounds on the lemmas' constants, rounded up. docs/statements.md derives them."""

from typing import NamedTuple

import numpy as np

from pgdverify.bounds.a_priori import Extent
from pgdverify.bounds.activations import activation_bounds
from pgdverify.bounds.network import network_derivatives, penalty_share
from pgdverify.bounds.neuron import neuron_derivatives
from pgdverify.bounds.samples import Region, sample_sizes
from pgdverify.bounds.upper import Upper, recurrence
from pgdverify.problems.models import FeedForward, RecurrentNeuron
from pgdverify.problems.problem import Problem


class NetworkBounds(NamedTuple):
    """f_j is sample j's share of E, with ‖∇f_j‖ ≤ m_j and ‖∇²f_j‖ ≤ ℓ_j."""

    hidden_norm: float
    """C₁ = √q G₀."""
    hidden_change: float
    """C₂ = G₁ max x_j."""
    deviation: float
    """C₃ = √(q + 1) v₁."""
    hidden_push: float
    """C₄ = max D₁ · G₁ R · max x_j."""
    gradient_squares: float
    """Σ m_j², which bounds B_n/η_n²."""
    travel: float
    """√(q + 1) Σ m_j, which bounds the length of an epoch's path over η_n."""
    sample_curvature: float
    """max ℓ_j."""
    curvature: float
    """L = Σ ℓ_j."""
    spread_curvature: float
    """√(Σ ℓ_j²), the Lipschitz constant of √(Σ ‖∇f_j‖²)."""


class NeuronBounds(NamedTuple):
    input_change: float
    """max a_j², for (13)."""
    output_remainder: float
    """½ Σ D₂ a_j², for (21)."""
    feedback_remainder: float
    """½ Σ D₁ h_j, for (22)."""
    error_curvature: float
    """½ max D₂."""


def network_bounds(problem: Problem, eta: float, reach: Extent) -> NetworkBounds:
    """For epochs that stay in `reach`, with a step size of at most `eta`."""
    model = problem.model
    assert isinstance(model, FeedForward)
    samples, region = sample_sizes(model, problem.data), _region(problem, reach)
    g, derivatives = activation_bounds(model.activation), network_derivatives(model, samples, region)
    share = penalty_share(samples, Upper.of(problem.lam))
    gradients = derivatives.error_gradient() + share * region.norm
    hessians = derivatives.error_hessian() + share
    # A sum of the q + 1 units' norms is at most this many times the norm of them all.
    units = Upper.of(model.hidden + 1.0).sqrt()
    backward = hessians[::-1]
    slope = g.first * _largest(samples.length)
    bounds = (
        g.value * Upper.of(float(model.hidden)).sqrt(),
        slope,
        units * recurrence(backward * eta + 1, backward).delayed()[-1:],
        _largest(derivatives.error.first) * region.outer * slope,
        gradients.squared().total(),
        units * gradients.total(),
        _largest(hessians),
        hessians.total(),
        hessians.squared().total().sqrt(),
    )
    return NetworkBounds(*(bound.value.item() for bound in bounds))


def neuron_bounds(problem: Problem, extent: Extent) -> NeuronBounds:
    """For steps with both ends in `extent`."""
    model = problem.model
    assert isinstance(model, RecurrentNeuron)
    squares, hessians, error = neuron_derivatives(
        model, sample_sizes(model, problem.data), _region(problem, extent)
    )
    bounds = (
        _largest(squares),
        (error.second * squares).total() * 0.5,
        (error.first * hessians).total() * 0.5,
        _largest(error.second) * 0.5,
    )
    return NeuronBounds(*(bound.value.item() for bound in bounds))


def _region(problem: Problem, extent: Extent) -> Region:
    return Region(*(Upper.of(norm, roundings=problem.size + 2) for norm in extent))


def _largest(bounds: Upper) -> Upper:
    return Upper(np.max(bounds.value, keepdims=True))
