"""A question cut into cases, in each of which the expression and the claim are smooth."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import sympy

from pgdverify.formulas import Expr
from pgdverify.formulas.pieces import Splitter, is_undefined
from pgdverify.formulas.question import Question
from pgdverify.formulas.regions import Region


@dataclass(frozen=True)
class Case:
    variable: Expr
    region: Region
    expression: Expr
    claimed: Expr
    true: Expr
    claim_is_real: bool
    """False where a step of the claim as written is not, even if sympy has cancelled that step."""

    @property
    def residual(self) -> Expr:
        return self.claimed - self.true


def cases(question: Question, variable: Expr, splitter: Splitter) -> Iterator[Case]:
    claim = question.claims[variable]
    # Terms without the variable would only multiply the regions.
    _, expression = question.expression.value.as_independent(variable, as_Add=True)
    for domain, inside in splitter.meets((*question.where, *question.expression.needs), Region()):
        for piece, smooth in splitter.values(expression, domain) if inside else ():
            true = smooth.diff(variable)
            for part, real in splitter.meets(claim.needs, piece):
                for region, claimed in splitter.values(claim.value, part):
                    if case := _settled(Case(variable, region, smooth, claimed, true, real)):
                        yield case


def _settled(case: Case) -> Case | None:
    """With what follows from the region's equations; None if nothing is claimed there."""
    region = case.region
    # On zeros that are more than a joint, the switch's derivative is 0 as well.
    slopes = (zero.diff(case.variable) for zero in region.zero if zero.has(case.variable))
    region = replace(region, zero=(*region.zero, *slopes))
    if is_undefined(region.reduced(case.expression)):
        return None
    # A claim may divide by 0 at single values of a real parameter, as y/abs(y) does.
    single = any(not any(x.is_integer for x in zero.free_symbols) for zero in region.zero)
    if single and is_undefined(region.reduced(sympy.S(case.claimed))):
        return None
    return replace(case, region=region, claim_is_real=case.claim_is_real or single)
