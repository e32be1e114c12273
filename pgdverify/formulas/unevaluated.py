"""Sums, products and integrals that are not written out."""

import sympy
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.function import AppliedUndef

from pgdverify.formulas import Expr
from pgdverify.formulas.analytic import is_analytic_step
from pgdverify.formulas.pieces import KINKS


def worked_out(formula: Expr) -> Expr:
    """With sympy's closed forms, except across kinks and poles, where they are not reliable."""
    formula = formula.replace(_is_short_sum, lambda node: node.doit(deep=False))
    if not any(map(_is_rough, formula.atoms(ExprWithLimits))):
        return formula.doit()
    return formula.replace(
        lambda node: isinstance(node, sympy.Derivative), lambda node: node.doit(deep=False)
    )


def obstacle(expression: Expr, variable: Expr) -> Expr | None:
    """A sum or an integral that may not have the derivative that sympy finds, term by term."""
    for node in sympy.ordered(expression.atoms(ExprWithLimits)):
        if variable in node.function.free_symbols - set(node.variables):
            steps = (step for step in sympy.preorder_traversal(node.function) if step.has(variable))
            if _is_endless(node) or (
                isinstance(node, sympy.Integral) and not all(map(_is_smooth_step, steps))
            ):
                return node
    return None


def sizes(formula: Expr) -> set[Expr]:
    """The symbols in the limits of sums and products."""
    limits = (limit[1:] for node in formula.atoms(sympy.Sum, sympy.Product) for limit in node.limits)
    return {x for ends in limits for x in ends.free_symbols & formula.free_symbols}


def _is_short_sum(node: Expr) -> bool:
    return isinstance(node, sympy.Sum | sympy.Product) and all(
        (last - first).is_Integer and 0 <= last - first < 100 for _, first, last in node.limits
    )


def _is_rough(node: Expr) -> bool:
    if isinstance(node, sympy.Integral):
        steps = sympy.preorder_traversal(node.function)
        return not all(_is_smooth_step(step) for step in steps if step.has(*node.variables))
    poles = [] if _is_endless(node) else [p for p in node.function.atoms(sympy.Pow) if p.exp.is_negative]
    steps = (*node.function.atoms(*KINKS), *poles)
    return node.has(sympy.Piecewise) or any(step.has(*node.variables) for step in steps)


def _is_endless(node: Expr) -> bool:
    return bool(sympy.Tuple(*node.limits).has(sympy.oo, -sympy.oo))


def _is_smooth_step(node: Expr) -> bool:
    return isinstance(node, AppliedUndef | sympy.Derivative | sympy.Subs | sympy.Tuple) or is_analytic_step(
        node
    )
