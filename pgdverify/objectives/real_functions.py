"""Functions of a real argument, in forms whose derivatives can be computed wherever they exist.

sympy takes a/b or log(a) for complex, and leaves the derivatives of their abs and sign unevaluated.
"""

from typing import Any

import numpy as np
import scipy.special
import sympy

from pgdverify.formulas import Expr


class _Real(sympy.Function):  # type: ignore[misc]
    is_real = True
    is_number = False


class RealAbs(_Real):
    def fdiff(self, argindex: int = 1) -> Expr:
        return RealSign(*self.args)


class RealSign(_Real):
    def fdiff(self, argindex: int = 1) -> Expr:
        return sympy.S.Zero


class Softplus(_Real):
    def fdiff(self, argindex: int = 1) -> Expr:
        return Sigmoid(*self.args)


class Sigmoid(_Real):
    def fdiff(self, argindex: int = 1) -> Expr:
        return self * Sigmoid(-self.args[0])


class Gated(_Real):
    """A product that is 0 wherever its first factor is, even if the second is infinite."""


def _gated(gate: Any, rest: Any) -> Any:
    return np.where(gate == 0, 0.0, gate * rest)


def _softplus(x: Any) -> Any:
    return np.logaddexp(0.0, x)


IN_NUMPY = {
    "RealAbs": np.abs,
    "RealSign": np.sign,
    "Softplus": _softplus,
    "Sigmoid": scipy.special.expit,
    "Gated": _gated,
}


def with_real_functions(formula: Expr) -> Expr:
    def real(node: Expr) -> Expr:
        if isinstance(node, sympy.Abs | sympy.sign):
            return (RealAbs if isinstance(node, sympy.Abs) else RealSign)(*node.args)
        # Written out, these two overflow from 710 on.
        if isinstance(node, sympy.log) and isinstance(power := node.args[0] - 1, sympy.exp):
            return Softplus(*power.args)
        if node.is_Pow and node.exp.is_negative and isinstance(power := node.base - 1, sympy.exp):
            return Sigmoid(-power.args[0]) ** -node.exp
        return node

    return sympy.bottom_up(formula, real)


def with_gates(derivative: Expr) -> Expr:
    """Where relu(x) stays 0, so does its root, although the chain rule gives 0 / 0."""

    def gated(product: Expr) -> Expr:
        poles, others = sympy.sift(product.args, _may_be_infinite, binary=True)
        gate = sympy.Mul(*others)
        return (
            Gated(gate, sympy.Mul(*poles))
            if poles and gate.has(sympy.Heaviside, sympy.Piecewise)
            else product
        )

    return derivative.replace(lambda node: node.is_Mul, gated)


def _may_be_infinite(factor: Expr) -> bool:
    return any(not power.exp.is_nonnegative for power in factor.atoms(sympy.Pow))
