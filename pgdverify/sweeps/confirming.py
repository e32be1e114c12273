"""Confirming a counterexample in high precision, with none of the kernels' code."""

import math
import sys
from collections.abc import Callable
from typing import NamedTuple

from pgdverify.claims.evidence import Evidence
from pgdverify.findings import Finding
from pgdverify.methods import Online
from pgdverify.sweeps.case import Case
from pgdverify.symbolic.definition import Number, Vector
from pgdverify.symbolic.precise import PreciseProblem

DIGITS = 60
SHOWN_DIGITS = 20
# A run that ends this close to the one in doubles has lost at most 16 of its digits on the way.
AGREEMENT = 1e-6
# A step costs about weights² × samples operations of some microseconds each, and cannot be cut short.
MOST_STEP_OPERATIONS = 2_000_000


class Confirmation(NamedTuple):
    """In `digits`-digit arithmetic from the same start, `left` is `lhs`, which is above `right`, `rhs`."""

    left: str
    lhs: str
    right: str
    rhs: str
    digits: int = DIGITS

    def __str__(self) -> str:
        return (
            f"In {self.digits}-digit arithmetic, {self.left} is {self.lhs}, above {self.right}, {self.rhs}."
        )


def confirm(case: Case, finding: Finding, in_time: Callable[[], bool]) -> Confirmation | None:
    """None if exact training does not do the same, or cannot be followed in time."""
    problem, claim, step = case.problem, finding.claim, finding.step
    assert step is not None
    if problem.size**2 * len(problem.data) > MOST_STEP_OPERATIONS:
        return None
    precise = PreciseProblem.of(problem, DIGITS)
    weights: Vector = case.start.tolist()
    for taken in range(step):
        if not in_time():
            return None
        weights = _advance(precise, case, weights, taken)
    if claim != "finite" and not _agrees(precise, weights, case.run().weights[step].tolist()):
        return None
    left, lhs, right, rhs = _sides(precise, case, claim, weights, step)
    if not lhs > rhs:
        return None
    shown = (precise.context.nstr(precise.context.convert(side), SHOWN_DIGITS) for side in (lhs, rhs))
    return Confirmation(left, next(shown), right, next(shown))


def _step_size(precise: PreciseProblem, case: Case, step: int) -> Number:
    method = case.method
    return precise.step_size(method.eta, method.beta, step) if isinstance(method, Online) else method.eta


def _advance(precise: PreciseProblem, case: Case, weights: Vector, step: int) -> Vector:
    take = precise.online_epoch if isinstance(case.method, Online) else precise.batch_step
    return take(weights, _step_size(precise, case, step))


def _agrees(precise: PreciseProblem, exact: Vector, computed: list[float]) -> bool:
    # The entry that overflows has nothing to compare.
    if not all(map(math.isfinite, computed)):
        return True
    gap = precise.norm(a - b for a, b in zip(exact, computed, strict=True))
    return bool(gap <= AGREEMENT * max(1, precise.norm(exact)))


def _sides(
    precise: PreciseProblem, case: Case, claim: str, weights: Vector, step: int
) -> tuple[str, Number, str, Number]:
    problem = case.problem
    if claim == "monotone":
        after = precise.error(_advance(precise, case, weights, step))
        return f"E after step {step}", after, "E before it", precise.error(weights)
    if claim == "weight-bound":
        norm = precise.norm(w for w, counted in zip(weights, problem.penalised, strict=True) if counted)
        bound = precise.context.sqrt(precise.error(case.start) / problem.lam)
        return f"the norm at entry {step}", norm, "the bound", bound
    if claim == "descent":
        find = precise.online_constant if isinstance(case.method, Online) else precise.batch_constant
        constant = find(weights, _step_size(precise, case, step))
        return f"the constant of step {step}", constant, "its bound", Evidence(case.run()).constant.bound
    gradient = precise.norm(precise.gradient(weights))
    if claim == "finite":
        largest = max(2 * precise.error(weights), gradient**2, precise.norm(weights) ** 2)
        return (
            f"the largest of 2E, ‖∇E‖² and ‖w‖² at entry {step}",
            largest,
            "every double",
            sys.float_info.max,
        )
    # No finite run shows a limit. This shows that the divergence or the cycle is not made by rounding.
    computed = case.run().gradient_norm[step]
    return f"‖∇E‖ at entry {step}", gradient, "half of its value in doubles", computed / 2
