"""The compiled intervals enclose 200-bit Arb values, and are not needlessly wide."""

import math
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from flint import arb, ctx
from support.proofs import ACTIVATIONS, arb_network, encloses, random_problem

import pgdverify as pv
from pgdverify import kernels
from pgdverify.proofs.enclosed import Enclosed, empty
from pgdverify.proofs.intervals import Intervals
from pgdverify.verifier.balls import balls

U = 2.0**-53


def activation_ranges(activation, arguments):
    """g, g′ and g″ over each interval, along a new last axis."""
    arguments = Intervals.of(arguments)
    ranges = empty(*arguments.shape, 3)
    rows = Intervals(arguments.lower.flatten(), arguments.upper.flatten())
    kernels.intervals.activations(activation.kind, activation.slope, rows, ranges)
    return ranges


@pytest.fixture(autouse=True)
def _precision():
    with ctx.workprec(200):
        yield


def exact_activation(activation, x):
    """g, g′ and g″ in forms that keep their relative accuracy in saturation."""
    if activation.name == "identity":
        return arb(x), arb(1), arb(0)
    slope = arb(activation.slope if activation.name == "logistic" else 2)
    with ctx.workprec(3000):
        t = (-slope * x).exp()
        value, first = 1 / (1 + t), slope * t / (1 + t) ** 2
        second = -slope * first * (slope * x / 2).tanh()
        return (
            (value, first, second)
            if activation.name == "logistic"
            else (arb(x).tanh(), 2 * first, 2 * second)
        )


def arguments(rng):
    edges = [0.0, 5e-324, 1e-300, math.log(2) / 2, 1.3169578969248166, 36.7, 346.0, 400.0, 401.0, 746.0]
    reductions = (rng.integers(0, 500, 100) + 0.5) * math.log(2)
    sizes = np.concatenate([edges, 10 ** rng.uniform(-20, 2.8, 300), rng.uniform(0, 8, 300), reductions])
    return np.concatenate([sizes, -sizes])


@pytest.mark.parametrize("activation", ACTIVATIONS, ids=repr)
def test_activations_at_points(activation):
    points = arguments(np.random.default_rng(0))
    ranges = activation_ranges(activation, points)
    assert encloses(ranges, [exact_activation(activation, x) for x in points.tolist()])
    assert np.all(ranges.upper - ranges.lower < 200 * U)


def test_the_logistic_keeps_its_relative_accuracy_in_the_tails():
    ranges = activation_ranges(pv.Logistic(), -np.geomspace(1, 300, 50))
    assert np.all(ranges.upper / ranges.lower - 1 < 200 * U)


@pytest.mark.parametrize("activation", ACTIVATIONS, ids=repr)
def test_activations_over_intervals(activation):
    rng = np.random.default_rng(1)
    ends = np.sort(rng.uniform(-4, 4, (60, 2)), axis=1)
    ranges = activation_ranges(activation, Intervals(ends[:, 0], ends[:, 1]))
    turns = np.array([-1.3169578969248166, 0, 1.3169578969248166]) / (
        2 if activation.name == "tanh" else activation.slope
    )
    for i, (lower, upper) in enumerate(ends):
        points = [*np.linspace(lower, upper, 5).tolist(), *np.clip(turns, lower, upper).tolist()]
        values = [exact_activation(activation, x) for x in points]
        assert all(encloses(ranges[i], value) for value in values)
        np.testing.assert_allclose(ranges.lower[i], np.array(values, dtype=float).min(axis=0), atol=1e-9)
        np.testing.assert_allclose(ranges.upper[i], np.array(values, dtype=float).max(axis=0), atol=1e-9)


def test_unbounded_and_unknown_arguments_give_the_whole_range():
    ranges = activation_ranges(
        pv.Logistic(), Intervals(np.array([-np.inf, np.nan]), np.array([np.inf, np.nan]))
    )
    assert np.all(ranges.lower <= [0, 0, -1 / (6 * math.sqrt(3))])
    assert np.all(ranges.upper >= [1, 0.25, 1 / (6 * math.sqrt(3))])


def test_the_constants_in_the_exponential_are_as_its_proof_assumes():
    header = (Path(__file__).parents[2] / "ext/numbers/interval.h").read_text(encoding="utf-8")
    high, low = (
        float.fromhex(re.search(rf"LOG2_{part} = (0x[^,;]+)", header)[1]) for part in ("HIGH", "LOW")
    )
    assert (Fraction(high) * 2**32).denominator == 1
    assert abs(arb(high) + low - arb(2).log()) < 2.0**-85
    assert arb(float(re.search(r"EXTREME = ([\d.]+)", header)[1])) > 1 / (6 * arb(3).sqrt())
    assert 1.31695 < (2 + arb(3).sqrt()).log() < 1.31696
    r = arb(0.35)
    horner, remainder, reduction = 2 * (1 + r) * r.exp(), r**14 / math.factorial(14) * r.exp() / U, arb(0.36)
    assert (horner * 1.001 + remainder) * r.exp() + reduction < 6


