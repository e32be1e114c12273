"""What `check_derivative` was asked, as exact sympy expressions in real symbols."""

import numbers
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from pgdverify.errors import InputError
from pgdverify.symbolic.notation import Expr
from pgdverify.symbolic.text import parse_condition, parse_formula, spelling

# A float this close to a fraction this simple, as 1/3 and 0.1 * 3 are, was meant as that fraction.
LARGEST_DENOMINATOR = 10**4
FLOAT_TOLERANCE = Fraction(1, 2**50)


@dataclass(frozen=True)
class Question:
    """Is `claims[x]` the derivative of `expression` in x, wherever all of `positives` are above 0?"""

    expression: Expr
    claims: dict[Expr, Expr]
    positives: list[Expr]


def read_question(
    expression: Any, variables: list[Any], claimed: list[Any], where: list[Any], functions: list[Any]
) -> Question:
    if not variables or len(variables) != len(claimed):
        raise InputError(
            f"there are {len(variables)} variables and {len(claimed)} claimed derivatives; "
            "give one derivative for each variable"
        )
    if not all(isinstance(name, str) and name.isidentifier() for name in functions):
        raise InputError(f"functions is {functions!r}; give names, such as ['g']")
    reader = _Reader([expression, *variables, *claimed, *where], functions)
    symbols = [reader.variable(variable) for variable in variables]
    if len(set(symbols)) < len(symbols):
        raise InputError(f"variables {symbols} has a name twice; give each once")
    claims = {x: reader.formula("claimed", claim) for x, claim in zip(symbols, claimed, strict=True)}
    positives = [gap for condition in where for gap in reader.positives(condition)]
    positives += [reader.formula("expression", call) for call in reader.positive_calls]
    return Question(reader.formula("expression", expression), claims, positives)


class _Reader:
    """Gives each name one real symbol, whether it came in text or in a sympy expression."""

    def __init__(self, given: list[Any], functions: list[str]) -> None:
        objects = sympy.Tuple(*(item.doit() for item in given if isinstance(item, sympy.Basic)))
        self.functions = {*functions, *(call.name for call in objects.atoms(AppliedUndef))}
        calls = sympy.ordered(objects.atoms(AppliedUndef))
        self.positive_calls = [
            sign * call for call in calls for sign in (1, -1) if (sign * call).is_nonnegative
        ]
        self.symbols: dict[str, Expr] = {}
        self.renamed = {entry: self._entry(entry) for entry in objects.atoms(sympy.Indexed)}
        free = objects.xreplace(self.renamed).free_symbols
        for symbol in sorted(free, key=lambda s: (-len(s.assumptions0), s.name)):
            self.renamed[symbol] = self._real(symbol)

    def variable(self, given: Any) -> Expr:
        if isinstance(given, str) and spelling(given) == "e":
            self.symbols.setdefault("e", sympy.Symbol("e", real=True))
        symbol = self.formula("variables", given)
        if not symbol.is_Symbol or symbol.is_integer:
            raise InputError(f"variables has {given!r}; give real symbols or names, such as ['x', 'y']")
        return symbol

    def formula(self, name: str, given: Any) -> Expr:
        if isinstance(given, str):
            return parse_formula(given, name, self.symbols.values(), self.functions)
        if isinstance(given, bool) or not isinstance(given, sympy.Expr | numbers.Real) or _is_matrix(given):
            raise InputError(f"{name} is a {type(given).__name__}; give text, a number or a sympy expression")
        return self._exact(name, sympy.sympify(given, strict=True))

    def positives(self, given: Any) -> list[Expr]:
        condition = given
        if isinstance(given, str):
            condition = parse_condition(given, "where", self.symbols.values(), self.functions)
        elif isinstance(given, sympy.Basic):
            condition = self._exact("where", given)
        if condition is sympy.true:
            return []
        parts = condition.args if isinstance(condition, sympy.And) else [condition]
        if not all(isinstance(part, sympy.Lt | sympy.Le | sympy.Gt | sympy.Ge) for part in parts):
            raise InputError(f"where is {given!r}; give inequalities that can all hold, such as 'a > 0'")
        return [part.gts - part.lts for part in parts]

    def _exact(self, name: str, given: Expr) -> Expr:
        formula = given.doit()
        if formula.has(sympy.I, sympy.zoo, sympy.nan) or formula in (sympy.oo, -sympy.oo):
            raise InputError(f"{name} is {given}; use finite real numbers")
        formula = formula.xreplace(self.renamed | {f: _fraction(f) for f in formula.atoms(sympy.Float)})
        return formula.replace(
            lambda node: isinstance(node, AppliedUndef),
            lambda call: sympy.Function(call.name, real=True)(*call.args),
        ).doit()

    def _entry(self, entry: Expr) -> Expr:
        if not all(index.is_Integer for index in entry.indices):
            raise InputError(f"{entry} has a symbolic index; give numbers for indices and the limits of sums")
        return sympy.Symbol(str(entry), **(entry.assumptions0 | {"real": True}))

    def _real(self, symbol: Expr) -> Expr:
        if not symbol.is_Symbol or symbol.is_real is False:
            raise InputError(f"{symbol} is not a real number; use real symbols")
        # Two dummies are different symbols even under one name.
        name = f"{symbol.name}_{symbol.dummy_index}" if symbol.is_Dummy else symbol.name
        known: Expr = self.symbols.setdefault(
            spelling(name), sympy.Symbol(name, **(symbol.assumptions0 | {"real": True}))
        )
        if not symbol.assumptions0.items() <= known.assumptions0.items():
            raise InputError(f"two symbols are named {name}, with different assumptions; use one of them")
        return known


def _is_matrix(given: Any) -> bool:
    return bool(getattr(given, "is_Matrix", False))


def _fraction(number: Expr) -> Expr:
    exact = sympy.Rational(number)
    value = Fraction(int(exact.p), int(exact.q))
    simple = value.limit_denominator(LARGEST_DENOMINATOR)
    close = abs(simple - value) <= FLOAT_TOLERANCE * abs(value)
    return (
        sympy.Rational(simple) if close else sympy.Rational(f"{number:.15g}" if _is_short(number) else exact)
    )


def _is_short(number: Expr) -> bool:
    """Whether 15 digits say all of it, as they do of 1e-8 and 0.044715."""
    return float(f"{number:.15g}") == float(number)
