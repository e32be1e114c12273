"""The theorems that are known, and which of them covers a run."""

from dataclasses import dataclass, replace

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.bounds.a_priori import Extent
from pgdverify.claims.claim import ARITHMETIC, NO_THEOREM, Claim, Role
from pgdverify.claims.convergence import ISOLATED_LIMIT, WEIGHTS_CONVERGE
from pgdverify.claims.evidence import Evidence, require_run
from pgdverify.claims.theorem import ConvergenceTheorem
from pgdverify.claims.update_rule import UPDATE_RULE
from pgdverify.errors import InputError
from pgdverify.findings import Finding
from pgdverify.methods import Method
from pgdverify.papers.ding_wang.theorem import DING_WANG
from pgdverify.papers.shao_wu_liu.theorem import SHAO_WU_LIU
from pgdverify.problems.error_function import ErrorFunction
from pgdverify.training.run import Run

THEOREMS: tuple[ConvergenceTheorem, ...] = (SHAO_WU_LIU, DING_WANG)


@dataclass(frozen=True)
class NoTheorem(ConvergenceTheorem):
    """Stands in where none covers a run. Reports keep their usual claims, each with the reason."""

    reason: str

    def covers(self, problem: ErrorFunction, method: Method) -> bool:
        return False

    def stated(self, lemmas: bool = False) -> tuple[Claim, ...]:
        return ()

    def claims(self, problem: ErrorFunction, lemmas: bool = False) -> tuple[Claim, ...]:
        return tuple(map(self._unpromised, DING_WANG.claims(problem, lemmas)))

    def _unpromised(self, claim: Claim) -> Claim:
        if claim.statement.source == ARITHMETIC:
            return claim
        return replace(claim.citing(NO_THEOREM), unpromised=self.reason)


@dataclass(frozen=True)
class Uncovered(NoTheorem):
    """With a method, the steps can still be held to it. No claim uses a constant, so none is measured."""

    constant_name = ""

    def _unpromised(self, claim: Claim) -> Claim:
        return UPDATE_RULE if claim.name == UPDATE_RULE.name else super()._unpromised(claim)

    def step_constants(self, run: Run, first: int, block: Floats) -> Floats:
        return np.full((1, len(block) - 1), np.nan)

    def constant_bound(self, run: Run, extent: Extent) -> float:
        return np.inf


def theorem_for(problem: ErrorFunction, method: Method | None) -> ConvergenceTheorem:
    if method is None:
        return NoTheorem("No method is declared, so no theorem promises this.")
    for theorem in THEOREMS:
        if theorem.covers(problem, method):
            return theorem
    subject = "an E with kinks" if problem.kinked else "this method on this problem"
    if problem.kinked and not any(part.built_in for part in problem.kinked):
        names = " and ".join(type(part).__name__ for part in problem.kinked)
        subject = f"an E that may have kinks. If it has none, set smooth = True in {names}"
    return Uncovered(f"No theorem here covers {subject}.")


def theorem_of(run: Run) -> ConvergenceTheorem:
    return theorem_for(require_run(run).problem, run.method)


def evidence_for(run: Run) -> Evidence:
    return Evidence(run, theorem_of(run))


def finding_on(evidence: Evidence, name: str, asked: bool = False) -> Finding:
    """One claim's finding, as `check` gives it. `asked` has it judged even if no theorem makes it."""
    return theorem_of(evidence.run).findings(evidence, [name], asked)[0]


def every_claim(lemmas: bool = False) -> dict[str, Claim]:
    """By name, in the order of a report. Where two papers make a claim, it is in the words of one."""
    listed = (claim for theorem in THEOREMS for claim in theorem.stated(lemmas))
    return {claim.name: claim for claim in listed}


def require_claim(name: str) -> str:
    if not (isinstance(name, str) and (name in every_claim() or name in every_claim(lemmas=True))):
        raise InputError(f"claim is {name!r}; use one of {', '.join(every_claim(lemmas=True))}")
    return name


def of_theorem(number: str, lemmas: bool = False) -> list[str]:
    """The hypotheses and conclusions under a number such as "3.1", and then every lemma."""
    parts = {number: part for theorem in THEOREMS for number, part in theorem.parts.items()}
    if number not in parts:
        raise InputError(f"theorem is {number!r}; use one of {', '.join(map(repr, parts))}")
    claims = every_claim(lemmas)
    assumed = [name for name, claim in claims.items() if claim.role is Role.HYPOTHESIS]
    if WEIGHTS_CONVERGE.name not in parts[number]:
        assumed.remove(ISOLATED_LIMIT.name)
    return [*assumed, *parts[number], *(name for name, claim in claims.items() if claim.role is Role.LEMMA)]
