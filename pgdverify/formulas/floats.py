"""A sympy float was rounded from a number that is not known. A proof reads it as the simplest such number,
and a witness must hold for them all."""

from decimal import Context
from fractions import Fraction

import sympy

from pgdverify.formulas import Expr
from pgdverify.formulas.enclosure import Rounded

DOUBLE_BITS = 53
# The last bits that a few operations may spoil, as they do in 0.1 * 3; and a wide margin on that.
SPOILED_BITS = 3
DOUBTFUL_BITS = 6


def simplest(formula: Expr) -> Expr:
    return formula.xreplace({number: _reading(number) for number in formula.atoms(sympy.Float)})


def doubtful(formula: Expr) -> Expr:
    """Each float apart, so that no two merge. A whole exponent is exact, or x^2.0 would need x > 0."""
    formula = formula.replace(
        lambda node: node.is_Pow and node.exp.is_Float and _reading(node.exp).is_Integer,
        lambda power: power.base ** _reading(power.exp),
    )
    return formula.xreplace({number: rounded(number, number._prec) for number in formula.atoms(sympy.Float)})


def rounded(number: Expr, bits: int = DOUBLE_BITS) -> Expr:
    return Rounded(sympy.Rational(number), sympy.S(2) ** (DOUBTFUL_BITS - min(bits, DOUBLE_BITS)))


def _reading(number: Expr) -> Expr:
    exact, bits = sympy.Rational(number), number._prec
    value = Fraction(int(exact.p), int(exact.q))
    if value.denominator == 1 and abs(value) <= 2**bits:
        return exact

    def decimal(digits: int) -> Fraction:
        return Fraction(Context(digits).divide(value.numerator, value.denominator))

    # Both kinds are so few that a float is seldom close to one by chance.
    fraction = value.limit_denominator(2 ** (bits // 4))
    simple = [fraction] if abs(fraction.numerator) * fraction.denominator < 2 ** (bits // 2) else []
    for candidate in (*simple, decimal(max(bits // 4, 1))):
        if abs(candidate - value) * 2 ** (bits - SPOILED_BITS) <= abs(value):
            return sympy.Rational(candidate)
    spellings = (sympy.Rational(decimal(digits)) for digits in range(1, bits + 1))
    return next((short for short in spellings if sympy.Float(short, precision=bits) == number), exact)
