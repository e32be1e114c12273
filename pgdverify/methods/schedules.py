"""The step size of each step."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pgdverify import kernels
from pgdverify.arguments import Floats


class Schedule(ABC):
    @abstractmethod
    def sizes(self, steps: ArrayLike) -> Floats:
        """η_n for each n in `steps`. If the schedule's numbers are columns, there is one row a run."""

    @property
    def constant(self) -> bool:
        return False


@dataclass(frozen=True)
class Constant(Schedule):
    eta: float

    def sizes(self, steps: ArrayLike) -> Floats:
        return np.full(np.broadcast(self.eta, steps).shape, self.eta)

    @property
    def constant(self) -> bool:
        return True


@dataclass(frozen=True)
class Harmonic(Schedule):
    """η_n = 1 / (1/eta + n·beta), with the kernels' bits."""

    eta: float
    beta: float

    def sizes(self, steps: ArrayLike) -> Floats:
        runs = np.broadcast(self.eta, self.beta)
        values = np.full(np.broadcast(self.eta, self.beta, steps).shape, steps, dtype=np.float64)
        for row, (eta, beta) in zip(values.reshape(runs.size, -1), runs, strict=True):
            kernels.online.step_sizes(eta, beta, row)
        return values

    @property
    def constant(self) -> bool:
        return self.beta == 0
