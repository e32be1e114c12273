"""Interval arrays and matrix bounds, against exact rational arithmetic."""

import operator
from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest

from pgdverify.proofs.intervals import Intervals, round_down, round_up
from pgdverify.proofs.matrices import eigenvalue_range, norm_above, positive_definite

exact = np.vectorize(Fraction, otypes=[object])


def random_boxes(rng, shape, decades):
    centres = rng.normal(size=shape) * 10 ** rng.uniform(-decades, decades, shape)
    radii = np.abs(centres) * rng.choice([0, 0, 1e-15, 0.1, 3], shape)
    boxes = Intervals(centres - radii, centres + radii)
    return boxes, exact(np.where(rng.integers(2, size=shape), boxes.lower, boxes.upper))


def holds(intervals, values):
    return np.all(intervals.lower.astype(object) <= values) and np.all(
        values <= intervals.upper.astype(object)
    )


@pytest.mark.parametrize("decades", [0, 20, 300])
@pytest.mark.parametrize(
    "operation", [operator.add, operator.sub, operator.mul, operator.truediv, operator.matmul]
)
def test_operators_enclose_the_exact_result(operation, decades):
    rng = np.random.default_rng(decades)
    for size in (1, 2, 3, 7) * 5:
        (left, x), (right, y) = (random_boxes(rng, (size, size), decades) for _ in range(2))
        assert holds(operation(left, right), operation(x, y))
        assert holds(operation(x.astype(float), Intervals.of(y.astype(float))), operation(x, y))


@pytest.mark.parametrize("decades", [0, 20, 300])
def test_sums_squares_and_norms(decades):
    boxes, x = random_boxes(np.random.default_rng(0), (40, 9), decades)
    assert holds(boxes.sum(), x.sum(axis=-1))
    assert holds(boxes.square(), x * x)
    assert holds(boxes.norm().square(), (x * x).sum(axis=-1))


def test_overflow_and_division_by_zero_give_no_bound():
    huge, around_zero = Intervals.of(1e308) * 10, Intervals.around(0.0, 1.0)
    assert (huge.lower, huge.upper) == (np.finfo(float).max, np.inf)
    for unbounded in (huge - huge, 1 / around_zero, Intervals.of(np.nan) + 1):
        assert (unbounded.lower, unbounded.upper) == (-np.inf, np.inf)


def test_short_bounds_are_rounded_outwards():
    assert (round_down(0.1234), round_up(0.1234), round_up(0.5), round_up(np.inf)) == (
        0.12,
        0.13,
        0.5,
        np.inf,
    )
    assert all(round_down(x) <= x <= round_up(x) for x in np.random.default_rng(0).normal(size=200).round(2))


def test_matrix_bounds_hold_and_are_tight():
    rng = np.random.default_rng(1)
    middles, noise = (a + a.mT for a in rng.normal(size=(2, 30, 6, 6)))
    boxes = Intervals.around(middles, 1e-6)
    values, bounds = np.linalg.eigvalsh(middles + 0.999e-6 * np.sign(noise)), eigenvalue_range(boxes)
    assert np.all((bounds.lower <= values[:, 0]) & (values[:, 0] < bounds.lower + 2e-5))
    assert np.all((bounds.upper >= values[:, -1]) & (values[:, -1] > bounds.upper - 2e-5))
    assert np.all(norm_above(boxes) >= np.abs(values).max(axis=1))


def test_positive_definite_is_true_only_when_certain():
    middle = np.diag([1e-8, 1e4])
    off_diagonal = 1 - np.eye(2)
    radii = np.array([0.0099, 0.0101, np.inf])[:, None, None]
    boxes = Intervals.around(middle, np.where(off_diagonal, radii, 0))
    assert positive_definite(boxes).tolist() == [True, False, False]
    for matrix in (np.zeros((2, 2)), -np.eye(2), np.ones((2, 2)), np.array([[1.0, 2], [2, 1]])):
        assert not positive_definite(Intervals.of(matrix))


def test_a_product_whose_partial_sums_overflow_is_enclosed():
    for row in set(permutations([1.5e308, 1.5e308, -1.5e308])):
        product = Intervals.of([row]) @ np.ones((3, 1))
        assert product.lower <= 1.5e308 <= product.upper
