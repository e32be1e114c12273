"""Whether the data suits the network as it stands. The user's numbers are never changed unasked."""

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.data.dataset import Dataset
from pgdverify.errors import InputError
from pgdverify.problems.losses import Loss
from pgdverify.problems.models import Model

# A unit is saturated where g′ is under this share of its peak; the note needs so many samples to be.
SATURATED_SLOPE = 0.01
SATURATED_SHARE = 1 / 3
MOST_SAMPLES = 2000


def require_suitable(model: Model, data: Dataset, loss: Loss) -> None:
    if loss.output not in (None, model.output_activation):
        raise InputError(
            f"{type(loss).__name__} needs an output with the activation {loss.output!r}, "
            f"and the model's is {model.output_activation!r}"
        )
    if loss.target_range is None:
        return
    low, high = loss.target_range
    if data.targets.min() < low or data.targets.max() > high:
        raise InputError(
            f"the targets span {data.targets.min():g} to {data.targets.max():g}, "
            f"and {type(loss).__name__} needs them within {low:g} to {high:g}"
        )


def suitability_notes(
    model: Model, inputs: Floats, targets: Floats, target_range: tuple[float, float], start: Floats
) -> tuple[str, ...]:
    notes = []
    if (share := _saturated_share(model, inputs, start)) > SATURATED_SHARE:
        notes.append(
            f"The inputs saturate the network: at the start, {share:.0%} of the first layer's activations are flat, "
            "so little is learnt. --scale rescales them."
        )
    low, high = target_range
    if targets.min() < low or targets.max() > high:
        notes.append(
            f"The targets span {targets.min():.4g} to {targets.max():.4g}, outside the output's range "
            f"{low:g} to {high:g}, so they cannot be fitted. --scale rescales them."
        )
    return tuple(notes)


def _saturated_share(model: Model, inputs: Floats, weights: Floats) -> float:
    activation, inputs = model.activation, inputs[:: -(-len(inputs) // MOST_SAMPLES)]
    if np.isinf(activation.output_range).all():
        return 0.0
    units = weights[-model.units * inputs.shape[1] :].reshape(-1, inputs.shape[1])
    with np.errstate(all="ignore"):
        slopes = activation.derivative(inputs @ units.T)
    return float(np.mean(slopes < SATURATED_SLOPE * activation.derivative(0.0)))
