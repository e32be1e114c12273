"""A recurrent neuron's E and derivatives over a wide box.

Arb multiplies midpoints and radii, which loses the sign of a product of wide balls. These formulas multiply
the ends, and the searches need several times fewer boxes with them than with `Network`'s.
"""

from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from pgdverify.verifier.balls import Balls, product
from pgdverify.verifier.network import Network, activate
from pgdverify.verifier.records import Doubles


def _times(a: arb, b: arb) -> arb:
    low, high, left, right = a.lower(), a.upper(), b.lower(), b.upper()
    return (low * left).union(low * right).union((high * left).union(high * right))


def _square(x: arb) -> arb:
    least, greatest = x.abs_lower(), x.abs_upper()
    return (least * least).union(greatest * greatest)


times: Any = np.frompyfunc(_times, 2, 1)
square: Any = np.frompyfunc(_square, 1, 1)


class Piece:
    """Each quantity holds for every point of the box `w`."""

    def __init__(self, network: Network, w: Balls) -> None:
        self.network, self.w = network, w
        rows = [(arb(0), arb(0), arb(0))]
        for drive in network.inputs @ w[1:]:
            rows.append(activate(network.problem.output_activation, _times(w[0], rows[-1][0]) + drive))
        states, first, second = np.array(rows, dtype=object).T
        self._earlier, self._first, self._second = states[:-1], first[1:], second[1:]
        self._residuals = states[1:] - network.targets

    @cached_property
    def error(self) -> arb:
        total: arb = square(self._residuals).sum() / 2 + self.network.penalty @ square(self.w)
        return total

    @cached_property
    def inputs(self) -> Balls:
        """Row j is u_j = (ζ^{j−1}, ξ^j)."""
        return np.column_stack([self._earlier, self.network.inputs])

    @cached_property
    def signals(self) -> Balls:
        """δ, such that the data error's gradient is Σ δ_j u_j."""
        signals = [arb(0)]
        for residual, first in zip(self._residuals[::-1], self._first[::-1], strict=True):
            signals.append(_times(residual + _times(self.w[0], signals[-1]), first))
        return np.array(signals[:0:-1], dtype=object)

    @cached_property
    def pull(self) -> Balls:
        """The penalty's gradient."""
        pull: Balls = 2 * self.network.penalty * self.w
        return pull

    @cached_property
    def gradient(self) -> Balls:
        feedback = times(self.signals, self._earlier).sum()
        gradient: Balls = np.append(feedback, self.signals @ self.network.inputs) + self.pull
        return gradient

    @cached_property
    def factors(self) -> tuple[Balls, Balls, Balls]:
        """c, q and R such that ∇²E = Σ c_j q_j q_jᵀ + R."""
        adjoints, directions = self._residuals.copy(), self.inputs.copy()
        adjoints[:-1] += times(self.w[0], self.signals[1:])
        half = np.diag(self.network.penalty) + arb(0)
        for j in range(1, len(directions)):
            sensitivity = times(directions[j - 1], self._first[j - 1])
            directions[j] += times(sensitivity, self.w[0])
            half[0] += times(sensitivity, self.signals[j])
        return square(self._first) + times(adjoints, self._second), directions, half + half.T

    def hessian_above(self, sign: int) -> Balls:
        """At each point, sign·∇²E ⪯ some matrix in this box, since every q qᵀ is positive semidefinite."""
        curvatures, directions, rest = self.factors
        ends = np.array([(sign * c).upper() for c in curvatures], dtype=object)
        matrix: Balls = product(directions.T * ends, directions) + rest * sign
        return matrix

    def influence(self) -> Doubles:
        """Roughly how much each weight moves the outputs. It only guides the halving."""
        gains, sizes = (np.abs(middles(x)) + radii(x) for x in (self._first, self.factors[1]))
        return np.asarray(gains @ sizes + 2 * self.network.problem.lam)


def middles(values: Balls) -> Doubles:
    return values.astype(float)


def radii(values: Balls) -> Doubles:
    return np.array([float(x.rad()) for x in values.ravel()]).reshape(values.shape)
