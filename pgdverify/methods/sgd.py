"""Gradient descent with momentum."""

from dataclasses import dataclass

import numpy as np

from pgdverify.arguments import Floats, non_negative
from pgdverify.errors import InputError
from pgdverify.methods.method import Method
from pgdverify.methods.rules import UpdateRule, Vectors
from pgdverify.parts import setting


@dataclass(frozen=True)
class Momentum(UpdateRule):
    state = ("velocity",)
    linear = True
    momentum: float
    nesterov: bool
    dampening: float

    def update(
        self, w: Floats, state: Vectors, gradient: Floats, eta: Floats, count: int
    ) -> tuple[Floats, Vectors]:
        # PyTorch dampens neither the first gradient nor any gradient without momentum.
        share = np.where((count > 1) & (self.momentum != 0), 1 - self.dampening, 1)
        velocity = self.momentum * state["velocity"] + share * gradient
        direction = gradient + self.momentum * velocity if self.nesterov else velocity
        return w - eta * direction, {"velocity": velocity}

    @property
    def plain(self) -> bool:
        return self.momentum == 0


@dataclass(frozen=True)
class SGD(Method):
    """PyTorch's SGD on all of E: v = momentum·v + (1 − dampening)∇E from v = ∇E, and w −= ηv."""

    name = "sgd"
    momentum: float = setting(0.0, non_negative, "the share of the velocity that is kept (default: 0)")
    nesterov: bool = setting(False, help="use Nesterov's momentum")
    dampening: float = setting(0.0, help="the share of each gradient that is left out (default: 0)")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.nesterov and self.dampening:
            raise InputError(f"dampening is {self.dampening:g}, but Nesterov's momentum has none; use 0")

    @property
    def rule(self) -> Momentum:
        return Momentum(self.momentum, self.nesterov, self.dampening)
