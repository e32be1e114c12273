"""One run's whole definition, as the search for a counterexample passes it along."""

from dataclasses import dataclass

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.checking.catalogue import every_claim, evidence_for, theorem_for
from pgdverify.claims.claim import Claim
from pgdverify.claims.convergence import ERROR_CONVERGES, GRADIENT_VANISHES, WEIGHTS_CONVERGE
from pgdverify.claims.step_size import STEP_SIZE
from pgdverify.findings import Finding, Verdict
from pgdverify.methods import Method, Online
from pgdverify.problems.problem import Problem
from pgdverify.training.run import Run
from pgdverify.training.train import train

LIMITS = (ERROR_CONVERGES.name, GRADIENT_VANISHES.name, WEIGHTS_CONVERGE.name)
FALSIFIABLE = {name: claim for name, claim in every_claim().items() if claim.precisely}


@dataclass(frozen=True, eq=False)
class Case:
    problem: Problem
    method: Method
    steps: int
    start: Floats

    def run(self) -> Run:
        return train(self.problem, self.method, self.steps, start=np.array(self.start))

    def claim(self, name: str) -> Claim:
        """As the theorem that covers this case makes it."""
        claims = theorem_for(self.problem, self.method).claims(self.problem)
        return next(claim for claim in claims if claim.name == name)

    def violation(self, claim: Claim, starting_well: bool = False) -> Finding | None:
        """`starting_well` passes over an online run that fails (5.12), as the paper does."""
        evidence = evidence_for(self.run())
        finding = self.claim(claim.name).finding(evidence, asked=True)
        if finding.verdict is not Verdict.VIOLATED:
            return None
        if (
            starting_well
            and isinstance(self.method, Online)
            and self.claim(STEP_SIZE).finding(evidence).step == 0
        ):
            return None
        return finding
