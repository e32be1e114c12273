"""How far the exact batch iteration can be from a computed path."""

import copy
from collections.abc import Iterator

import numpy as np

from pgdverify import kernels
from pgdverify.arguments import Floats
from pgdverify.proofs.analytic import AnalyticBound
from pgdverify.proofs.budget import Budget
from pgdverify.proofs.enclosed import Enclosed
from pgdverify.proofs.intervals import TINY, ULP, Intervals
from pgdverify.proofs.matrices import eigenvalue_range
from pgdverify.proofs.strides import PROBES, SHORTEST, Stride, stride_over, weights_error

# The work of one call, counted as steps × weights × (samples + weights): some tens of milliseconds at most.
WORK = 1 << 22
MOST_STEPS = 2048
LONGEST_STRIDE = 8192
# Below this many samples × weights, a stride's bookkeeping costs more than the steps that it saves.
WORTH_STRIDES = 1000
# Interpolated Hessians are made this many numbers at a time, which stay in the cache.
CACHED_NUMBERS = 1 << 16
# From this many steps on, one factor for a whole stride is cheaper than the ellipsoid's steps.
LONG_STRIDE = 256


def joined(blocks: Iterator[tuple[int, Floats]], budget: Budget, doing: str) -> Iterator[tuple[int, Floats]]:
    """A path's blocks, put together until they hold the longest stride."""
    for first, block in blocks:
        parts, steps = [block], len(block) - 1
        budget.check(doing)
        while steps + len(block) <= LONGEST_STRIDE and (following := next(blocks, None)):
            budget.check(doing)
            parts.append(following[1][1:])
            steps += len(parts[-1])
        yield first, np.concatenate(parts)


class Ellipsoid:
    """Holds the error e: e·eᵀ ⪯ shape, and ‖e‖ ≤ distance. It starts as the point 0."""

    def __init__(self, size: int) -> None:
        self.shape, self.taken, self.distance = np.zeros((size, size)), 0, 0.0
        self._ball: Floats | None = None

    def advance(self, eta: float, hessians: Floats, spreads: Floats, defects: Floats, limit: float) -> Floats:
        """The distance after each step, up to the first that passes `limit`, the Hessians' reach."""
        distances = np.empty(len(defects))
        steps = kernels.intervals.advance_ellipsoid(
            self.shape, self.taken, self.distance, limit, eta, hessians, spreads, defects, distances
        )
        self.taken += steps
        if steps:
            self.distance, self._ball = float(distances[steps - 1]), None
        return distances[:steps]

    def radius(self) -> Intervals:
        """A tighter and dearer bound than `distance`."""
        if self._ball is not None:
            return Intervals.of(self._ball)
        return Intervals.of(eigenvalue_range(Intervals.of(self.shape)).upper).sqrt()

    def become_ball(self, radius: Floats, steps: int) -> None:
        self.taken, self._ball = self.taken + steps, radius
        level = Intervals.of(radius).square() + 1e-120
        self.shape = np.eye(len(self.shape)) * level.upper
        # The norm that `advance` will take.
        self.distance = float((Intervals.of(len(self.shape)).sqrt() * level).sqrt().upper)


