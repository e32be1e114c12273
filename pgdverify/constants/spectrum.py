"""The Hessian at one point: its extreme eigenvalues, and Newton's step."""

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
# The largest eigenvalue stands apart, but the smallest may hide beside the penalty's many equal ones.
VECTORS_FOR_LARGEST, VECTORS_FOR_SMALLEST = 12, 60
MOST_PRODUCTS = 2400
LANCZOS_TOLERANCE = 1e-6
# Products under this have lost digits to underflow, and count as 0.
SMALLEST_SCALE = 1e-300
# An eigenvalue under this share of the largest may be rounding: each entry sums many rounded terms.
DENSE_RESOLUTION = 1e-12


class Spectrum:
    """Eigenvalues are NaN where the Hessian is not finite or Lanczos does not converge."""

    def __init__(self, problem: ErrorFunction, weights: Floats) -> None:
        self._problem, self._weights = problem, weights
        self.dense = problem.size <= MOST_DENSE_WEIGHTS

    @cached_property
    def largest(self) -> float:
        return (
            float(self._eigen[0][-1]) if self.dense else self._lanczos_largest(0.0, 1.0, VECTORS_FOR_LARGEST)
        )

    @cached_property
    def smallest(self) -> float:
        if self.dense:
            return float(self._eigen[0][0])
        # Lanczos measures its error against the eigenvalue, so the spectrum is turned over, away from 0.
        shift = 2 * abs(self.largest)
        return shift - self._lanczos_largest(shift, -1.0, VECTORS_FOR_SMALLEST)

    @cached_property
    def resolution(self) -> float:
        """Eigenvalues nearer to 0 than this have no certain sign."""
        scale = max(abs(self.largest), abs(self.smallest))
        share = DENSE_RESOLUTION if self.dense else 4 * LANCZOS_TOLERANCE
        return scale * share + self._problem.hessian_error(self._weights)

    @property
    def positive_definite(self) -> bool:
        return self.smallest > self.resolution

    def product(self, direction: Floats) -> Floats:
        product: Floats = self._problem.hessian_products(self._weights, direction.reshape(1, -1))[0]
        return product

    def solve(self, gradient: Floats) -> Floats:
        """H⁻¹·gradient for a positive definite H; NaN if it is not found."""
        if self.dense:
            values, vectors = self._eigen
            return vectors @ (vectors.T @ gradient / values)
        from scipy.sparse.linalg import cg

        solution, failed = cg(self._operator(0.0, 1.0), gradient, rtol=LANCZOS_TOLERANCE)
        return np.full_like(gradient, np.nan) if failed else np.asarray(solution, dtype=np.float64)

    @cached_property
    def _eigen(self) -> tuple[Floats, Floats]:
        hessian = self._problem.hessian(self._weights)
        if not np.isfinite(hessian).all():
            return np.full(len(hessian), np.nan), hessian
        values, vectors = np.linalg.eigh(hessian)
        return values, vectors

    def _operator(self, shift: float, sign: float) -> "LinearOperator[np.float64]":
        from scipy.sparse.linalg import LinearOperator

        def apply(vector: Floats) -> Floats:
            return shift * vector.ravel() + sign * self.product(vector)

        return LinearOperator((self._problem.size,) * 2, matvec=apply, dtype=np.float64)

    def _lanczos_largest(self, shift: float, sign: float, vectors: int) -> float:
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
                maxiter=MOST_PRODUCTS // vectors,
                tol=LANCZOS_TOLERANCE,
            )
        except ArpackError:
            return math.nan
        return float(values[0]) * scale
