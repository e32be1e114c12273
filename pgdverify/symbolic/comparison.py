"""Compares claimed derivatives with sympy's: cheap algebra, then a search for a witness, then `simplify`."""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy

from pgdverify.errors import InputError
from pgdverify.findings import Verdict
from pgdverify.symbolic.cancellation import vanishes
from pgdverify.symbolic.derivatives import DerivativeFinding, derivative_finding
from pgdverify.symbolic.enclosure import describe, side_by_side
from pgdverify.symbolic.notation import Expr
from pgdverify.symbolic.pieces import KINKS, Region, domain, is_empty, pieces
from pgdverify.symbolic.question import Question
from pgdverify.symbolic.witnesses import Witness, find_witness

LONGEST_QUOTED_RESIDUAL = 200
# Operations. Beyond this `simplify` takes seconds and seldom gives anything shorter.
LARGEST_TIDIED_RESIDUAL = 60


@dataclass(frozen=True)
class _Case:
    """One variable, on one region where all three formulas are smooth."""

    variable: Expr
    region: Region
    expression: Expr
    claimed: Expr
    true: Expr

    @property
    def residual(self) -> Expr:
        return self.claimed - self.true


def findings(question: Question) -> Iterator[DerivativeFinding]:
    """Ever better findings, so that a time limit which stops the tidying of a residual loses no verdict."""
    if is_empty((*question.positives, *_outer_domain(question.expression))):
        raise InputError("expression is real at no point that `where` and the symbols' assumptions allow")
    undecided = []
    for case in _cases(question):
        if witness := find_witness(case.expression, case.claimed, case.true, case.region):
            yield _violation(case, witness, case.residual)
            if _cost(case.residual) <= LARGEST_TIDIED_RESIDUAL:
                tidy = min(case.residual, sympy.simplify(case.residual), key=sympy.count_ops)
                yield _violation(case, witness, tidy)
            return
        undecided.append(case)
    for case in undecided:
        if not vanishes(case.residual, case.region):
            explanation = (
                f"In {case.variable}, sympy cannot reduce the residual {_quoted(case.residual)} to 0, "
                "and no point was found where it is not 0. Write constants exactly, narrow the claim "
                "with `where`, or check the formula in smaller parts."
            )
            details = {"variable": str(case.variable), "residual": str(case.residual)}
            yield derivative_finding(Verdict.INCONCLUSIVE, explanation, **details)
            return
    yield derivative_finding(Verdict.PROVED, _scope(question))


def _cases(question: Question) -> Iterator[_Case]:
    """The cases that do not cancel at sight."""
    for variable, claim in question.claims.items():
        # Terms without the variable would only multiply the regions.
        rest, expression = question.expression.as_independent(variable, as_Add=True)
        if claim - expression.diff(variable) == 0:
            continue
        positives = (*question.positives, *_outer_domain(rest))
        simple = tuple(bound for bound in positives if not bound.has(*KINKS))
        for region, (smooth, claimed, *bounds) in pieces(sympy.Tuple(expression, claim, *positives), simple):
            region = tuple(dict.fromkeys((*region, *bounds, *domain(smooth))))
            true = smooth.diff(variable)
            if smooth is not sympy.nan and claimed - true != 0 and not is_empty(region):
                yield _Case(variable, region, smooth, claimed, true)


def _outer_domain(expression: Expr) -> Region:
    """The bounds that apply on every piece."""
    branches = {node: sympy.Dummy(real=True) for node in expression.atoms(sympy.Piecewise)}
    bounds = domain(expression.xreplace(branches))
    return tuple(bound for bound in bounds if not bound.has(*branches.values()))


def _cost(expression: Expr) -> int:
    """Operations, with a whole power counted as that many products."""
    powers = (abs(power.exp) for power in expression.atoms(sympy.Pow) if power.exp.is_Integer)
    return int(sympy.count_ops(expression) + sum(powers))


def _violation(case: _Case, witness: Witness, residual: Expr) -> DerivativeFinding:
    where = ", ".join(
        filter(None, [describe(witness.point), *(f"{f} = {v}" for f, v in witness.functions.items())])
    )
    if witness.claimed is None:
        values = f"it is not defined in real numbers, and the derivative is {witness.true:.6g}"
    else:
        claimed, true = side_by_side(witness.claimed, witness.true)
        values = f"it gives {claimed}, and the derivative is {true}, a difference of {witness.gap}"
    return derivative_finding(
        Verdict.VIOLATED,
        f"The claimed derivative in {case.variable} is wrong: {f'at {where} ' if where else ''}{values}. "
        f"Claimed less true is {_quoted(residual)}{' there' if case.region else ''}.",
        lhs=witness.claimed,
        rhs=witness.true,
        variable=str(case.variable),
        residual=str(residual),
        witness={str(symbol): float(value) for symbol, value in witness.point.items()},
    )


def _scope(question: Question) -> str:
    formulas = sympy.Tuple(question.expression, *question.claims.values())
    bounds = dict.fromkeys((*question.positives, *_outer_domain(question.expression)))
    limits = [f"{_quoted(bound)} > 0" for bound in bounds]
    limits += [
        f"{symbol} is {kind}" for symbol in sympy.ordered(formulas.free_symbols) if (kind := _kind(symbol))
    ]
    scope = f"Equal to sympy's derivative in {', '.join(map(str, question.claims))} wherever both are defined"
    scope += f" and {', '.join(limits)}" if limits else ""
    return scope + (", kinks and the joints between pieces aside." if formulas.has(*KINKS) else ".")


def _kind(symbol: Expr) -> str:
    signs = (
        kind
        for kind in ("positive", "negative", "nonnegative", "nonpositive")
        if symbol.assumptions0.get(kind)
    )
    return " ".join(filter(None, [next(signs, ""), "integer" if symbol.is_integer else ""]))


def _quoted(expression: Expr) -> str:
    text = str(expression)
    return text if len(text) <= LONGEST_QUOTED_RESIDUAL else f"{text[:LONGEST_QUOTED_RESIDUAL]}…"
