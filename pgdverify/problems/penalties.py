"""Weight penalties. The kernels have L2 alone, in ext/formulas/penalty.pxi."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from pgdverify.arguments import Floats, non_negative
from pgdverify.parts import Part, setting


class Penalty(Part, ABC):
    """`w` holds the penalised weights, one row a run. The penalty's own numbers may be columns beside them."""

    family = "penalty"
    smooth: ClassVar[bool] = False
    """Whether the gradient is continuous, which the theorems on gradient descent assume."""
    is_quadratic: ClassVar[bool] = False
    """Whether it is λ‖w‖², for which the papers' inequalities have a term of their own."""
    biases: bool = True
    """Whether it covers the biases."""

    @abstractmethod
    def value(self, w: Floats) -> Floats:
        """One number a run."""

    @abstractmethod
    def gradient(self, w: Floats) -> Floats: ...

    @property
    def decay(self) -> float:
        """The λ of λ‖w‖²; 0 for any other penalty."""
        return 0.0

    def weight_bound(self, level: float) -> float | None:
        """A bound on the norm of the penalised weights wherever the penalty is at most `level`, if there is one."""
        return None

    def evaluate(self, states: Floats, penalised: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """The value and the whole gradient at each row of `states`."""
        whole = penalised.all()
        w = np.ascontiguousarray(states) if whole else states.compress(penalised, axis=1)
        values = self.shaped("value", self.value(w), w.shape[:1])
        slopes = self.shaped("gradient", self.gradient(w), w.shape)
        if whole:
            return values, slopes
        gradients = np.zeros(states.shape)
        gradients[:, penalised] = slopes
        return values, gradients


@dataclass(frozen=True)
class L2(Penalty):
    """λ‖w‖², with no factor ½. `biases=False` leaves the biases out of the norm."""

    name = "l2"
    smooth = True
    is_quadratic = True
    lam: float = setting(check=non_negative)
    biases: bool = True

    def value(self, w: Floats) -> Floats:
        return np.asarray(np.vecdot(self.gradient(w), w) / 2)

    def gradient(self, w: Floats) -> Floats:
        return 2 * self.lam * w

    @property
    def decay(self) -> float:
        return self.lam

    def weight_bound(self, level: float) -> float | None:
        return math.sqrt(level) / math.sqrt(self.lam) if self.lam and level >= 0 else None

    def settings(self) -> dict[str, object]:
        return {"lambda": self.lam}


@dataclass(frozen=True)
class L1(Penalty):
    """λ Σ |w_i|. At 0 its slope is taken as 0, as PyTorch takes it."""

    name = "l1"
    lam: float = setting(check=non_negative)
    biases: bool = True

    def value(self, w: Floats) -> Floats:
        return np.asarray((self.lam * np.abs(w)).sum(axis=-1))

    def gradient(self, w: Floats) -> Floats:
        return np.asarray(self.lam * np.sign(w))

    def weight_bound(self, level: float) -> float | None:
        return level / self.lam if self.lam and level >= 0 else None
