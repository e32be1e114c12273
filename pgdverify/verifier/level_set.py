"""A box that holds every stationary point of a recurrent neuron's level set."""

import numpy as np
from flint import arb

from pgdverify.verifier.balls import norm_above
from pgdverify.verifier.network import Network, activate
from pgdverify.verifier.records import Doubles
from pgdverify.verifier.rejection import Rejected, require

# Keeps the faces clear of the level set, and covers the rounding to a double.
MARGIN = 1.0625


def require_penalised_neuron(network: Network) -> None:
    require(network.problem.hidden is None, "the model is not a recurrent neuron")
    require(network.problem.lam > 0, "λ is not positive")


def half_widths(network: Network, level: float) -> Doubles:
    """Every stationary point with E ≤ `level` has |w_i| ≤ entry i."""
    require_penalised_neuron(network)
    require(level > 0, "the level is not positive")
    problem = network.problem
    norm = (arb(level) / problem.lam).sqrt().upper()
    bounds = [norm] * network.size
    if problem.bias and not problem.penalised_biases:
        bounds[-1] = _free_bias_bound(network, arb(level), norm)
    widths = np.array([float(bound.upper()) * MARGIN for bound in bounds])
    require(np.all((widths > 1e-150) & (widths < 1e150)), "the level set is too wide or too narrow to search")
    return widths


def _free_bias_bound(network: Network, level: arb, norm: arb) -> arb:
    """`norm` bounds the other weights."""
    activation = network.problem.output_activation
    # The bias's own input, 1, stands in for the state, which a sigmoid keeps within ±1.
    length = max(norm_above(row) for row in network.inputs)
    if activation.name == "identity":
        first_output: arb = abs(network.targets[0]) + (2 * level).sqrt()
        return first_output + norm * length
    steepness = arb(2 if activation.name == "tanh" else activation.slope)
    for power in range(1, 8):
        depth = (2**power / steepness).upper()
        if all(_tail_is_clear(network, level, norm, length, side * depth, steepness) for side in (-1, 1)):
            bound: arb = depth + norm * length
            return bound
    raise Rejected("stationary points with an arbitrarily large unpenalised bias are not ruled out")


def _tail_is_clear(network: Network, level: arb, norm: arb, length: arb, edge: arb, steepness: arb) -> bool:
    """Whether no stationary point in the level set has all its net inputs beyond `edge`."""
    activation = network.problem.output_activation
    value, slope, _ = activate(activation, edge)
    limit = 1 if edge > 0 else -1 if activation.name == "tanh" else 0
    residuals = value.union(arb(limit)) - network.targets
    if residuals @ residuals / 2 > level:
        return True
    adjoints = [residuals[-1]]
    for residual in residuals[-2::-1]:
        adjoints.append(residual + arb(0, (norm * slope).upper()) * adjoints[-1])
    stationary_norm = slope * length * sum(a.abs_upper() for a in adjoints) / 2 / network.problem.lam
    ratio = arb(0, (steepness * length * stationary_norm).upper()).exp()
    return bool(abs(sum(adjoint * ratio for adjoint in adjoints)) > 0)