class Tracker:
    """Follows the exact iteration from an entry of a computed path."""

    def __init__(self, enclosed: Enclosed, eta: float) -> None:
        size, samples = enclosed.size, len(enclosed.problem.data)
        self._enclosed, self.eta = enclosed, eta
        self._error = Ellipsoid(size)
        self._most = int(np.clip(WORK // (size * (samples + size)) // 8 * 8, 8, MOST_STEPS))
        self._analytic = AnalyticBound(enclosed.problem) if samples * size >= WORTH_STRIDES else None
        self._stride, self._defect = SHORTEST, 0.0
        # Whether the last Hessian seen suggests that a ball will do.
        self._convex = False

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
            limit = self._limit(self._error.distance, steps)
            stride = stride_over(path[: steps + 1], self._analytic, limit, self._defect / self.eta / 4)
            distance = None if stride is None else self._along(stride, limit)
            if distance is not None:
                self._stride = min(self._stride + self._stride // 8, LONGEST_STRIDE)
                return steps, distance
            self._stride = min(self._stride, steps) * 2 // 3
        self._stride = max(self._stride, SHORTEST)
        return None

    def _limit(self, distance: float, steps: int) -> float:
        """A guess at how far the distance may grow over a stride."""
        return 1.25 * distance + 8 * steps * self._defect

    def _along(self, stride: Stride, limit: float) -> float | None:
        """Advance over the whole stride, or not at all if the distance passes `limit` on the way."""
        enclosed, eta, grid = self._enclosed, self.eta, stride.grid
        defect = (stride.moves + enclosed.gradient(stride.points) * eta).norm().upper.max()
        defects = (grid.gains * defect + Intervals.of(stride.gradient_error) * eta).upper
        widest = self._as_ball(stride, defects.max(), limit)
        # A ball over a shorter stride is likely to work, and is cheaper than this many steps.
        if widest is None and not (self._convex and len(defects) > MOST_STEPS):
            widest = self._as_ellipsoid(stride, defects, limit)
        return None if widest is None else float((Intervals.of(widest) + stride.gap).upper)

    def _hessians(self, stride: Stride, limit: float) -> tuple[Floats, Floats]:
        """M at each probe, and at each entry a bound on ‖∇²E − their interpolant‖ within `limit`."""
        matrices, spreads = self._enclosed.hessian_ball(stride.points, limit)
        rounding = Intervals.of(np.abs(matrices).max()) * self._enclosed.size * weights_error(PROBES) + TINY
        return matrices, (stride.grid.gains * (rounding + spreads.max()) + stride.hessian_error).upper

    def _as_ball(self, stride: Stride, defect: float, limit: float) -> float | None:
        """One Lipschitz constant for the whole stride. ‖I − ηM‖ is convex, so a chord's ends bound it."""
        grid, size = stride.grid, self._enclosed.size
        steps = len(grid.probes_at_entries) - 1
        if steps < LONG_STRIDE or not self._convex:
            return None
        start = self._error.radius()
        # The Hessians' spread grows with the limit, and must stay below the least curvature.
        limit = min(limit, self._limit(float(start.upper), steps))
        matrices, spreads = self._hessians(stride, limit)
        chord = matrices[0] + grid.probe_shares[:, None, None] * (matrices[-1] - matrices[0])
        bulge = Intervals.of(np.linalg.norm(matrices - chord, axis=(1, 2)).max()) * (1 + size * size * ULP)
        bulge = (
            bulge + Intervals.of(np.abs(matrices).max()) * (8 * size * ULP) + size * TINY
        ) * grid.lebesgue
        ends = eigenvalue_range(Intervals.of(matrices[[0, -1]]))
        factor = (bulge + spreads.max()) * self.eta + (1 - ends * self.eta).magnitude().max()
        # A ball forgets which directions grow, which is harmless only where none does.
        if not factor.upper < 1:
            return None
        powers = Intervals.of(factor.upper).powers(steps)
        # Each step moves the bound the same way, so it is widest at one end of the stride.
        end = (powers[-1] * start + (powers[:-1].sum() + 1) * defect).upper
        if not max(start.upper, end) <= limit:
            return None
        self._error.become_ball(end, steps)
        return float(max(start.upper, end))

    def _as_ellipsoid(self, stride: Stride, defects: Floats, limit: float) -> float | None:
        matrices, spreads = self._hessians(stride, limit)
        trial, widest = copy.deepcopy(self._error), 0.0
        weights, chunk = stride.grid.probes_at_entries[:-1], max(1, CACHED_NUMBERS // matrices[0].size)
        for begin in range(0, len(weights), chunk):
            rows = slice(begin, min(begin + chunk, len(weights)))
            hessians = weights[rows] @ matrices.reshape(PROBES, -1)
            distances = trial.advance(self.eta, hessians, spreads[rows], defects[rows], limit)
            if len(distances) < len(hessians) or not trial.distance <= limit:
                return None
            widest = max(widest, distances.max())
        self._error, self._convex = trial, bool(np.linalg.eigvalsh(matrices[-1])[0] > 0)
        return widest
