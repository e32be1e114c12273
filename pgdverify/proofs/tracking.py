"""How far the exact batch iteration can be from a computed path."""

import numpy as np

from pgdverify import kernels
from pgdverify.arguments import Floats
from pgdverify.proofs.enclosed import Enclosed
from pgdverify.proofs.intervals import Intervals

# The work of one call, counted as steps × weights × (samples + weights): some tens of milliseconds at most.
WORK = 1 << 22
MOST_STEPS = 2048


class Tracker:
    """An ellipsoid around the computed entry that holds the exact iterate. It starts as a point.

    `distance` bounds its radius, and is infinite once the two can no longer be held together.
    """

    def __init__(self, enclosed: Enclosed, eta: float) -> None:
        size = enclosed.size
        self.distance = 0.0
        self._enclosed, self._eta = enclosed, eta
        self._shape, self._taken = np.zeros((size, size)), 0
        self._most = int(np.clip(WORK // (size * (len(enclosed.problem.data) + size)), 8, MOST_STEPS))

    def advance(self, path: Floats) -> Floats:
        """Follow one or more steps from path[0], the current entry, and return the distance after each."""
        # Early on the distance doubles every few steps, and each doubling needs new Hessians.
        path = path[: 1 + min(self._most, 64 + self._taken)]
        points = path[:-1]
        defects = (Intervals.of(points) - path[1:] - self._enclosed.gradient(points) * self._eta).norm().upper
        limit = 2 * max(self.distance, len(points) * float(np.median(defects)))
        hessians, spreads = self._enclosed.hessian_ball(Intervals.around(points, limit))
        distances = np.empty(len(points))
        steps = kernels.intervals.advance_ellipsoid(
            self._shape, self._taken, self.distance, limit, self._eta, hessians, spreads, defects, distances
        )
        distances = distances[: max(steps, 1)]
        # Far from the path the Hessian's bounds are useless, and they only widen the ellipsoid further.
        if not steps or not distances[-1] < 0.1 * (1 + np.abs(path[steps]).max()):
            distances[-1] = np.inf
        self._taken += steps
        self.distance = float(distances[-1])
        return distances
