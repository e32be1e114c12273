"""The two training methods."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pgdverify.arguments import Floats, non_negative, positive


@dataclass(frozen=True)
class Batch:
    """Gradient descent with a constant step size: (6) and (7) of Ding and Wang."""

    eta: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "eta", positive("eta", self.eta))

    def step_sizes(self, steps: ArrayLike) -> Floats:
        return np.full(np.shape(steps), self.eta)


@dataclass(frozen=True)
class Online:
    """One update a sample, in a fixed order: (2.4) and (2.5) of Shao, Wu and Liu. A step is an epoch.

    Epoch n uses η_n = 1 / (1/eta + n·beta); `beta=0` keeps the step size constant.
    """

    eta: float
    beta: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "eta", positive("eta", self.eta))
        object.__setattr__(self, "beta", non_negative("beta", self.beta))

    def step_sizes(self, steps: ArrayLike) -> Floats:
        """η_n for each epoch number n in `steps`, in a form that gives η₀ exactly. The kernels take these."""
        return schedule(self.eta, self.beta, steps)


def schedule(eta: ArrayLike, beta: ArrayLike, steps: ArrayLike) -> Floats:
    first = np.asarray(eta, dtype=np.float64)
    return first / (1.0 + np.asarray(steps, dtype=np.float64) * (first * np.asarray(beta, dtype=np.float64)))


Method: TypeAlias = Batch | Online
