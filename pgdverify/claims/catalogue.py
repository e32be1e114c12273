"""Every claim about a run, in the order of a report."""

from pgdverify.claims.boundedness import BOUNDED_ACTIVATION, BOUNDED_WEIGHTS, WEIGHT_BOUND
from pgdverify.claims.claim import Claim
from pgdverify.claims.convergence import ERROR_CONVERGES, GRADIENT_VANISHES, ISOLATED_LIMIT, WEIGHTS_CONVERGE
from pgdverify.claims.descent import DESCENT, FINITE, MONOTONE
from pgdverify.claims.step_size import STEP_SIZE

HYPOTHESES = (BOUNDED_ACTIVATION, BOUNDED_WEIGHTS, STEP_SIZE, ISOLATED_LIMIT)
CONCLUSIONS = (FINITE, MONOTONE, DESCENT, WEIGHT_BOUND, ERROR_CONVERGES, GRADIENT_VANISHES, WEIGHTS_CONVERGE)


def claims(lemmas: bool = False) -> tuple[Claim, ...]:
    return HYPOTHESES + CONCLUSIONS
