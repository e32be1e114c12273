"""The least bounds on |g|, |g′| and |g″|, derived from the definition of g.

Each activation solves g′ = P(g) for a polynomial P. A solution of such an equation never crosses a root of
P and tends to the nearest one on each side, or to infinity where there is none. So g takes exactly the values
between those roots, and g′ = P(g) and g″ = P′(g) P(g) are polynomials on an interval.
"""

from functools import cache

import sympy

from pgdverify.formulas import Expr
from pgdverify.parts import kinds
from pgdverify.problems.activations import Activation
from pgdverify.symbolic.definition import activation_function

SLOPE = sympy.Symbol("b", positive=True)

_T, _Y, _INNER = sympy.symbols("t y inner")


@cache
def exact_bounds(name: str) -> tuple[Expr, Expr, Expr]:
    """sup |g|, sup |g′| and sup |g″| over the real line, in terms of `SLOPE`; `sympy.oo` if unbounded."""
    function = activation_function(kinds(Activation)[name](), sympy, SLOPE)(_T)
    slope = _slope_as_polynomial(function)
    start, roots = function.subs(_T, 0), _real_roots(slope)
    low = max((root for root in roots if root <= start), default=-sympy.oo)
    high = min((root for root in roots if root >= start), default=sympy.oo)
    value, first, second = (_supremum(f, low, high) for f in (sympy.Poly(_Y), slope, slope.diff() * slope))
    return value, first, second


def _slope_as_polynomial(function: Expr) -> Expr:
    """P, for a g that is a ratio of two linear functions of one exp, of one tanh or of t itself."""
    (inner,) = function.atoms(sympy.Function) or {_T}
    top, bottom = function.xreplace({inner: _INNER}).as_numer_denom()
    linear, constant = sympy.Poly(top - _Y * bottom, _INNER).all_coeffs()
    return sympy.Poly(sympy.cancel(function.diff(_T).xreplace({inner: -constant / linear})), _Y)


def _supremum(polynomial: Expr, low: Expr, high: Expr) -> Expr:
    if polynomial.degree() < 1:
        return abs(polynomial.as_expr())
    if low.is_infinite or high.is_infinite:
        return sympy.oo
    # The slope is a factor of every coefficient, so without the leading one only numbers are compared.
    shape = polynomial.monic().as_expr()
    places = [low, high, *(root for root in _real_roots(polynomial.diff()) if low < root < high)]
    return abs(polynomial.LC()) * max(abs(shape.xreplace({_Y: place}).expand()) for place in places)


def _real_roots(polynomial: Expr) -> list[Expr]:
    return list(sympy.real_roots(polynomial.monic().as_expr(), _Y)) if polynomial.degree() > 0 else []


def activation_bounds(name: str, slope: Expr) -> tuple[Expr, Expr, Expr]:
    """The least bounds on |g|, |g′| and |g″| for (A1). The papers only assume that there are some."""
    one, root = sympy.S.One, sympy.sqrt(3)
    return {"logistic": (one, slope / 4, slope**2 / (6 * root)), "tanh": (one, one, 4 / (3 * root))}[name]
