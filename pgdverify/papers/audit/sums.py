"""A normal form for sums and products with symbolic limits, which sympy's `simplify` does not reach.

Every rule here is an identity, so a result of 0 is a proof. Any other result shows nothing.
"""

from collections.abc import Mapping

import sympy

from pgdverify.formulas import Expr

Ranges = Mapping[Expr, Expr]
"""For each free index, the size n such that the index lies in 1, …, n."""


def normal_form(expression: Expr, ranges: Ranges) -> Expr:
    """`expression` multiplied out, with every sum split into its terms and their constant factors outside."""

    def split(node: Expr) -> Expr:
        result = node.function
        for limit in node.limits:
            result = sympy.Add(*(_sum_of_term(term, limit, ranges) for term in _terms(result)))
        return result

    return sympy.Add(*_terms(expression.replace(lambda node: isinstance(node, sympy.Sum), split)))


def _terms(expression: Expr) -> tuple[Expr, ...]:
    """The terms after multiplying out. Functions and sums stay closed, which is several times as fast."""
    closed = {node: sympy.Dummy() for node in expression.atoms(sympy.Function, sympy.Sum, sympy.Indexed)}
    expanded = sympy.expand(expression.xreplace(closed), basic=False, log=False, power_base=False)
    return tuple(sympy.Add.make_args(expanded.xreplace({dummy: node for node, dummy in closed.items()})))


def _sum_of_term(term: Expr, limit: Expr, ranges: Ranges) -> Expr:
    index, first, last = limit
    varying, constant = sympy.sift(sympy.Mul.make_args(term), lambda f: index in f.free_symbols, binary=True)
    if not varying:
        return term * (last - first + 1)
    for free, size in ranges.items():
        if (first, last) == (1, size) and sympy.KroneckerDelta(index, free) in varying:
            return term.subs(index, free)
    return sympy.Mul(*constant) * sympy.Sum(sympy.Mul(*varying), limit)


def over_times(expression: Expr, now: Expr) -> Expr:
    """Sums over lags before `now`, rewritten so that those for `now` and for `now` − 1 can cancel.

    Each sum is reversed and made to end at `now`. A product becomes a ratio of two products from 1, and
    a power b^(m + n) splits. Those two divide by factors that may be 0; but at any one size both sides of an
    identity are polynomials in them, so equality where they are not 0 is equality everywhere.
    """
    time, position = sympy.symbols("t position", integer=True)

    def reversed_sum(node: Expr) -> Expr:
        ((index, first, last),) = node.limits
        term = node.function.subs(index, last + 1 - time)
        return _moved(sympy.Sum(term, (time, 1, now)), sympy.Add, term, time, now, last - first + 1 - now)

    def ratio(node: Expr) -> Expr:
        ((index, first, last),) = node.limits
        factor = node.function.subs(index, position)
        prefix = sympy.Function(f"Π {factor}")

        def up_to(end: Expr) -> Expr:
            shift, anchor = end.as_coeff_Add()
            return _moved(prefix(anchor), sympy.Mul, factor, position, anchor, shift)

        return up_to(last) / up_to(first - 1)

    def power(node: Expr) -> Expr:
        parts = (part.as_coeff_Mul() for part in sympy.Add.make_args(node.exp))
        return sympy.Mul(*((node.base if of == 1 else _POWER(node.base, of)) ** times for times, of in parts))

    expression = expression.replace(lambda node: isinstance(node, sympy.Sum), reversed_sum)
    expression = expression.replace(lambda node: isinstance(node, sympy.Product), ratio)
    return expression.replace(lambda node: node.is_Pow and not node.exp.is_number, power)


_POWER = sympy.Function("power")


def _moved(whole: Expr, operation: Expr, term: Expr, index: Expr, end: Expr, shift: Expr) -> Expr:
    """A sum or product that ends at `end` + `shift`, from the `whole` that ends at `end`."""
    added = operation(*(term.subs(index, end + k) for k in range(1, shift + 1)))
    removed = operation(*(term.subs(index, end + k) for k in range(shift + 1, 1)))
    return whole + added - removed if operation is sympy.Add else whole * added / removed
