"""The search for a point at which a claimed derivative is certainly wrong."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

import sympy
from sympy.core.function import AppliedUndef

from pgdverify.symbolic.enclosure import NotRealError, Point, enclose
from pgdverify.symbolic.notation import Expr
from pgdverify.symbolic.pieces import Region

ATTEMPTS = 120
# Readable points come first; the later ones reach other magnitudes.
READABLE_ATTEMPTS = 40


@dataclass(frozen=True)
class Witness:
    point: Point
    functions: dict[str, Expr]
    """What stands in for each unspecified function."""
    claimed: float | None
    true: float
    gap: str


def find_witness(expression: Expr, claimed: Expr, true: Expr, region: Region) -> Witness | None:
    """A point of `region` where the smooth `expression` is real, and `claimed` is not its derivative."""
    formulas = sympy.Tuple(expression, claimed, true, *region)
    calls = sorted({(call.name, len(call.args)) for call in formulas.atoms(AppliedUndef)})
    for sign in (1, -1) if calls else (1,):
        functions = {call: _stand_in(rank, call[1], sign) for rank, call in enumerate(calls)}
        concrete = formulas.replace(
            lambda node: isinstance(node, AppliedUndef),
            lambda node, chosen=functions: chosen[node.name, len(node.args)](*node.args),
        )
        value, left, right, *bounds = concrete.doit() if calls else concrete
        named = {f"{name}({', '.join(map(str, f.variables))})": f.expr for (name, _), f in functions.items()}
        for point in _points(sorted(formulas.free_symbols, key=str), bounds):
            try:
                inside = (
                    all(enclose(bound, point) > 0 for bound in bounds) and enclose(value, point).is_finite()
                )
                derivative = enclose(right, point)
            except NotRealError:
                continue
            if not inside or not derivative.is_finite():
                continue
            try:
                gap = enclose(sympy.Add(left, -right, evaluate=False), point)
            except NotRealError:
                return Witness(point, named, None, float(derivative), "")
            if gap > 0 or gap < 0:
                size = gap.str(3, radius=False)
                return Witness(point, named, float(enclose(left, point)), float(derivative), size)
    return None


def _stand_in(rank: int, arity: int, sign: int) -> Expr:
    """A smooth function of one sign, with no symmetry and no simple differential equation."""
    arguments = sympy.symbols(f"t1:{arity + 1}") if arity > 1 else (sympy.Symbol("t"),)
    wave = sympy.sin(sum((k + rank + 1) * t for k, t in enumerate(arguments)) + 1)
    return sympy.Lambda(arguments, sign * (2 + wave + sympy.Mul(*arguments) ** 2 / (rank + 3)))


def _points(symbols: list[Expr], bounds: list[Expr]) -> Iterator[Point]:
    """Seeded points. Each is moved just inside the linear bounds that it breaks, to reach narrow regions."""
    rng = random.Random(0)
    levers = [[(x, bound.diff(x)) for x in symbols if bound.has(x)] for bound in bounds]
    levers = [[(x, slope) for x, slope in pairs if slope.is_Rational and slope] for pairs in levers]
    for attempt in range(ATTEMPTS):
        readable = attempt < READABLE_ATTEMPTS
        point = {}
        for symbol in symbols:
            size = sympy.Rational(rng.randint(1, 29), 1 if symbol.is_integer else 10)
            size *= 1 if readable or symbol.is_integer else sympy.S(10) ** rng.randint(-4, 4)
            negative = symbol.is_nonpositive or (
                not symbol.is_nonnegative and rng.random() < min(attempt / 8, 0.5)
            )
            point[symbol] = -size if negative else size
        depth = sympy.Rational(rng.randint(1, 9), 10 ** (1 if readable else rng.randint(1, 12)))
        for bound, pairs in zip(bounds, levers, strict=True):
            if (
                pairs
                and bound.is_polynomial()
                and (height := bound.xreplace(point)).is_Rational
                and height <= 0
            ):
                symbol, slope = rng.choice(pairs)
                point[symbol] += (depth - height) / slope
        if all(sympy.check_assumptions(value, symbol) for symbol, value in point.items()):
            yield point
