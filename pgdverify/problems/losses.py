"""What one sample's output costs. The kernels have the squared error alone."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.parts import Part
from pgdverify.problems.activations import Activation, Identity


class Loss(Part, ABC):
    """`outputs` has one row a run and one column a sample. The loss's own numbers may be columns beside it."""

    family = "loss"
    smooth: ClassVar[bool] = False
    """Whether the slope is continuous, which the theorems on gradient descent assume."""
    output: ClassVar[Activation | None] = None
    """The activation that the model's output must have, if the loss needs a certain one."""
    target_range: ClassVar[tuple[float, float] | None] = None
    """Where the targets must lie, if the loss is not defined for all."""
    curvature: ClassVar[float] = math.inf
    """A bound on the second derivative in the output."""
    slope_roundings: ClassVar[int] = 0
    """The absolute error, in units of roundoff, that another program's slope may have however small it is."""

    @abstractmethod
    def value(self, outputs: Floats, targets: Floats) -> Floats:
        """Each sample's loss."""

    @abstractmethod
    def slope(self, outputs: Floats, targets: Floats) -> Floats:
        """Its derivative in the output."""


@dataclass(frozen=True)
class SquaredError(Loss):
    """½ (target − output)²."""

    name = "squared-error"
    smooth = True
    curvature = 1.0

    def value(self, outputs: Floats, targets: Floats) -> Floats:
        return (outputs - targets) ** 2 / 2

    def slope(self, outputs: Floats, targets: Floats) -> Floats:
        return outputs - targets

    def settings(self) -> dict[str, object]:
        return {}


@dataclass(frozen=True)
class CrossEntropy(Loss):
    """−t log σ(z) − (1 − t) log σ(−z), for a target t and the last layer's sum z.

    It is written in |z|, so that it neither overflows nor rounds to 0 where the model is sure.
    """

    name = "cross-entropy"
    smooth = True
    output = Identity()
    target_range = (0.0, 1.0)
    curvature = 0.25
    # Others take σ(z) − t from the rounded σ.
    slope_roundings = 2

    def value(self, outputs: Floats, targets: Floats) -> Floats:
        wrong_side = np.where(outputs > 0, 1 - targets, targets)
        return np.asarray(wrong_side * np.abs(outputs) + np.log1p(np.exp(-np.abs(outputs))))

    def slope(self, outputs: Floats, targets: Floats) -> Floats:
        odds = np.exp(-np.abs(outputs))
        unlikely = odds / (1 + odds)
        return np.where(outputs > 0, (1 - targets) - unlikely, unlikely - targets)
