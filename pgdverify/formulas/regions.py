"""Sets of points, given by the signs of smooth expressions."""

from dataclasses import dataclass, replace

import sympy
from sympy.concrete.expr_with_limits import ExprWithLimits

from pgdverify.formulas import Expr

type _Row = dict[Expr, Expr]


@dataclass(frozen=True)
class Region:
    positive: tuple[Expr, ...] = ()
    zero: tuple[Expr, ...] = ()
    nonzero: tuple[Expr, ...] = ()

    def where(self, expression: Expr, sign: int) -> Region:
        if sign == 0:
            return replace(self, zero=(*self.zero, expression))
        return replace(self, positive=(*self.positive, sign * expression))

    def without_zeros_of(self, expression: Expr) -> Region:
        return replace(self, nonzero=(*self.nonzero, expression))

    def reduced(self, expression: Expr) -> Expr:
        """An expression with the same values here, with one term solved for from each equation."""
        zeros = list(self.zero)
        while zeros:
            zero = sympy.expand(zeros.pop(0))
            terms = zero.as_coefficients_dict()
            unknowns = [
                t for t in sympy.ordered(terms) if t.free_symbols and not (zero - terms[t] * t).has(t)
            ]
            if unknowns:
                unknown = min(unknowns, key=lambda term: (bool(term.is_integer), not term.is_Symbol))
                value = unknown - zero / terms[unknown]
                expression, *zeros = (_put(part, unknown, value) for part in (expression, *zeros))
        return expression

    def with_signed_symbols(self, expression: Expr) -> Expr:
        """With each real symbol x as x or −x, assumed positive if it has one sign here, and nothing else."""
        reals = [x for x in expression.free_symbols if not x.is_integer]
        signed = {
            x: side * sympy.Symbol(x.name, positive=True)
            for x in reals
            for side in (1, -1)
            if (side * x).is_positive or side * x in self.positive
        }
        return expression.xreplace({x: sympy.Symbol(x.name, real=True) for x in reals} | signed)

    def is_empty(self) -> bool:
        """True only if no point lies here: Fourier–Motzkin elimination, with each monomial an unknown."""
        bounds = [self.reduced(bound) for bound in self.positive]
        if (
            any(bound.is_nonpositive for bound in bounds)
            or any(zero.is_zero is False for zero in self.zero)
            or any(self.reduced(part) == 0 for part in self.nonzero)
        ):
            return True
        rows = [_above_zero(sympy.expand(bound)) for bound in bounds]
        rows += [(_row(sign * zero), False) for zero in self.zero for sign in (1, -1)]
        monomials = sorted({monomial for row, _ in rows for monomial in row}, key=sympy.default_sort_key)
        rows += [
            ({m: 1 if m.is_nonnegative else -1}, bool(m.is_nonzero))
            for m in monomials
            if m.is_nonnegative or m.is_nonpositive
        ]
        for monomial in reversed(monomials):
            above = [(row, strict) for row, strict in rows if row.get(monomial, 0) > 0]
            below = [(row, strict) for row, strict in rows if row.get(monomial, 0) < 0]
            rows = [(row, strict) for row, strict in rows if row.get(monomial, 0) == 0]
            rows += [(_cancelled(a, b, monomial), s or t) for a, s in above for b, t in below]
        # No unknown is left, so a strict row now says 0 > 0.
        return any(strict for _, strict in rows)


def _put(expression: Expr, unknown: Expr, value: Expr) -> Expr:
    if unknown.is_Symbol:
        return expression.subs(unknown, value)
    # g(y) = 0 says nothing of g′(y).
    closed = expression.atoms(sympy.Derivative, sympy.Subs, ExprWithLimits)
    return expression.xreplace({node: node for node in closed} | {unknown: value})


def _row(expression: Expr) -> _Row:
    return dict(sympy.expand(expression).as_coefficients_dict())


def _above_zero(bound: Expr) -> tuple[_Row, bool]:
    """The row, and whether it is strict. An integer above ½ is at least 1."""
    constant, rest = bound.as_coeff_Add()
    scale, whole = rest.primitive()
    if rest != 0 and whole.is_integer:
        return _row(whole - sympy.floor(-constant / scale) - 1), False
    return _row(bound), True


def _cancelled(above: _Row, below: _Row, monomial: Expr) -> _Row:
    """The positive combination of two rows that has no `monomial`."""
    return {m: above.get(m, 0) * -below[monomial] + below.get(m, 0) * above[monomial] for m in above | below}
