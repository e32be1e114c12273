"""Activation functions. Their arithmetic is in ext/numbers/functions/activation.pxi."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from pgdverify import kernels
from pgdverify.arguments import Floats, positive, real_array
from pgdverify.parts import Part, setting


class Activation(Part):
    """g. Calling it, `derivative` and `second_derivative` evaluate the compiled g, g′ and g″."""

    family = "activation"
    kind: ClassVar[int]
    """The matching member of `ActivationKind` in ext/support/problem.pxd."""
    output_range: ClassVar[tuple[float, float]]
    slope: float = 1.0

    def __call__(self, x: ArrayLike) -> Floats:
        return self._evaluate(x, order=0)

    def derivative(self, x: ArrayLike) -> Floats:
        return self._evaluate(x, order=1)

    def second_derivative(self, x: ArrayLike) -> Floats:
        return self._evaluate(x, order=2)

    def _evaluate(self, x: ArrayLike, order: int) -> Floats:
        points = real_array("x", x)
        values = np.empty((3, points.size))
        kernels.curvature.activation_values(self.kind, self.slope, points.ravel(), values)
        result: Floats = values[order].reshape(points.shape)[()]
        return result


@dataclass(frozen=True)
class Logistic(Activation):
    """g(x) = 1 / (1 + exp(−slope·x)). Ding and Wang call the slope β."""

    name = "logistic"
    kind = 0
    output_range = (0.0, 1.0)
    slope: float = setting(1.0, positive)


@dataclass(frozen=True)
class Tanh(Activation):
    """g(x) = tanh x."""

    name = "tanh"
    kind = 1
    output_range = (-1.0, 1.0)


@dataclass(frozen=True)
class Identity(Activation):
    """g(x) = x. It is unbounded, so it does not meet (A1)."""

    name = "identity"
    kind = 2
    output_range = (-math.inf, math.inf)
