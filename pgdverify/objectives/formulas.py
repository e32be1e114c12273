"""Formulas, as text or sympy expressions, turned into functions of the weight vector."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import sympy
from sympy.core.function import AppliedUndef

from pgdverify.arguments import Floats
from pgdverify.errors import InputError
from pgdverify.objectives.function import Function
from pgdverify.symbolic.notation import Expr
from pgdverify.symbolic.text import parse_formula, spelling

# Compiled code holds a float as decimal digits; so many bring the same double back.
FLOAT_DIGITS = 20


def variable_names(variables: Any) -> list[str]:
    if isinstance(variables, set | frozenset | dict):
        raise InputError(
            f"variables is a {type(variables).__name__}; use a list, whose order is the weights'"
        )
    if isinstance(variables, str):
        variables = variables.replace(",", " ").split()
    given = (
        list(variables) if np.iterable(variables) or isinstance(variables, sympy.MatrixBase) else [variables]
    )
    if not given or not all(isinstance(item, str | sympy.Symbol | sympy.Indexed) for item in given):
        raise InputError(f"variables is {variables!r:.60}; give one name or sympy symbol for each weight")
    names = [spelling(str(item)) for item in given]
    if len(set(names)) < len(names):
        raise InputError(f"variables is {variables!r:.60}; give each name once")
    return names


def read_formula(name: str, formula: Any, reserved: Sequence[str] = ()) -> Expr:
    """The formula with a real symbol for each name. One in `reserved` is a symbol even if it is e or pi."""
    if isinstance(formula, str):
        return parse_formula(formula, name, map(symbol, reserved))
    if not isinstance(formula, sympy.Expr) or formula.is_Matrix:
        raise InputError(f"{name} is {formula!r:.60}; give one formula, as text or a sympy expression")
    if formula.has(sympy.Sum, sympy.Product, sympy.Derivative):
        formula = formula.doit()
    if unknown := formula.atoms(AppliedUndef, sympy.Sum, sympy.Product, sympy.Integral):
        raise InputError(f"{name} holds {min(map(str, unknown)):.60}, which has no value; write it out")
    changes = {item: symbol(spelling(str(item))) for item in formula.atoms(sympy.Symbol, sympy.Indexed)}
    changes |= {number: sympy.Float(number, FLOAT_DIGITS) for number in formula.atoms(sympy.Float)}
    return formula.xreplace(changes)


def symbol(name: str) -> Expr:
    return sympy.Symbol(name, real=True)


def require_known(name: str, formula: Expr, names: Sequence[str], remedy: str) -> None:
    if unknown := sorted({item.name for item in formula.free_symbols} - set(names)):
        raise InputError(f"{name} depends on {', '.join(unknown[:5])}; {remedy}")


def joint_function(name: str, formula: Expr, names: Sequence[str]) -> Function:
    """A formula in all the weights, which `names` lists in order."""
    present = {item.name for item in formula.free_symbols}
    used = [index for index, label in enumerate(names) if label in present]
    # Plain names keep the user's own out of the generated code.
    weights, direction = (sympy.symbols(f"{letter}:{len(used)}", real=True) for letter in "wv")
    formula = formula.xreplace({symbol(names[index]): w for index, w in zip(used, weights, strict=True)})
    gradient = _gradient(formula, weights)
    first = _compile(name, [weights], [formula, *gradient])

    @cache
    def second() -> Callable[..., Any]:
        slope = sympy.Add(*(part * v for part, v in zip(gradient, direction, strict=True)))
        return _compile(name, [weights, direction], _gradient(slope, weights))

    def spread(parts: Any) -> Any:
        parts = np.asarray(parts)
        vector = np.zeros(len(names), dtype=np.result_type(parts, np.float64))
        vector[used] = parts
        return vector

    def evaluate(w: Floats) -> tuple[Any, Any]:
        value, *parts = first(w[used])
        return value, spread(parts)

    return Function(
        name, len(names), evaluate, lambda w, v: spread(second()(w[used], v[used])), supplied=False
    )


def summed_function(name: str, formula: Expr, size: int) -> Function:
    """The sum over the weights of a formula in `w`."""
    w = symbol("w")
    (slope,) = _gradient(formula, [w])
    first, second = _compile(name, [w], [formula, slope]), _compile(name, [w], _gradient(slope, [w]))

    def evaluate(weights: Floats) -> tuple[Any, Any]:
        values, slopes = (np.broadcast_to(part, size) for part in first(weights))
        return values.sum(), slopes

    return Function(name, size, evaluate, lambda at, v: second(at)[0] * v, supplied=False)


def _gradient(formula: Expr, weights: Sequence[Expr]) -> list[Expr]:
    """Away from kinks. Each term is differentiated only in its own symbols."""
    parts: dict[Expr, list[Expr]] = {w: [] for w in weights}
    for term in sympy.Add.make_args(formula):
        for w in sympy.ordered(term.free_symbols & parts.keys()):
            parts[w].append(term.diff(w).replace(sympy.DiracDelta, lambda *_: sympy.S.Zero))
    return [sympy.Add(*terms) for terms in parts.values()]


def _compile(name: str, arguments: list[Any], formulas: list[Expr]) -> Callable[..., Any]:
    try:
        compiled: Callable[..., Any] = sympy.lambdify(
            arguments, formulas, ["scipy", "numpy"], cse=True, docstring_limit=0
        )
    except (NotImplementedError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{name} has a part that sympy cannot differentiate or compute ({cause:.100}); use callables"
        ) from None
    return compiled
