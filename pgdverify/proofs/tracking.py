"""How far the exact batch iteration can be from a computed path."""

import copy

import numpy as np

from pgdverify import kernels
from pgdverify.arguments import Floats
from pgdverify.proofs.analytic import AnalyticBound
from pgdverify.proofs.enclosed import Enclosed
from pgdverify.proofs.intervals import TINY, ULP, Intervals
from pgdverify.proofs.matrices import eigenvalue_range
from pgdverify.proofs.strides import PROBES, SHORTEST, Grid, Stride, stride_over, weights_error

# The work of one call, counted as steps × weights × (samples + weights): some tens of milliseconds at most.
WORK = 1 << 22
MOST_STEPS = 2048
# Below this many samples × weights, a stride's bookkeeping costs more than the steps that it saves.
WORTH_STRIDES = 1000
# Interpolated Hessians are made this many numbers at a time, which stay in the cache.
CACHED_NUMBERS = 1 << 16
# A ball forgets which directions grow. That is harmless where none does, or where a long stride hardly
# changes the Hessian: by at most this share of 1/η over all its steps.
LONG_STRIDE = 256
STEADY = 0.02


class Ellipsoid:
    """Holds the error e: e·eᵀ ⪯ taken·shape, and ‖e‖ ≤ distance. It starts as the point 0."""

    def __init__(self, size: int) -> None:
        self.shape, self.taken, self.distance = np.zeros((size, size)), 0, 0.0

    def advance(self, eta: float, hessians: Floats, spreads: Floats, defects: Floats, limit: float) -> Floats:
        """The distance after each step, up to the first that passes `limit`, the Hessians' reach."""
        distances = np.empty(len(defects))
        steps = kernels.intervals.advance_ellipsoid(
            self.shape, self.taken, self.distance, limit, eta, hessians, spreads, defects, distances
        )
        self.taken += steps
        if steps:
            self.distance = float(distances[steps - 1])
        return distances[:steps]

    def radius(self) -> Intervals:
        """A tighter and dearer bound than `distance`."""
        return (Intervals.of(eigenvalue_range(Intervals.of(self.shape)).upper) * self.taken).sqrt()

    def become_ball(self, radius: Floats, steps: int) -> None:
        self.taken += steps
        level = Intervals.of(radius).square() / self.taken + 1e-120
        self.shape = np.eye(len(self.shape)) * level.upper
        # The norm that `advance` will take.
        self.distance = float((Intervals.of(len(self.shape)).sqrt() * level * self.taken).sqrt().upper)


