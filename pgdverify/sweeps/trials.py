"""Runs that are checked together."""

from dataclasses import dataclass, replace

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.methods import Method, Online
from pgdverify.problems.problem import Problem
from pgdverify.training.run import Run
from pgdverify.training.train import train


@dataclass(frozen=True, eq=False)
class Trials:
    """Run i has row i of each array, in place of the problem's and the method's own values."""

    problem: Problem
    method: Method
    steps: int
    starts: Floats
    eta: Floats
    lam: Floats
    beta: Floats

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def online(self) -> bool:
        return isinstance(self.method, Online)

    def method_of(self, index: int) -> Method:
        method = replace(self.method, eta=self.eta[index])
        return replace(method, beta=self.beta[index]) if isinstance(method, Online) else method

    def run(self, index: int) -> Run:
        problem = self.problem.with_lam(self.lam[index])
        return train(problem, self.method_of(index), self.steps, start=np.array(self.starts[index]))
