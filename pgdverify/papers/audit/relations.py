"""What a proof has to show, and the verdict on it: proved by algebra, or violated at a stated point."""

import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import sympy

from pgdverify.findings import Finding, Verdict
from pgdverify.formulas import Expr
from pgdverify.papers.audit.claim import SymbolicClaim
from pgdverify.papers.audit.notation import g, g_prime
from pgdverify.papers.audit.sums import Ranges, normal_form
from pgdverify.problems.activations import Logistic
from pgdverify.symbolic.definition import activation_function
lazy from pgdverify.formulas.enclosure import describe, enclose, side_by_side

# Not 1, so that a witness also exposes a formula that leaves the slope out.
WITNESS_SLOPE = sympy.Rational(4, 5)
WITNESS_ATTEMPTS = 12


@dataclass(frozen=True)
class Relation:
    """`left` `sign` `right` for all values of their symbols. `shown` are the quantities that name a point."""

    label: str
    left: Expr
    right: Expr
    sign: Literal["=", "<", "≤"] = "="
    ranges: Ranges = field(default_factory=dict)
    shown: dict[str, Expr] = field(default_factory=dict)

    def is_proved(self) -> bool:
        gap = sympy.S(self.right - self.left)
        if self.sign == "=":
            rest = normal_form(gap, self.ranges)
            return bool(rest == 0 or (not rest.atoms(sympy.Function) and sympy.cancel(rest) == 0))
        top, bottom = map(sympy.expand, gap.as_numer_denom())
        return bool(bottom.is_positive and (top.is_positive if self.sign == "<" else top.is_nonnegative))


@dataclass(frozen=True)
class Proof:
    """`instances` have numerical sizes, so they can supply a witness; `general` have symbolic ones."""

    explanation: str
    instances: Callable[[], Iterable[Relation]]
    general: Callable[[], Iterable[Relation]] = tuple


def decide(claim: SymbolicClaim, proof: Proof) -> Finding:
    open_labels = []
    for relation in proof.instances():
        if not relation.is_proved():
            if finding := _refute(claim, relation):
                return finding
            open_labels.append(relation.label)
    open_labels = open_labels or [relation.label for relation in proof.general() if not relation.is_proved()]
    if open_labels:
        explanation = f"Neither proved nor refuted: {open_labels[0]}. A counterexample would decide it."
        return claim.finding(Verdict.INCONCLUSIVE, explanation)
    return claim.finding(Verdict.PROVED, proof.explanation)


def _refute(claim: SymbolicClaim, relation: Relation) -> Finding | None:
    free = sympy.Symbol("free")
    logistic = activation_function(Logistic(), sympy, WITNESS_SLOPE)
    slope = sympy.Lambda(free, logistic(free).diff(free))
    general = sympy.Tuple(relation.left, relation.right)
    sides = general.replace(g, logistic).replace(g_prime, slope)
    for point in _points(sides.free_symbols.union(*(s.free_symbols for s in relation.shown.values()))):
        left, right = (enclose(side, point) for side in sides)
        tied = relation.sign == "<" and (sides[0] - sides[1]).xreplace(point) == 0
        if tied or left > right or (relation.sign == "=" and left < right):
            where = describe({name: value.xreplace(point) for name, value in relation.shown.items()} or point)
            if general.has(g, g_prime):
                where += f", with g the logistic of slope {float(WITNESS_SLOPE)}"
            first, second = side_by_side(float(left), float(right))
            explanation = f"False: {relation.label} would need {first} {relation.sign} {second} at {where}."
            return claim.finding(Verdict.VIOLATED, explanation, float(left), float(right))
    return None


def _points(symbols: set[Expr]) -> Iterator[dict[Expr, Expr]]:
    """Seeded points of positive numbers. The first puts on their boundary the symbols that may be 0."""
    rng = random.Random(0)

    def draw(symbol: Expr, boundary: bool) -> Expr:
        if boundary and symbol.is_nonnegative and not symbol.is_positive:
            return sympy.S.Zero
        return sympy.Rational(rng.randint(1, 19), 1 if symbol.is_integer else 10)

    for attempt in range(WITNESS_ATTEMPTS):
        yield {symbol: draw(symbol, boundary=attempt == 0) for symbol in sorted(symbols, key=str)}
