"""Where a formula is real: every step of it must be, in the branch that applies."""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy
from sympy.concrete.expr_with_limits import ExprWithLimits

from pgdverify.formulas import Expr


@dataclass(frozen=True)
class Need:
    """Where all `guards` hold, one of `options` must. Both are in an order that keeps each condition real."""

    options: tuple[Expr, ...]
    guards: tuple[Expr, ...] = ()


@dataclass(frozen=True)
class Formula:
    """`needs` are of the formula as written: sympy makes x of sqrt(x)^2, which is real in more places."""

    value: Expr
    needs: tuple[Need, ...]

    @classmethod
    def of(cls, value: Expr) -> Formula:
        return cls(value, tuple(dict.fromkeys(_needs(value, ()))))


def step_needs(function: Expr, arguments: tuple[Expr, ...], guards: tuple[Expr, ...]) -> list[Need]:
    """What one function needs of its real arguments."""
    return [Need(options, guards) for options in _options(function, *arguments) if sympy.true not in options]


def _options(function: Expr, *arguments: Expr) -> list[tuple[Expr, ...]]:
    match function, arguments:
        case sympy.log, (x,):
            return [(x > 0,)]
        case sympy.acosh, (x,):
            return [(x >= 1,)]
        case sympy.asin | sympy.acos, (x,):
            return [(x >= -1,), (x <= 1,)]
        case sympy.atanh, (x,):
            return [(x > -1,), (x < 1,)]
        case sympy.Pow, (base, exponent) if exponent.is_Integer:
            return [(sympy.Ne(base, 0),)] if exponent < 0 else []
        case sympy.Pow, (base, exponent) if exponent.is_Rational:
            return [(base > 0 if exponent < 0 else base >= 0,)]
        case sympy.Pow, (base, exponent):
            return [
                (base >= 0, sympy.Eq(exponent, sympy.floor(exponent))),
                (sympy.Ne(base, 0), exponent >= 0),
            ]
    return []


def safe_order(condition: Expr) -> list[Expr]:
    """The parts of an And or an Or, whose order sympy forgets: x > 0 comes before log(x) > 1."""
    return sorted(condition.args, key=lambda part: len(list(_needs(part, ()))))


def _needs(node: Expr, guards: tuple[Expr, ...]) -> Iterator[Need]:
    if isinstance(node, sympy.Piecewise):
        rest = guards
        for piece, condition in node.args:
            yield from _needs(condition, rest)
            yield from _needs(piece, (*rest, condition))
            rest += (~condition,)
    elif isinstance(node, sympy.And | sympy.Or):
        for part in safe_order(node):
            yield from _needs(part, guards)
            guards += (part if isinstance(node, sympy.And) else ~part,)
    elif not isinstance(node, ExprWithLimits):
        for argument in node.args:
            yield from _needs(argument, guards)
        yield from step_needs(node.func, node.args, guards)
