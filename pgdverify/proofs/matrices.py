"""Rigorous bounds for interval matrices. Each takes one matrix or a stack, shape (..., n, n)."""

import numpy as np
from numpy.typing import NDArray

from pgdverify.arguments import Floats
from pgdverify.proofs.intervals import Intervals


def norm_above(matrices: Intervals) -> Floats:
    """At least the spectral norm of every matrix in the box: ‖A‖₂² ≤ the largest row sum of |A|ᵀ|A|."""
    sizes = Intervals.of(matrices.magnitude())
    row_sums = sizes.transposed() @ sizes.sum()[..., None]
    return Intervals.of(row_sums.upper.max(axis=(-2, -1))).sqrt().upper


def eigenvalue_range(matrices: Intervals) -> Intervals:
    """An interval that holds every eigenvalue of every symmetric matrix in the box.

    With the midpoint's computed eigenpairs, A = QDQᵀ + R. Weyl's inequality bounds the effect of R, and
    the eigenvalues of QDQᵀ are those of D times factors within ‖QᵀQ − I‖ of 1 (Ostrowski).
    """
    middle = matrices.midpoint()
    values, vectors = np.linalg.eigh(middle)
    basis = Intervals.of(vectors)
    remainder = norm_above(matrices - (basis * values[..., None, :]) @ basis.transposed())
    skew = norm_above(basis.transposed() @ basis - np.eye(middle.shape[-1]))
    extremes = Intervals(values.min(axis=-1), values.max(axis=-1))
    return extremes * Intervals.around(1.0, skew) + Intervals.around(0.0, remainder)


def positive_definite(matrices: Intervals) -> NDArray[np.bool_]:
    """True only where every symmetric matrix in the box is positive definite.

    Scaled by some u > 0, the diagonal must dominate each row, so change to a basis of eigenvectors first.
    """
    size = matrices.shape[-1]
    comparison = np.where(np.eye(size, dtype=bool), matrices.lower, -matrices.magnitude())
    finite = np.isfinite(comparison).all(axis=(-2, -1), keepdims=True)
    comparison = np.where(finite, comparison, -np.eye(size))
    try:
        scale = np.linalg.solve(comparison, np.ones((size, 1)))
    except np.linalg.LinAlgError:
        scale = np.linalg.pinv(comparison) @ np.ones((size, 1))
    dominant = (scale > 0) & ((Intervals.of(comparison) @ scale).lower > 0)
    return np.asarray(dominant.all(axis=(-2, -1)))
