"""Formulas with abs, sign, max, min or conditions, cut into regions on which they are smooth.

A region is a tuple of expressions that are all above 0 there. The joints between regions belong to none.
"""

from collections.abc import Callable, Iterator

import sympy
from sympy.core.relational import Relational

from pgdverify.symbolic.notation import Expr

type Region = tuple[Expr, ...]

_BY_SIGN: dict[Expr, Callable[[Expr, int], Expr]] = {
    sympy.Abs: lambda x, sign: sign * x,
    sympy.sign: lambda x, sign: sign,
    sympy.Heaviside: lambda x, sign: (sign + 1) // 2,
    sympy.DiracDelta: lambda x, sign: 0,
}
KINKS = (*_BY_SIGN, sympy.Max, sympy.Min, Relational)


def pieces(formulas: Expr, region: Region = ()) -> Iterator[tuple[Region, Expr]]:
    """Each region, with what the sympy Tuple `formulas` is there. Some regions may be empty."""
    kink = next((node for node in sympy.postorder_traversal(formulas) if isinstance(node, KINKS)), None)
    if kink is None:
        yield region, formulas
        return
    switch = kink.args[0] if kink.func in _BY_SIGN else kink.args[0] - kink.args[1]
    for narrower, sign in _signs(switch, region):
        yield from pieces(formulas.xreplace({kink: sympy.S(_branch(kink, sign))}), narrower)


def _branch(kink: Expr, sign: int) -> Expr:
    if kink.func in _BY_SIGN:
        # Where the argument is 0 throughout a region, the function's own value at 0 is the one that counts.
        return _BY_SIGN[kink.func](kink.args[0], sign) if sign else kink.func(0, *kink.args[1:])
    if isinstance(kink, Relational):
        return kink.func(sign, 0)
    first, second, *rest = kink.args
    return kink.func(first if (sign > 0) == (kink.func is sympy.Max) else second, *rest)


def _signs(switch: Expr, region: Region) -> Iterator[tuple[Region, int]]:
    """The parts of `region` on which `switch` keeps one sign. Factors compare more easily than products."""
    if sympy.expand(switch) == 0:
        yield region, 0
        return
    cases = [(region, 1)]
    for factor in sympy.Mul.make_args(sympy.factor(switch) if switch.is_rational_function() else switch):
        base, power = factor.args if factor.is_Pow and factor.exp.is_Integer else (factor, 1)
        if power % 2:
            cases = [(part, sign * side) for whole, sign in cases for part, side in _sides(base, whole)]
    yield from cases


def _sides(factor: Expr, region: Region) -> list[tuple[Region, int]]:
    sides = [side for side in (1, -1) if not is_empty((*region, side * factor))]
    return [((*region, side * factor) if len(sides) == 2 else region, side) for side in sides]


def is_empty(region: Region) -> bool:
    """True only if no point lies in `region`: Fourier–Motzkin elimination, with each monomial an unknown."""
    rows = [dict(sympy.expand(bound).as_coefficients_dict()) for bound in region]
    if any(bound.is_nonpositive for bound in region):
        return True
    monomials = sorted({monomial for row in rows for monomial in row}, key=sympy.default_sort_key)
    rows += [{m: 1 if m.is_nonnegative else -1} for m in monomials if m.is_nonnegative or m.is_nonpositive]
    strict = [(row, index < len(region) or _is_nonzero(row)) for index, row in enumerate(rows)]
    for monomial in monomials:
        above = [(row, sharp) for row, sharp in strict if row.get(monomial, 0) > 0]
        below = [(row, sharp) for row, sharp in strict if row.get(monomial, 0) < 0]
        strict = [(row, sharp) for row, sharp in strict if row.get(monomial, 0) == 0]
        strict += [(_cancelled(a, b, monomial), s or t) for a, s in above for b, t in below]
    # No unknown is left, so a strict row now says 0 > 0.
    return any(sharp for _, sharp in strict)


def _is_nonzero(row: dict[Expr, Expr]) -> bool:
    return all(monomial.is_nonzero for monomial in row)


def _cancelled(above: dict[Expr, Expr], below: dict[Expr, Expr], monomial: Expr) -> dict[Expr, Expr]:
    """The positive combination of two rows that has no `monomial`."""
    return {m: above.get(m, 0) * -below[monomial] + below.get(m, 0) * above[monomial] for m in above | below}


def domain(expression: Expr) -> Region:
    """What must be above 0 for a smooth `expression` to be real on an open set."""
    bounds = [node.args[0] for node in expression.atoms(sympy.log)]
    powers = expression.atoms(sympy.Pow)
    bounds += [node.base for node in powers if not node.exp.is_integer]
    bounds += [node.args[0] - 1 for node in expression.atoms(sympy.acosh)]
    for node in expression.atoms(sympy.asin, sympy.acos, sympy.atanh):
        bounds += [1 - node.args[0], 1 + node.args[0]]
    return tuple(sympy.ordered(bound for bound in set(bounds) if not bound.is_positive))