class Tracker:
    """Follows the exact iteration from an entry of a computed path."""

    def __init__(self, enclosed: Enclosed, eta: float) -> None:
        size, samples = enclosed.size, len(enclosed.problem.data)
        self._enclosed, self.eta = enclosed, eta
        self._error = Ellipsoid(size)
        self._most = int(np.clip(WORK // (size * (samples + size)) // 8 * 8, 8, MOST_STEPS))
        self._analytic = AnalyticBound(enclosed.problem) if samples * size >= WORTH_STRIDES else None
        self._stride, self._defect = SHORTEST, 0.0

    @np.errstate(all="ignore")
    def advance(self, path: Floats) -> tuple[int, float]:
        """Follow one or more steps from path[0], the current entry.

        Returns how many, and a bound on the distance from each new entry: infinite if the iteration is lost.
        """
        steps, distance = self._by_stride(path) or self._by_steps(path)
        # Far from the path the Hessian's bounds are useless, and they only widen the ellipsoid further.
        return steps, distance if distance < 0.1 * (1 + np.abs(path[steps]).max()) else np.inf

    def _by_steps(self, path: Floats) -> tuple[int, float]:
        # Early on the distance doubles every few steps, and each doubling needs new Hessians.
        path = path[: 1 + min(self._most, 64 + self._error.taken)]
        points = path[:-1]
        defects = (Intervals.of(points) - path[1:] - self._enclosed.gradient(points) * self.eta).norm().upper
        self._defect = float(np.median(defects))
        limit = 2 * max(self._error.distance, len(points) * self._defect)
        hessians, spreads = self._enclosed.hessian_ball(points, limit)
        distances = self._error.advance(self.eta, hessians, spreads, defects, limit)
        return (len(distances), float(distances.max())) if len(distances) else (1, np.inf)

    def _by_stride(self, path: Floats) -> tuple[int, float] | None:
        """Try the longest stride that is likely to work, then shorter ones."""
        available = len(path) - 1
        while self._analytic is not None and self._defect and min(self._stride, available) >= SHORTEST:
            # Even parts leave no stub at the end of a block.
            steps = max(SHORTEST, available // -(-available // self._stride))
            limit = 1.25 * self._error.distance + 8 * steps * self._defect
            stride = stride_over(path[: steps + 1], self._analytic, limit, self._defect / self.eta / 4)
            distance = None if stride is None else self._along(stride, limit)
            if distance is not None:
                self._stride = min(self._stride + self._stride // 8, MOST_STEPS)
                return steps, distance
            self._stride = min(self._stride, steps) * 2 // 3
        self._stride = max(self._stride, SHORTEST)
        return None

    def _along(self, stride: Stride, limit: float) -> float | None:
        """Advance over the whole stride, or not at all if the distance passes `limit` on the way."""
        enclosed, eta, grid = self._enclosed, self.eta, stride.grid
        defect = (stride.moves + enclosed.gradient(stride.points) * eta).norm().upper.max()
        defects = (grid.gains * defect + Intervals.of(stride.gradient_error) * eta).upper
        matrices, spreads = enclosed.hessian_ball(stride.points, limit)
        rounding = Intervals.of(np.abs(matrices).max()) * enclosed.size * weights_error(PROBES) + TINY
        spreads = (grid.gains * (rounding + spreads.max()) + stride.hessian_error).upper
        widest = self._as_ball(grid, matrices, spreads.max(), defects.max(), limit)
        widest = widest or self._as_ellipsoid(grid, matrices, spreads, defects, limit)
        return None if widest is None else float((Intervals.of(widest) + stride.gap).upper)

    def _as_ball(
        self, grid: Grid, matrices: Floats, spread: Floats, defect: Floats, limit: float
    ) -> float | None:
        """One Lipschitz constant for the whole stride. ‖I − ηM‖ is convex, so a chord's ends bound it."""
        steps, size = len(grid.probes_at_entries) - 1, self._enclosed.size
        if steps < LONG_STRIDE:
            return None
        chord = matrices[0] + grid.probe_shares[:, None, None] * (matrices[-1] - matrices[0])
        bulge = Intervals.of(np.linalg.norm(matrices - chord, axis=(1, 2)).max()) * (1 + size * size * ULP)
        bulge = (
            bulge + Intervals.of(np.abs(matrices).max()) * (8 * size * ULP) + size * TINY
        ) * grid.lebesgue
        ends = eigenvalue_range(Intervals.of(matrices[[0, -1]]))
        factor = (bulge + spread) * self.eta + (1 - ends * self.eta).magnitude().max()
        if not (factor.upper < 1 or bulge.upper * self.eta * steps <= STEADY):
            return None
        start = self._error.radius()
        powers = Intervals.of(factor.upper).powers(steps)
        # Each step moves the bound the same way, so it is widest at one end of the stride.
        end = (powers[-1] * start + (powers[:-1].sum() + 1) * defect).upper
        if not max(start.upper, end) <= limit:
            return None
        self._error.become_ball(end, steps)
        return float(max(start.upper, end))

    def _as_ellipsoid(
        self, grid: Grid, matrices: Floats, spreads: Floats, defects: Floats, limit: float
    ) -> float | None:
        trial, widest = copy.deepcopy(self._error), 0.0
        weights, chunk = grid.probes_at_entries[:-1], max(1, CACHED_NUMBERS // matrices[0].size)
        for begin in range(0, len(weights), chunk):
            rows = slice(begin, min(begin + chunk, len(weights)))
            hessians = weights[rows] @ matrices.reshape(PROBES, -1)
            distances = trial.advance(self.eta, hessians, spreads[rows], defects[rows], limit)
            if len(distances) < len(hessians) or not trial.distance <= limit:
                return None
            widest = max(widest, distances.max())
        self._error = trial
        return widest
