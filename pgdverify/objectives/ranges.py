"""Bounds on a formula's values over many intervals at once. What cannot be bounded is (−∞, ∞)."""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import sympy

from pgdverify.formulas import Expr

type Range = tuple[Any, Any]
"""Lower and upper ends. Long doubles, where they are wider, keep powers of the largest weights finite."""

Wide = np.longdouble
# Each result is widened by this share, which is far more than the error of NumPy's functions.
SLACK = 2.0**-44
ANYTHING: Range = (Wide(-np.inf), Wide(np.inf))

_INCREASING: dict[Expr, Callable[[Any], Any]] = {
    sympy.exp: np.exp,
    sympy.log: np.log,
    sympy.tanh: np.tanh,
    sympy.sinh: np.sinh,
    sympy.atan: np.arctan,
    sympy.asinh: np.arcsinh,
    sympy.sign: np.sign,
}


def value_range(formula: Expr, ranges: Mapping[Expr, Range]) -> Range:
    if formula in ranges:
        return ranges[formula]
    with np.errstate(all="ignore"):
        low, high = _apply(formula, ranges)
        low, high = np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)
        largest = np.finfo(Wide).max
        low, high = np.minimum(low, largest), np.maximum(high, -largest)
        return low - SLACK * np.abs(low), high + SLACK * np.abs(high)


def _apply(node: Expr, ranges: Mapping[Expr, Range]) -> Range:
    if node.is_Number or node.is_NumberSymbol:
        return Wide(float(node)), Wide(float(node))
    if isinstance(node, sympy.Piecewise):
        return _pieces(node, ranges)
    parts = [value_range(argument, ranges) for argument in node.args]
    if node.is_Add:
        return sum(low for low, _ in parts), sum(high for _, high in parts)
    if node.is_Mul:
        return reduce(_product, parts)
    if node.is_Pow:
        return _power(parts[0], node.exp, parts[1])
    if node.func in (sympy.Max, sympy.Min):
        pick = np.maximum if node.func is sympy.Max else np.minimum
        return reduce(pick, (low for low, _ in parts)), reduce(pick, (high for _, high in parts))
    if node.func in _INCREASING:
        return _INCREASING[node.func](parts[0][0]), _INCREASING[node.func](parts[0][1])
    if node.func is sympy.Abs:
        return _magnitude(parts[0])
    if node.func is sympy.cosh:
        low, high = _magnitude(parts[0])
        return np.cosh(low), np.cosh(high)
    return (Wide(-1), Wide(1)) if node.func in (sympy.sin, sympy.cos, sympy.erf) else ANYTHING


def _magnitude(part: Range) -> Range:
    low, high = part
    return np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high)


def _product(first: Range, second: Range) -> Range:
    # An infinite end stands for large finite values, whose product with 0 is 0.
    corners = [np.where((a == 0) | (b == 0), 0, a * b) for a in first for b in second]
    return reduce(np.minimum, corners), reduce(np.maximum, corners)


def _power(base: Range, exponent: Expr, exponents: Range) -> Range:
    whole = exponent.is_Number and float(exponent).is_integer()
    if whole:
        exponents = (Wide(float(exponent)),) * 2
        base = base if float(exponent) % 2 else _magnitude(base)
    low, high = base
    # The power is monotone in each argument, unless the base crosses a pole or leaves the domain.
    valid = (low >= 0) | (whole & ((high < 0) | (exponents[0] > 0)))
    corners = [(a + 0.0) ** b for a in base for b in exponents]
    return (
        np.where(valid, reduce(np.minimum, corners), -np.inf),
        np.where(valid, reduce(np.maximum, corners), np.inf),
    )


def _pieces(node: Expr, ranges: Mapping[Expr, Range]) -> Range:
    low, high, remaining = Wide(np.inf), Wide(-np.inf), np.True_
    for piece, condition in node.args:
        always, sometimes = _truth(condition, ranges)
        least, most = value_range(piece, ranges)
        low = np.where(remaining & sometimes, np.minimum(low, least), low)  # type: ignore[assignment]
        high = np.where(remaining & sometimes, np.maximum(high, most), high)  # type: ignore[assignment]
        remaining = remaining & ~always
    return np.where(remaining, -np.inf, low), np.where(remaining, np.inf, high)


def _truth(condition: Expr, ranges: Mapping[Expr, Range]) -> tuple[Any, Any]:
    """Where the condition is certainly true, and where it may be."""
    if isinstance(condition, sympy.Lt | sympy.Le | sympy.Gt | sympy.Ge):
        low, high = value_range(condition.gts - condition.lts, ranges)
        return low > 0, high >= 0
    if isinstance(condition, sympy.And | sympy.Or):
        join = np.logical_and if isinstance(condition, sympy.And) else np.logical_or
        always, sometimes = zip(*(_truth(part, ranges) for part in condition.args), strict=True)
        return reduce(join, always), reduce(join, sometimes)
    return np.bool_(condition is sympy.true), np.True_
