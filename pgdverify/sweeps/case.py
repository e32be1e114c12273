"""One run's whole definition, as the search for a counterexample passes it along."""

from dataclasses import dataclass

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.claims.boundedness import WEIGHT_BOUND
from pgdverify.claims.claim import Claim
from pgdverify.claims.convergence import ERROR_CONVERGES, GRADIENT_VANISHES, WEIGHTS_CONVERGE
from pgdverify.claims.descent import DESCENT
from pgdverify.claims.evidence import Evidence
from pgdverify.claims.monotone import FINITE, MONOTONE
from pgdverify.claims.step_size import STEP_SIZE
from pgdverify.findings import Finding, Verdict
from pgdverify.methods import Method, Online
from pgdverify.problems.problem import Problem
from pgdverify.training.run import Run
from pgdverify.training.train import train

LIMITS = (ERROR_CONVERGES, GRADIENT_VANISHES, WEIGHTS_CONVERGE)
FALSIFIABLE = {claim.name: claim for claim in (FINITE, MONOTONE, DESCENT, WEIGHT_BOUND, *LIMITS)}


@dataclass(frozen=True, eq=False)
class Case:
    problem: Problem
    method: Method
    steps: int
    start: Floats

    def run(self) -> Run:
        return train(self.problem, self.method, self.steps, start=np.array(self.start))

    def violation(self, claim: Claim, starting_well: bool = False) -> Finding | None:
        """`starting_well` passes over an online run that fails (5.12), as the paper does."""
        evidence = Evidence(self.run())
        finding = claim.finding(evidence)
        if finding.verdict is not Verdict.VIOLATED:
            return None
        if starting_well and isinstance(self.method, Online) and STEP_SIZE.finding(evidence).step == 0:
            return None
        return finding
