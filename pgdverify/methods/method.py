"""A method is three independent choices: the order of the samples, the schedule and the update rule."""

from dataclasses import dataclass, replace
from typing import Self

from numpy.typing import ArrayLike

from pgdverify.arguments import Floats, positive
from pgdverify.methods.rules import Plain, UpdateRule
from pgdverify.methods.sampling import Full, Sampling
from pgdverify.methods.schedules import Constant, Schedule
from pgdverify.parts import Part, setting
from pgdverify.problems.error_function import ErrorFunction


@dataclass(frozen=True)
class Method(Part):
    """A kind makes its choices from its fields, and leaves the others those of gradient descent."""

    family = "method"
    eta: float = setting(check=positive)

    @property
    def sampling(self) -> Sampling:
        return Full()

    @property
    def schedule(self) -> Schedule:
        return Constant(self.eta)

    @property
    def rule(self) -> UpdateRule:
        return Plain()

    def step_sizes(self, steps: ArrayLike) -> Floats:
        """η_n for each step's number n in `steps`, exactly as training uses it."""
        return self.schedule.sizes(steps)

    def updates(self, problem: ErrorFunction) -> int:
        """How many updates make a step."""
        return self.sampling.count(problem.samples)

    def slowed(self, factor: float) -> Self:
        """The method whose every step size is smaller by this factor."""
        return replace(self, eta=self.eta / factor)
