"""Settling a box of a recurrent neuron's weights by halving it."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from flint import arb

from pgdverify.verifier.balls import Balls, balls
from pgdverify.verifier.network import Network
from pgdverify.verifier.pieces import Piece, middles
from pgdverify.verifier.precision import clock
from pgdverify.verifier.records import Doubles
from pgdverify.verifier.rejection import require

# A piece this narrow, relative to its centre, that is still unsettled rejects the statement.
NARROWEST = 2.0**-36
# About Arb's time for each evaluation of the compiled search, and each sample and weight.
SECONDS = 1.5e-5


class Overdue(Exception):
    """The deadline has passed."""


class Cell:
    """A box of doubles, which lies in `centre + offset`."""

    def __init__(self, network: Network, lower: Doubles, upper: Doubles) -> None:
        self.network, self.lower, self.upper = network, lower, upper
        self.centre = balls(lower / 2 + upper / 2)
        ends = zip(self.centre - balls(lower), balls(upper) - self.centre, strict=True)
        self.offset = np.array([arb(0, a.union(b).abs_upper()) for a, b in ends], dtype=object)

    @cached_property
    def whole(self) -> Piece:
        return Piece(self.network, self.centre + self.offset)

    @cached_property
    def middle(self) -> Piece:
        return Piece(self.network, self.centre)

    def is_above(self, level: float) -> bool:
        return bool(self.whole.error > level or self.middle.error + self.whole.gradient @ self.offset > level)


def settle(
    network: Network,
    lower: Doubles,
    upper: Doubles,
    settled: Callable[[Cell], bool],
    failure: str,
    evaluations: int,
    deadline: float,
    weighted: bool = True,
) -> bool:
    """Halve the box until every piece is `settled`. False if the time is too short.

    `evaluations` is the compiled search's own count. It only decides whether to try.
    """
    if evaluations > (deadline - clock()) / (SECONDS * len(network.targets) * network.size):
        return False
    pending = [(lower, upper)]
    with np.errstate(all="ignore"):
        while pending:
            cell = Cell(network, *pending.pop())
            try:
                require_time(deadline)
                if settled(cell):
                    continue
            except Overdue:
                return False
            centre, sides = middles(cell.centre), cell.upper - cell.lower
            open_sides = sides > NARROWEST * (1 + np.abs(centre))
            require(open_sides.any(), f"{failure} near {centre.round(6).tolist()}")
            if weighted and np.all((moved := sides * cell.whole.influence()) < 1e100):
                sides = moved
            cut = np.arange(len(sides)) == np.where(open_sides, sides, -1).argmax()
            pending += [(cell.lower, np.where(cut, centre, cell.upper))]
            pending += [(np.where(cut, centre, cell.lower), cell.upper)]
    return True


def require_time(deadline: float) -> None:
    if clock() > deadline:
        raise Overdue


def eigenvalues_below(matrix: Balls, limit: arb) -> bool:
    """True only if that holds for every symmetric matrix in the box: limit·I − M has positive pivots."""
    rest = [[-x for x in row[: i + 1]] for i, row in enumerate(matrix.tolist())]
    while rest:
        *row, pivot = rest.pop()
        pivot += limit
        if not pivot > 0:
            return False
        for entry, others in zip(row, rest, strict=True):
            scaled = entry / pivot
            others[:] = [other - scaled * x for other, x in zip(others, row, strict=False)]
    return True


def is_inside(w: Balls, lower: Doubles, upper: Doubles) -> bool:
    return all(a <= x <= b for a, x, b in zip(lower.tolist(), w, upper.tolist(), strict=True))