@pytest.mark.parametrize("recurrent", [True, False])
@pytest.mark.parametrize("scale", [1e-200, 1e-8, 1.0, 40.0, 1e4, 1e100, 1e300])
def test_every_kernel_encloses_arb_on_random_boxes(recurrent, scale):
    rng = np.random.default_rng([recurrent, 400 + int(math.log10(scale))])
    for _ in range(6):
        problem = random_problem(rng, recurrent)
        enclosed, network, n = Enclosed(problem), arb_network(problem), problem.size
        centres = rng.uniform(-scale, scale, (11, n))
        radii = scale * rng.choice([0, 1e-12, 1e-3, 0.5], (11, 1)) * rng.uniform(0, 1, (11, n))
        boxes = Intervals(centres - radii, centres + radii)
        basis = np.linalg.qr(rng.normal(size=(n, n)))[0]
        errors, gradients = enclosed.error_and_gradient(boxes)
        hessians, rotated = enclosed.hessian(boxes), enclosed.hessian_in_basis(boxes, basis)
        middles, spreads = enclosed.hessian_ball(boxes)
        for i in rng.choice(11, 3, replace=False):
            w = balls(np.where(rng.integers(2, size=n), boxes.lower[i], boxes.upper[i]))
            # The oracle's own cancellation grows with the weights.
            with ctx.workprec(200 if 1e-10 < scale < 10 else 20_000 if scale > 1e10 else 2000):
                hessian = network.hessian(w)
                assert encloses(errors[i], network.error(w))
                assert encloses(gradients[i], network.gradient(w))
                assert encloses(hessians[i], hessian)
                assert encloses(rotated[i], network.hessian(w, basis=balls(basis)))
            if np.isfinite(spreads[i]):
                assert np.linalg.norm((hessian - balls(middles[i])).astype(float), 2) <= spreads[i]


@pytest.mark.parametrize("recurrent", [True, False])
def test_enclosures_at_a_point_are_narrow_and_agree_with_training(recurrent):
    rng = np.random.default_rng(2)
    for samples in (1, 7, 8, 9, 200):
        problem = random_problem(rng, recurrent, samples)
        enclosed, w = Enclosed(problem), rng.uniform(-0.5, 0.5, problem.size)
        middle, spread = enclosed.hessian_ball(w)
        for intervals, computed in [
            (enclosed.error(w), problem.error(w)),
            (enclosed.gradient(w), problem.gradient(w)),
            (enclosed.hessian(w), problem.hessian(w)),
            (enclosed.hessian_in_basis(w, np.eye(problem.size)), problem.hessian(w)),
            (Intervals.around(middle, spread), problem.hessian(w)),
        ]:
            assert np.all((intervals - computed).magnitude() < 1e-11 * samples)


@pytest.mark.parametrize("recurrent", [True, False])
def test_the_hessian_over_a_euclidean_ball(recurrent):
    rng = np.random.default_rng(4)
    for reach in (1e-6, 1e-3, 0.3) * 8:
        problem = random_problem(rng, recurrent, samples=2)
        enclosed, centre = Enclosed(problem), rng.uniform(-1, 1, problem.size)
        middle, spread = enclosed.hessian_ball(centre, reach)
        assert spread <= 1.001 * enclosed.hessian_ball(Intervals.around(centre, reach))[1]
        for move in rng.normal(size=(20, problem.size)):
            hessian = problem.hessian(centre + reach * move / np.linalg.norm(move))
            assert np.linalg.norm(hessian - middle, 2) <= spread


def test_one_epoch():
    rng = np.random.default_rng(3)
    for _ in range(10):
        problem = random_problem(rng, recurrent=False)
        enclosed, network = Enclosed(problem), arb_network(problem)
        start = rng.uniform(-2, 2, problem.size)
        w, squares = balls(start), arb(0)
        for j in range(len(problem.data)):
            gradient = network.gradient(balls(start), slice(j, j + 1))
            squares += gradient @ gradient
            w = w - network.gradient(w, slice(j, j + 1)) * arb(0.01)
        move, total = enclosed.epoch(start, 0.01)
        assert encloses(move, w - balls(start))
        assert encloses(total, squares)
        assert move.radius().max() < 1e-12
