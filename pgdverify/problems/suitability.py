"""Whether the data suits the network as it stands. The user's numbers are never changed unasked."""

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.problems.activations import Identity
from pgdverify.problems.problem import Problem

# A unit is saturated where g′ is under this share of its peak; the note needs so many samples to be.
SATURATED_SLOPE = 0.01
SATURATED_SHARE = 1 / 3
MOST_SAMPLES = 2000


def suitability_notes(problem: Problem, start: Floats) -> tuple[str, ...]:
    notes = []
    if (share := _saturated_share(problem, start)) > SATURATED_SHARE:
        notes.append(
            f"The inputs saturate the network: at the start, {share:.0%} of the first layer's activations are flat, "
            "so little is learnt. --scale rescales them."
        )
    low, high = problem.model.output_activation.output_range
    targets = problem.data.targets
    if targets.min() < low or targets.max() > high:
        notes.append(
            f"The targets span {targets.min():.4g} to {targets.max():.4g}, outside the output's range "
            f"{low:g} to {high:g}, so they cannot be fitted. --scale rescales them."
        )
    return tuple(notes)


def _saturated_share(problem: Problem, weights: Floats) -> float:
    activation, network = problem.model.activation, problem.network
    if isinstance(activation, Identity):
        return 0.0
    inputs = network.inputs[:: -(-network.samples // MOST_SAMPLES)]
    # The input weights come last, a row for each unit.
    units = weights[-max(network.hidden, 1) * inputs.shape[1] :].reshape(-1, inputs.shape[1])
    with np.errstate(all="ignore"):
        slopes = activation.derivative(inputs @ units.T)
    return float(np.mean(slopes < SATURATED_SLOPE * activation.derivative(0.0)))
