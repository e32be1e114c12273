"""The two papers' methods."""

from dataclasses import dataclass

from pgdverify.arguments import non_negative
from pgdverify.methods.method import Method
from pgdverify.methods.sampling import Cyclic
from pgdverify.methods.schedules import Harmonic
from pgdverify.parts import setting


@dataclass(frozen=True)
class Batch(Method):
    """Gradient descent with a constant step size: (6) and (7) of Ding and Wang."""

    name = "batch"


@dataclass(frozen=True)
class Online(Method):
    """One update a sample, in a fixed order: (2.4) and (2.5) of Shao, Wu and Liu. A step is an epoch.

    Epoch n uses η_n = 1 / (1/eta + n·beta); `beta=0` keeps the step size constant.
    """

    name = "online"
    beta: float = setting(1.0, non_negative)

    @property
    def sampling(self) -> Cyclic:
        return Cyclic()

    @property
    def schedule(self) -> Harmonic:
        return Harmonic(self.eta, self.beta)

    def slowed(self, factor: float) -> Online:
        return Online(self.eta / factor, self.beta * factor)
