"""The Hessian at one point: its extreme eigenvalues, and Newton's step."""

import contextlib
import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.problems.error_function import ErrorFunction

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator

# Past this many weights the matrix is not formed, and Lanczos works on its products.
MOST_DENSE_WEIGHTS = 400
# Vectors and restarts. The smallest eigenvalue may hide beside the penalty's many equal ones, and needs the
# long search. The largest usually stands apart.
SHORT_SEARCH, LONG_SEARCH = (12, 3), (60, 40)
MOST_PRODUCTS = 2400
LANCZOS_TOLERANCE = 1e-6
# Products under this have lost digits to underflow, and count as 0.
SMALLEST_SCALE = 1e-300
# An eigenvalue under this share of the largest may be rounding: each entry sums many rounded terms.
DENSE_RESOLUTION = 1e-12
# Without the matrix, the norms of its rows are estimated from so many products, and brought within this factor
# of each other. Each round halves the exponent of their spread.
ROW_PROBES, ROW_SPREAD, MOST_ROUNDS = 6, 16, 10


class Spectrum:
    """Eigenvalues are NaN where the Hessian is not finite or Lanczos does not converge.

    Each weight is measured in its entry of `units`: a move is divided by them, and a gradient multiplied.
    """

    def __init__(self, problem: ErrorFunction, weights: Floats, units: Floats | None = None) -> None:
        self._problem, self._weights = problem, weights
        self.units = np.ones(problem.size) if units is None else units
        self.dense = problem.size <= MOST_DENSE_WEIGHTS

    @np.errstate(all="ignore")
    def balanced(self) -> Spectrum:
        """The same Hessian in the units in which E curves alike along every weight, whatever units they came in."""
        if self.dense:
            spectrum = self._rescaled(np.abs(np.diag(self._hessian)))
            spectrum._hessian = self._hessian
            return spectrum
        spectrum, random, earlier = self, np.random.default_rng(0), math.inf
        for _ in range(MOST_ROUNDS):
            # In one call, which gives each direction a SIMD lane.
            probes = random.standard_normal((ROW_PROBES, len(self.units))) * spectrum.units
            products = spectrum.units * self._problem.hessian_products(self._weights, probes)
            rows = np.hypot.reduce(products) / math.sqrt(ROW_PROBES)
            spread = rows.max() / rows.min(initial=math.inf, where=rows > 0)
            if not spread > ROW_SPREAD:
                return self._rescaled(rows.max() / spectrum.units**2)
            spectrum = self._rescaled(rows / spectrum.units**2)
            # Among many rows, the estimates' own scatter is wider than that, and no round narrows it.
            if spread > earlier**0.75:
                break
            earlier = spread
        return spectrum

    def _rescaled(self, curvatures: Floats) -> Spectrum:
        """In the units that make these curvatures 1. A weight without one keeps the unit that it came in."""
        known = (curvatures > SMALLEST_SCALE) & np.isfinite(curvatures)
        return Spectrum(self._problem, self._weights, 1 / np.sqrt(np.where(known, curvatures, 1.0)))

    @np.errstate(over="ignore")
    def length(self, move: Floats) -> float:
        """Of a move of the weights, in these units."""
        return math.hypot(*(move / self.units).tolist())

    @cached_property
    def largest(self) -> float:
        if self.dense:
            return float(self._eigen[0][-1])
        found = self._lanczos_largest(0.0, 1.0, *SHORT_SEARCH)
        return self._lanczos_largest(0.0, 1.0, *LONG_SEARCH) if math.isnan(found) else found

    @cached_property
    def smallest(self) -> float:
        if self.dense:
            return float(self._eigen[0][0])
        # Lanczos measures its error against the eigenvalue, so the spectrum is turned over, away from 0.
        shift = 2 * abs(self.largest)
        return shift - self._lanczos_largest(shift, -1.0, *LONG_SEARCH)

    @cached_property
    def resolution(self) -> float:
        """Eigenvalues nearer to 0 than this have no certain sign."""
        scale = max(abs(self.largest), abs(self.smallest))
        share = DENSE_RESOLUTION if self.dense else 4 * LANCZOS_TOLERANCE
        return scale * share + self._problem.hessian_error(self._weights, self.units)

    @property
    def positive_definite(self) -> bool:
        return self.smallest > self.resolution

    def product(self, direction: Floats) -> Floats:
        move = self.units * direction.reshape(1, -1)
        product: Floats = self.units * self._problem.hessian_products(self._weights, move)[0]
        return product

    def newton(self, gradient: Floats, longest: float = math.inf) -> Floats:
        """`solve`, from and to the weights' own units."""
        return self.units * self.solve(self.units * gradient, longest)

    def solve(self, gradient: Floats, longest: float = math.inf) -> Floats:
        """H⁻¹·gradient for a positive definite H; NaN if it is not found. The search may stop past `longest`."""
        if self.dense:
            values, vectors = self._eigen
            step: Floats = vectors @ (vectors.T @ gradient / values)
            return step
        from scipy.sparse.linalg import cg

        def watch(iterate: Floats) -> None:
            # With a positive definite H, the iterates only grow.
            if not np.linalg.norm(iterate) <= longest:
                raise StopIteration

        with contextlib.suppress(StopIteration):
            operator = self._operator(0.0, 1.0)
            solution, failed = cg(
                operator, gradient, rtol=LANCZOS_TOLERANCE, maxiter=MOST_PRODUCTS, callback=watch
            )
            if not failed:
                return np.asarray(solution, dtype=np.float64)
        return np.full_like(gradient, np.nan)

    @cached_property
    def _hessian(self) -> Floats:
        return self._problem.hessian(self._weights)

    @cached_property
    def _eigen(self) -> tuple[Floats, Floats]:
        hessian = (self.units * self._hessian).T * self.units
        if not np.isfinite(hessian).all():
            return np.full(len(hessian), np.nan), hessian
        values, vectors = np.linalg.eigh(hessian)
        return values, vectors

    def _operator(self, shift: float, sign: float) -> LinearOperator[np.float64]:
        from scipy.sparse.linalg import LinearOperator

        def apply(vector: Floats) -> Floats:
            return shift * vector.ravel() + sign * self.product(vector)

        return LinearOperator((self._problem.size,) * 2, matvec=apply, dtype=np.float64)

    def _lanczos_largest(self, shift: float, sign: float, vectors: int, restarts: int) -> float:
        from scipy.sparse.linalg import ArpackError, eigsh

        start = np.random.default_rng(0).standard_normal(self._problem.size)
        # ARPACK's tolerance turns absolute below 4e-11, and it returns noise for a zero matrix.
        scale = float(np.abs(self._operator(shift, sign) @ start).max())
        if not SMALLEST_SCALE < scale < math.inf:
            return 0.0 if scale <= SMALLEST_SCALE else math.nan
        try:
            values, _ = eigsh(
                self._operator(shift / scale, sign / scale),
                1,
                which="LA",
                v0=start,
                ncv=vectors,
                maxiter=restarts,
                tol=LANCZOS_TOLERANCE,
            )
        except ArpackError:
            return math.nan
        return float(values[0]) * scale
