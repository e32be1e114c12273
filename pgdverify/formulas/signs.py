"""Cuts a region by the sign of a smooth expression, the switch.

Only joints are left out: zeros that the variable moves through. Where a switch may stay at 0, as one in an
integer label or a parameter does, the formula has a derivative, and the zeros are a part like the others.
"""

import sympy

from pgdverify.formulas import Expr
from pgdverify.formulas.analytic import is_seldom_zero
from pgdverify.formulas.cancellation import vanishes
from pgdverify.formulas.pieces import Parts
from pgdverify.formulas.regions import Region


def signs(variable: Expr, switch: Expr, region: Region) -> Parts[int]:
    """Factor by factor, since factors compare more easily than products."""
    switch = region.reduced(switch)
    parts = [(region, 1)]
    for factor in sympy.Mul.make_args(
        sympy.factor(switch) if switch.is_rational_function() else sympy.together(switch)
    ):
        base, power = factor.args if factor.is_Pow and factor.exp.is_Rational else (factor, sympy.S.One)
        parts = [
            (part, sign * (side if power.is_odd else abs(side)))
            for whole, sign in parts
            for part, side in (_sides(variable, base, whole) if sign else [(whole, 0)])
        ]
    yield from parts


def _sides(variable: Expr, factor: Expr, region: Region) -> list[tuple[Region, int]]:
    if factor.is_zero or factor in region.zero or -factor in region.zero:
        return [(region, 0)]
    signed = region.with_signed_symbols(factor)
    for side in (1, -1):
        if (side * signed).is_positive or side * factor in region.positive:
            return [(region, side)]
    if (
        len(factor.free_symbols) == 1
        and factor.is_polynomial()
        and not _has_roots(polynomial := factor.as_poly(*factor.free_symbols))
    ):
        return [(region, 1 if polynomial.LC() > 0 else -1)]
    seldom = is_seldom_zero(factor, region)
    if not seldom and vanishes(factor, region):
        return [(region, 0)]
    sides = (1, -1) if seldom and factor.has(variable) else (1, -1, 0)
    return [(part, side) for side in sides if not (part := region.where(factor, side)).is_empty()]


def _has_roots(polynomial: Expr) -> bool:
    """True also where that is not known."""
    return not polynomial.domain.is_Numerical or polynomial.count_roots() > 0
