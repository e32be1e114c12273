"""How large the weights can be where a penalty formula is at most a given level.

The doubles are cut into cells, and interval arithmetic bounds the penalty from below on each. No cell is
left out and nothing is sampled, so a far or narrow dip in the penalty cannot be missed.
"""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from pgdverify.formulas import Expr
from pgdverify.objectives.formulas import symbol
from pgdverify.objectives.ranges import SLACK, Wide, value_range

# Cells are 1 % wide for weights from 2⁻²⁴ to 2²⁴, and coarser beyond.
_EXPONENTS = np.concatenate([np.arange(-64, -24), np.arange(-24, 24, 1 / 64), np.arange(24, 1024, 1 / 2)])
_EDGES = np.append(np.exp2(_EXPONENTS), np.finfo(np.float64).max).astype(Wide)
_EDGES = np.concatenate([-_EDGES[::-1], [0], _EDGES])
_CELLS = (_EDGES[:-1], _EDGES[1:])
_FARTHEST = np.maximum(-_CELLS[0], _CELLS[1])
_MULTIPLIERS = np.exp2(np.arange(-8, 8.1, 1 / 4))


class LevelSets:
    """Of `copies` times the formula, each copy in weights of its own."""

    def __init__(self, formula: Expr, copies: int = 1) -> None:
        self._formula, self._copies = formula, copies

    def bound(self, level: float) -> float | None:
        """On the norm of the formula's weights; None if they are not shown to be bounded."""
        if not self._formula.free_symbols or not np.isfinite(level):
            return None
        with np.errstate(all="ignore"):
            square = self._joint_square(level) if self._parts is None else self._separable_square(level)
            bound = float(np.sqrt(square * (1 + SLACK)))
        return bound if np.isfinite(bound) else None

    @cached_property
    def _parts(self) -> list[tuple[Any, int]] | None:
        """For a sum of terms in one weight each: each distinct term's floor on the cells, and its count."""
        w = symbol("w")
        terms: dict[Expr, list[Expr]] = {}
        some = next(sympy.ordered(self._formula.free_symbols))
        for term in sympy.Add.make_args(self._formula):
            variable, *others = term.free_symbols or {some}
            if others:
                return None
            terms.setdefault(variable, []).append(term.xreplace({variable: w}))
        counts = Counter(sympy.Add(*group) for group in terms.values())
        return [(_floors(part, {w: _CELLS}), count * self._copies) for part, count in counts.items()]

    def _separable_square(self, level: float) -> Any:
        """With each term p less its least, Σp ≤ budget, so Σw² ≤ κ·budget + Σ max (w² − κp) if κ ≥ 0."""
        assert self._parts is not None
        least = [count * floors.min() for floors, count in self._parts]
        budget = level - sum(least) + SLACK * (abs(level) + sum(map(abs, least)))
        if not 0 <= budget < np.inf:
            return np.inf
        reachable = []
        for floors, count in self._parts:
            rises = floors - floors.min()
            inside = rises <= budget
            if inside[0] or inside[-1]:
                return np.inf
            reachable.append((_FARTHEST[inside] ** 2, rises[inside], count))
        natural = max(squares.max() for squares, _, _ in reachable) / budget if budget else 0
        return min(
            kappa * budget
            + sum(count * (squares - kappa * rises).max() for squares, rises, count in reachable)
            for kappa in (0, *(natural * _MULTIPLIERS))
        )

    @cached_property
    def _joint_floors(self) -> list[Any]:
        """For each weight, the whole formula's floor on its cells, with the other weights left free."""
        free = dict.fromkeys(self._formula.free_symbols, (_EDGES[0], _EDGES[-1]))
        return [_floors(self._formula, free | {variable: _CELLS}) for variable in sympy.ordered(free)]

    def _joint_square(self, level: float) -> Any:
        insides = [floors <= level for floors in self._joint_floors]
        if any(inside[0] or inside[-1] or not inside.any() for inside in insides):
            return np.inf
        return sum(_FARTHEST[inside].max() ** 2 for inside in insides)


def _floors(formula: Expr, ranges: dict[Expr, Any]) -> Any:
    return np.broadcast_to(value_range(formula, ranges)[0], _FARTHEST.shape)
