"""Rigorous values of sympy expressions, in ball arithmetic, so that rounding can never pass for a witness."""

import math
from collections.abc import Mapping
from typing import Any

import flint
import sympy

from pgdverify.formulas import Expr
from pgdverify.verifier.precision import working_precision

Point = Mapping[Expr, Expr]
"""A rational number for each symbol."""

BITS = 400

# Functions whose ball method has sympy's name and meaning, and gives NaN where they are not real.
_METHODS = {
    getattr(sympy, name): name
    for name in (
        *("exp", "log", "erf", "erfc", "gamma", "sin", "cos", "tan", "cot", "sec", "csc", "asin", "acos"),
        *("atan", "atan2", "sinh", "cosh", "tanh", "coth", "sech", "csch", "asinh", "acosh", "atanh"),
    )
}


class Rounded(sympy.Function):  # type: ignore[misc]
    """Some real number that differs from the first argument by at most the second, as a share of it."""

    is_real = True
    is_number = False


class NotRealError(ArithmeticError):
    """The expression certainly takes a logarithm or a fractional power of a negative number, or is NaN."""


def enclose(expression: Expr, point: Point) -> Any:
    """A ball that holds the value at `point`. It is not finite if that value is unknown or undefined."""
    known: dict[Expr, Any] = {}

    def value(node: Expr) -> Any:
        if node not in known:
            known[node] = _apply(point.get(node, node), [value(argument) for argument in node.args])
        return known[node]

    with working_precision(BITS):
        return value(sympy.S(expression))


def _apply(node: Expr, arguments: list[Any]) -> Any:
    if node.is_Rational:
        return flint.arb(flint.fmpq(int(node.p), int(node.q)))
    if node is sympy.nan:
        raise NotRealError
    if node is sympy.pi:
        return flint.arb.pi()
    if node is sympy.E:
        return flint.arb.const_e()
    if not arguments or not all(argument.is_finite() for argument in arguments):
        return flint.arb.nan()
    if isinstance(node, Rounded):
        return arguments[0] * flint.arb(1, arguments[1])
    if node.is_Add:
        return sum(arguments)
    if node.is_Mul:
        return math.prod(arguments)
    fractional = node.is_Pow and not arguments[1].contains_integer()
    if (fractional or node.func is sympy.log) and arguments[0] < 0:
        raise NotRealError
    if node.is_Pow:
        return arguments[0] ** arguments[1]
    if node.func in _METHODS:
        return getattr(flint.arb, _METHODS[node.func])(*arguments)
    return flint.arb.nan()


def describe(point: Point) -> str:
    return ", ".join(f"{symbol} = {float(value):.15g}" for symbol, value in point.items())


def side_by_side(left: float, right: float) -> tuple[str, str]:
    """Two numbers with enough digits to tell them apart, if doubles can."""
    digits = next((d for d in range(6, 17) if f"{left:.{d}g}" != f"{right:.{d}g}"), 17)
    return f"{left:.{digits}g}", f"{right:.{digits}g}"
