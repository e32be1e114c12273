"""Every claim about a run, in the order of a report."""

from pgdverify.claims.boundedness import BOUNDED_ACTIVATION, BOUNDED_WEIGHTS, WEIGHT_BOUND
from pgdverify.claims.claim import Claim, Role
from pgdverify.claims.convergence import ERROR_CONVERGES, GRADIENT_VANISHES, ISOLATED_LIMIT, WEIGHTS_CONVERGE
from pgdverify.claims.descent import DESCENT
from pgdverify.claims.monotone import FINITE, MONOTONE
from pgdverify.claims.step_size import STEP_SIZE
from pgdverify.claims.supplied_gradient import GRADIENT_CORRECT
from pgdverify.claims.update_rule import UPDATE_RULE
from pgdverify.claims.weights_move import WEIGHTS_MOVE
from pgdverify.errors import InputError

HYPOTHESES = (BOUNDED_ACTIVATION, BOUNDED_WEIGHTS, STEP_SIZE, ISOLATED_LIMIT)
# That the run is gradient descent on E at all. No hypothesis of the papers bears on these.
PREMISES = (GRADIENT_CORRECT, UPDATE_RULE, WEIGHTS_MOVE)
CONCLUSIONS = (FINITE, MONOTONE, DESCENT, WEIGHT_BOUND, ERROR_CONVERGES, GRADIENT_VANISHES, WEIGHTS_CONVERGE)

# Theorem 1 is printed without (24), which its proof needs.
_ASSUMED = (BOUNDED_ACTIVATION, BOUNDED_WEIGHTS, STEP_SIZE)
THEOREMS = {
    "3.1": (*_ASSUMED, MONOTONE, DESCENT),
    "3.2": (*_ASSUMED, WEIGHT_BOUND),
    "3.3": (*HYPOTHESES, ERROR_CONVERGES, GRADIENT_VANISHES, WEIGHTS_CONVERGE),
    "1(a)": (*_ASSUMED, MONOTONE, DESCENT),
    "1(b)": (*_ASSUMED, ERROR_CONVERGES, GRADIENT_VANISHES),
    "1(c)": (*_ASSUMED, WEIGHT_BOUND),
    "1(d)": (*HYPOTHESES, WEIGHTS_CONVERGE),
}


def claims(lemmas: bool = False) -> tuple[Claim, ...]:
    if not lemmas:
        return (*HYPOTHESES, *PREMISES, *CONCLUSIONS)
    from pgdverify.papers.lemmas.catalogue import LEMMAS

    return claims() + LEMMAS


def named(name: str) -> Claim:
    for lemmas in (False, True):
        for claim in claims(lemmas):
            if claim.name == name:
                return claim
    raise InputError(
        f"claim is {name!r}; use one of {', '.join(claim.name for claim in claims(lemmas=True))}"
    )


def of_theorem(theorem: str, lemmas: bool = False) -> tuple[Claim, ...]:
    if theorem not in THEOREMS:
        raise InputError(f"theorem is {theorem!r}; use one of {', '.join(map(repr, THEOREMS))}")
    return THEOREMS[theorem] + tuple(claim for claim in claims(lemmas) if claim.role is Role.LEMMA)
