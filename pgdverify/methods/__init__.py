"""The two training methods."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pgdverify import kernels
from pgdverify.arguments import Floats, non_negative, positive


@dataclass(frozen=True)
class Batch:
    """Gradient descent with a constant step size: (6) and (7) of Ding and Wang."""

    eta: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "eta", positive("eta", self.eta))

    def step_sizes(self, steps: ArrayLike) -> Floats:
        return np.full(np.shape(steps), self.eta)

    def settings(self) -> dict[str, object]:
        return {"method": "batch", "eta": self.eta}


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
        """η_n for each epoch number n in `steps`, exactly as training uses it."""
        values = np.array(steps, dtype=np.float64, order="C")
        kernels.online.step_sizes(self.eta, self.beta, values.reshape(-1))
        return values

    def settings(self) -> dict[str, object]:
        return {"method": "online", "eta": self.eta, "beta": self.beta}


type Method = Batch | Online
