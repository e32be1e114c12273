"""The one definition of a claim, which the library, the command line, the test suites and the docs share."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from pgdverify.claims.evidence import Evidence
from pgdverify.findings import Finding, Verdict
from pgdverify.methods import Batch, Online
from pgdverify.problems.models import RecurrentNeuron
from pgdverify.problems.problem import Problem
from pgdverify.training.run import Run


class Role(StrEnum):
    HYPOTHESIS = "hypothesis"
    CONCLUSION = "conclusion"
    LEMMA = "lemma"


class Statement(NamedTuple):
    """A claim as one paper makes it."""

    source: str
    text: str
    formula: str
    """In the TeX subset that matplotlib's mathtext sets."""


class Outcome(NamedTuple):
    """What a judge decides; the fields are those of Finding."""

    verdict: Verdict
    explanation: str
    step: int | None = None
    lhs: float | None = None
    rhs: float | None = None
    margin: float | None = None


@dataclass(frozen=True)
class Claim:
    name: str
    role: Role
    judge: Callable[[Evidence], Outcome]
    batch: Statement | None = None
    """In Ding and Wang. It also serves a run with no method."""
    online: Statement | None = None
    """In Shao, Wu and Liu."""
    concerns: Callable[[Run], bool] = lambda run: True
    """Whether a report on the run lists the claim at all."""
    describes_path: bool = False
    """Whether it can be read off the path alone, so that it has a meaning for any method."""

    def statement(self, run: Run) -> Statement | None:
        if not self.concerns(run):
            return None
        if isinstance(run.method, Online):
            return self.online
        if self.batch is None or is_recurrent_paper(run) or self.batch.source == ARITHMETIC:
            return self.batch
        if run.method is None:
            return self.batch._replace(source=NO_THEOREM)
        source = self.batch.source
        source = source if source.startswith("Theorem 1") else f"Theorem 1, {source}"
        return self.batch._replace(source=f"by analogy with {source}")

    def finding(self, evidence: Evidence, asked: bool = False) -> Finding:
        """`asked` says that the user wants this claim of the run, whether or not a theorem makes it."""
        statement = self.statement(evidence.run)
        if statement is None:
            return Finding(self.name, "", Verdict.NOT_APPLICABLE, "It is not about this kind of run.")
        outcome = self._uncovered(evidence, asked) if statement.source == NO_THEOREM else self.judge(evidence)
        step = None if outcome.step is None else int(outcome.step)
        lhs, rhs, margin = (None if x is None or math.isnan(x) else float(x) for x in outcome[3:])
        return Finding(
            self.name,
            statement.source,
            outcome.verdict,
            outcome.explanation,
            step,
            lhs,
            rhs,
            margin,
            statement.text,
            statement.formula,
        )

    def _uncovered(self, evidence: Evidence, asked: bool) -> Outcome:
        reason = "No method is declared, so no theorem promises this."
        if not self.describes_path:
            return Outcome(Verdict.NOT_APPLICABLE, reason)
        seen = self.judge(evidence)
        if asked or seen.verdict is Verdict.NOT_APPLICABLE:
            return seen
        return seen._replace(verdict=Verdict.NOT_APPLICABLE, explanation=f"{reason} {seen.explanation}")


NO_THEOREM = "no theorem"
ARITHMETIC = "floating point"
"""The source of a claim that is about the computation and not from a paper."""


def is_recurrent_paper(run: Run) -> bool:
    problem = run.problem
    return (
        isinstance(run.method, Batch)
        and isinstance(problem, Problem)
        and isinstance(problem.model, RecurrentNeuron)
    )
