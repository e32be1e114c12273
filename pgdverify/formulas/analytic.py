"""Whether an expression is 0 only on a set of no volume, which alone may be left out as a joint."""

import sympy

from pgdverify.formulas import Expr
from pgdverify.formulas.enclosure import enclose
from pgdverify.formulas.regions import Region

# Analytic on the whole real line.
_EVERYWHERE = (
    *(sympy.exp, sympy.sin, sympy.cos, sympy.atan, sympy.erf, sympy.erfc),
    *(sympy.sinh, sympy.cosh, sympy.tanh, sympy.sech, sympy.asinh),
)


def is_analytic_step(node: Expr) -> bool:
    """Whether `node` is an analytic function of its arguments, at all the values that they take."""
    if node.is_Pow and node.exp.is_integer and node.exp.is_nonnegative:
        return True
    if node.is_Pow or isinstance(node, sympy.log):
        return bool(node.args[0].is_positive)
    return bool(node.is_Atom or node.is_Add or node.is_Mul or isinstance(node, _EVERYWHERE))


def is_seldom_zero(expression: Expr, region: Region) -> bool:
    """True only if the zeros in `region` have no volume, whatever values the integer symbols take."""
    return _is_seldom_zero(region.with_signed_symbols(expression), derivatives=2)


def _is_seldom_zero(expression: Expr, derivatives: int) -> bool:
    top = expression.as_numer_denom()[0]
    if top.is_Mul:
        return all(_is_seldom_zero(factor, derivatives) for factor in top.args)
    if top.is_Pow:
        return _is_seldom_zero(top.base, derivatives)
    if top.is_zero is False or isinstance(top, sympy.exp):
        return True
    reals = [x for x in sympy.ordered(top.free_symbols) if not x.is_integer]
    # On a connected set, an analytic function is 0 either everywhere or almost nowhere.
    if all(map(is_analytic_step, sympy.preorder_traversal(top))):
        ball = enclose(top, {x: sympy.Rational(7 + rank**2, 11 + rank) for rank, x in enumerate(reals)})
        if ball > 0 or ball < 0:
            return True
        if top.is_polynomial() and top.xreplace(dict.fromkeys(reals, sympy.S.Zero)).is_zero is False:
            return True
    # Almost everywhere on its zeros, a function's derivatives are 0 too.
    return derivatives > 0 and any(_is_seldom_zero(top.diff(x), derivatives - 1) for x in reals)
