"""Enclosures of E and its derivatives, from the compiled intervals."""

from functools import cached_property

import numpy as np

from pgdverify import kernels
from pgdverify.arguments import Floats
from pgdverify.problems.problem import Problem
from pgdverify.proofs.intervals import TINY, ULP, Intervals, Operand


class Enclosed:
    """A problem in interval arithmetic.

    `boxes` are `Intervals` or exact points, of shape (..., size); each result holds for every point of its
    box. `lam` replaces the problem's λ.
    """

    def __init__(self, problem: Problem, lam: float | None = None) -> None:
        self.problem = problem
        self.size = problem.size
        self.lam = problem.lam if lam is None else lam
        self.network = problem.network
        # A stopped kernel leaves partial sums, which enclose nothing, so this flag is never raised.
        self.leading = (self.network, np.zeros(1))
        self._kernel = kernels.intervals
        self._penalty_curvature = np.where(problem.penalised, 2 * self.lam, 0.0)
        hidden, width = self.network.hidden, self.network.inputs.shape[1]
        self._units = np.arange(self.size - hidden * width, self.size).reshape(hidden, width)
        self._cross_rows = np.zeros(self.size, dtype=np.intp)
        self._cross_rows[self._units] = np.arange(hidden)[:, None]

    def error(self, boxes: Operand) -> Intervals:
        rows, shape = self._rows(boxes)
        errors = empty(len(rows))
        self._kernel.evaluate(*self.leading, self.lam, rows, errors, None)
        return errors.reshape(shape)

    def gradient(self, boxes: Operand) -> Intervals:
        return self.error_and_gradient(boxes)[1]

    def error_and_gradient(self, boxes: Operand) -> tuple[Intervals, Intervals]:
        rows, shape = self._rows(boxes)
        errors, gradients = empty(len(rows)), empty(*shape, self.size)
        self._kernel.evaluate(*self.leading, self.lam, rows, errors, gradients)
        return errors.reshape(shape), gradients

    def hessian_product(self, boxes: Operand, directions: Operand) -> Intervals:
        """∇²E·d. The two arguments broadcast."""
        boxes, directions = Intervals.of(boxes), Intervals.of(directions)
        ends = np.broadcast_arrays(boxes.lower, boxes.upper, directions.lower, directions.upper)
        (rows, shape), (along, _) = self._rows(Intervals(*ends[:2])), self._rows(Intervals(*ends[2:]))
        products = empty(*shape, self.size)
        self._kernel.hessian_products(*self.leading, self.lam, rows, along, products)
        return products

    def hessian(self, boxes: Operand) -> Intervals:
        """∇²E entry by entry, at the cost of one `hessian_product` a weight."""
        rows = self.hessian_product(Intervals.of(boxes)[..., None, :], np.eye(self.size))
        return Intervals(np.maximum(rows.lower, rows.lower.mT), np.minimum(rows.upper, rows.upper.mT))

    def hessian_in_basis(self, boxes: Operand, basis: Floats) -> Intervals:
        """Pᵀ∇²E P. The factors are rotated before they are multiplied, which keeps soft directions tight."""
        rows, shape = self._rows(boxes)
        inputs, n = self.network.inputs, self.size
        factors, cross = empty(*shape, len(inputs), 1 + n + len(self._units)), empty(*shape, n)
        self._kernel.hessian_factors(*self.leading, rows, factors, cross)
        rest = Intervals(self._cross_matrix(cross.lower), self._cross_matrix(cross.upper))
        rest = rest + rest.transposed() + np.diag(self._penalty_curvature)
        for i, unit in enumerate(self._units):
            place = (..., unit[:, None], unit)
            block = rest[place] + (factors[..., None, :, 1 + n + i] * inputs.T) @ inputs
            rest.lower[place], rest.upper[place] = block.lower, block.upper
        directions = factors[..., 1 : 1 + n] @ basis
        return (directions * factors[..., :1]).transposed() @ directions + basis.T @ (rest @ basis)

    @np.errstate(all="ignore")
    def hessian_ball(self, boxes: Operand, reach: float = 0.0) -> tuple[Floats, Floats]:
        """A matrix M and a spread with ‖∇²E − M‖₂ ≤ spread. Far faster than `hessian` with many weights.

        It holds within the distance `reach` of each box. Where there is no bound, the spread is infinite
        and M is 0.
        """
        rows, shape = self._rows(boxes)
        count, n = len(rows), self.size
        matrices, sums, cross = np.empty((count, n, n)), np.empty((count, 5)), empty(count, n)
        strays = (self._input_norms * reach).upper
        self._kernel.hessian_sums(*self.leading, rows, reach, strays, matrices, sums, cross)
        columns, middle = np.arange(n), cross.midpoint()
        matrices[:, self._cross_rows, columns] += middle
        matrices[:, columns, self._cross_rows] += middle
        matrices[:, columns, columns] += self._penalty_curvature

        curvature_spread, size, direction_spread, bend_spread, bend_size = sums.T + TINY
        rounding = (len(self.network.inputs) * (2 + len(self._units)) + 4 * n + 32) * ULP
        cross_spread = 2 * np.linalg.norm(cross.radius() + TINY, axis=-1)
        total = size + bend_size + 2 * np.abs(middle).sum(axis=-1) + 2 * self.lam
        spread = curvature_spread + 2 * np.sqrt(size) * np.sqrt(direction_spread) + direction_spread
        spread = (spread + bend_spread + cross_spread + rounding * total) * (1 + rounding)
        unbounded = ~(spread < 1e150)
        matrices[unbounded], spread[unbounded] = 0.0, np.inf
        return matrices.reshape(*shape, n, n), spread.reshape(shape)

    def epoch(self, boxes: Operand, step_sizes: Operand) -> tuple[Intervals, Intervals]:
        """The move of one exact online epoch, and Σ_j ‖sample j's gradient‖² at its start."""
        rows, shape = self._rows(boxes)
        moves, squares = empty(*shape, self.size), empty(len(rows))
        etas = Intervals.of(step_sizes)
        etas = Intervals(*(np.broadcast_to(end, shape).flatten() for end in (etas.lower, etas.upper)))
        self._kernel.epoch_moves(*self.leading, self.lam, rows, etas, moves, squares)
        return moves, squares.reshape(shape)

    @cached_property
    def _input_norms(self) -> Intervals:
        return Intervals.of(self.network.inputs).norm()

    def _cross_matrix(self, cross: Floats) -> Floats:
        matrix = np.zeros((*cross.shape, self.size))
        matrix[..., self._cross_rows, np.arange(self.size)] = cross
        return matrix

    def _rows(self, boxes: Operand) -> tuple[Intervals, tuple[int, ...]]:
        boxes = Intervals.of(boxes)
        if boxes.shape[-1:] != (self.size,):
            raise ValueError(f"boxes of shape {boxes.shape} do not have {self.size} weights")
        return _contiguous(boxes.reshape((-1, self.size))), boxes.shape[:-1]


def empty(*shape: int) -> Intervals:
    """Room for a kernel's results."""
    return Intervals(np.empty(shape), np.empty(shape))


def _contiguous(boxes: Intervals) -> Intervals:
    return Intervals(np.ascontiguousarray(boxes.lower, float), np.ascontiguousarray(boxes.upper, float))
