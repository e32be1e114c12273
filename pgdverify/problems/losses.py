"""What one sample's output costs. The kernels have the squared error alone."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from pgdverify.arguments import Floats
from pgdverify.parts import Part
from pgdverify.problems.activations import Activation


class Loss(Part, ABC):
    """`outputs` has one row a run and one column a sample. The loss's own numbers may be columns beside it."""

    family = "loss"
    smooth: ClassVar[bool] = True
    """Whether the slope is continuous, which the theorems on gradient descent assume."""
    output: ClassVar[Activation | None] = None
    """The activation that the model's output must have, if the loss needs a certain one."""
    target_range: ClassVar[tuple[float, float] | None] = None
    """Where the targets must lie, if the loss is not defined for all."""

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

    def value(self, outputs: Floats, targets: Floats) -> Floats:
        return (outputs - targets) ** 2 / 2

    def slope(self, outputs: Floats, targets: Floats) -> Floats:
        return outputs - targets

    def settings(self) -> dict[str, object]:
        return {}
