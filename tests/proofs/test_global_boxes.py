"""No test of a box, compiled or in Arb, settles one that holds a counterexample."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from flint import ctx
from scipy.optimize import minimize, root
from support.proofs import arb_network, random_problem

import pgdverify as pv
from pgdverify import kernels
from pgdverify.proofs.enclosed import Enclosed, empty
from pgdverify.proofs.intervals import Intervals
from pgdverify.verifier.balls import balls
from pgdverify.verifier.descent import DescentFromBox
from pgdverify.verifier.level_set import half_widths
from pgdverify.verifier.pieces import Piece
from pgdverify.verifier.stationary import holds_no_point
from pgdverify.verifier.subdivision import Cell

SEEDS = range(24)


@pytest.fixture(autouse=True)
def _bits():
    with ctx.workprec(128):
        yield


def neuron(seed):
    rng = np.random.default_rng(seed)
    return rng, random_problem(rng, True, samples=int(rng.integers(1, 7)), lam=rng.choice([0.003, 0.03]))


def boxes_around(rng, w, count, widest=30.0):
    """Of every size and shape, with `w` anywhere in them, and often near a corner."""
    sides = np.exp(rng.uniform(np.log(1e-7), np.log(widest), (count, 1)) - rng.uniform(0, 2, (count, len(w))))
    place = rng.beta(0.2, 0.2, sides.shape).clip(0.001, 0.999)
    return Intervals(w - sides * place, w + sides * (1 - place))


def settled(name, problem, boxes, *arguments):
    """How many of the boxes the compiled test settles."""
    halves = empty(2 * len(boxes), problem.size)
    count, _ = getattr(kernels.boxes, name)(
        *Enclosed(problem).leading, problem.lam, *arguments, boxes, halves
    )
    return len(boxes) - count // 2


def cells(problem, boxes):
    network = arb_network(problem)
    return [Cell(network, lower, upper) for lower, upper in zip(boxes.lower, boxes.upper, strict=True)]


def everywhere(problem, width=1e6):
    return Intervals(np.full(problem.size, -width), np.full(problem.size, width))


def descent(eta, level, region, steps=0):
    rows = np.array([region.lower, region.upper])
    return DescentFromBox(eta, rows, rows, level, steps, None, ())


def stationary_points(rng, problem):
    """Minimisers and saddles."""
    guesses = rng.normal(size=(4, problem.size))
    guesses[0] = minimize(problem.error, guesses[0], jac=problem.gradient).x
    results = (root(problem.gradient, w, jac=problem.hessian, tol=1e-14) for w in guesses)
    return [
        r.x
        for r in results
        if np.linalg.norm(np.linalg.pinv(problem.hessian(r.x), 1e-30) @ r.fun) < 1e-12
        and np.abs(r.x).max() < 15
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_stationary_point_is_never_excluded(seed):
    rng, problem = neuron(seed)
    points = stationary_points(rng, problem)
    assert points
    for w in points:
        level, boxes = problem.error(w) * (1 + 1e-9), boxes_around(rng, w, 2000)
        assert settled("exclude_stationary", problem, boxes, level, empty(0, problem.size)) == 0
        assert not any(holds_no_point(cell, level) for cell in cells(problem, boxes[:8]))
        assert np.all(np.abs(w) < half_widths(arb_network(problem), level))
    beside = boxes_around(rng, points[0] + 1e-3, 8, widest=1e-6)
    assert settled("exclude_stationary", problem, beside, 1e9, empty(0, problem.size)) == 8
    assert all(holds_no_point(cell, 1e9) for cell in cells(problem, beside))


@pytest.mark.parametrize("seed", SEEDS)
def test_stability_is_confirmed_only_below_the_limit_and_within_the_region(seed):
    rng, problem = neuron(seed)
    w, space = rng.normal(size=problem.size), everywhere(problem)
    while (greatest := np.linalg.eigvalsh(problem.hessian(w))[-1]) < 1e-3:
        w = rng.normal(size=problem.size)
    level, above, below = problem.error(w) * (1 + 1e-9), 2.000001 / greatest, 1.99 / greatest
    short = Intervals(space.lower, np.append((w - below * problem.gradient(w))[0] - 1e-9, space.upper[1:]))
    boxes, narrow = boxes_around(rng, w, 2000), boxes_around(rng, w, 4, widest=1e-6)
    for eta, region, tried, expected in (
        (above, space, boxes, 0),
        (below, short, boxes, 0),
        (below, space, narrow, 4),
    ):
        assert settled("confirm_stable", problem, tried, level, eta, region) == expected
        assert sum(map(descent(eta, level, region).is_stable, cells(problem, tried[:8]))) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_starts_arrive_only_if_every_corner_descends_to_the_level_in_time(seed):
    rng, problem = neuron(seed)
    space, arrivals = everywhere(problem), 0
    for trial in range(60):
        w, steps = rng.normal(size=problem.size) / 2, int(rng.integers(12))
        eta = rng.uniform(0.05, 3) / np.abs(np.linalg.eigvalsh(problem.hessian(w))).max()
        box = boxes_around(rng, w, 1, widest=1.0)
        corners = list(product(*zip(box.lower[0], box.upper[0], strict=True)))
        errors = pv.train_many(problem, pv.Batch(eta), steps, corners).error
        before = np.column_stack([errors[:, 0], errors[:, :-1]])
        falling = np.logical_and.accumulate(errors <= before + 1e-13, axis=1)
        # The least level that every corner reaches before E rises.
        reached = np.where(falling, errors, np.inf).min(axis=1).max()
        statement = descent(eta, reached * (1 - 1e-10), space, steps)
        assert not settled("follow_starts", problem, box, statement.level, eta, space, steps, 1e6)
        arrived = settled("follow_starts", problem, box, reached * 1.01, eta, space, steps, 1e6)
        arrivals += arrived
        if trial < 4:
            (cell,) = cells(problem, box)
            assert not statement.arrives(cell, np.inf)
            if arrived and (box.upper - box.lower).max() < 1e-5:
                assert replace(statement, level=reached * 1.01).arrives(cell, np.inf)
    assert arrivals > 10


@pytest.mark.parametrize(
    ("start", "radius", "eta", "falls"), [(0.5, 0.2, 75.0, False), (2.0, 0.3, 25.0, True)]
)
def test_a_short_step_descends_only_if_nothing_steep_lies_between_its_ends(start, radius, eta, falls):
    # E is a gentle bowl on either side of a cliff at w₁ = 0, and the Hessian is tame on both balls.
    problem = pv.Problem(pv.RecurrentNeuron(pv.Logistic(1000), False), pv.Dataset([[1]], [1]), pv.L2(0.01))
    run = pv.train(problem, pv.Batch(eta), 1, start=[0, start])
    assert (run.error[1] < run.error[0]) == falls
    assert np.linalg.norm(run.final - run.start) < 4 * radius
    box, region = Intervals.around(run.start[None], [0, radius]), Intervals.around(run.final, 1.5 * radius)
    assert settled("follow_starts", problem, box, 1e9, eta, region, 1, 1.0) == falls
    assert descent(eta, 1e9, region, 1).arrives(cells(problem, box)[0], np.inf) == falls


def test_starts_do_not_arrive_outside_the_region():
    _, problem = neuron(0)
    box, tiny = Intervals.around(np.ones((1, problem.size)), 1e-9), everywhere(problem, 0.5)
    for region, expected in (tiny, False), (everywhere(problem), True):
        assert settled("follow_starts", problem, box, 1e9, 1e-3, region, 3, 1.0) == expected
        assert descent(1e-3, 1e9, region, 3).arrives(cells(problem, box)[0], np.inf) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_a_piece_encloses_the_verifiers_values_at_its_points(seed):
    rng, problem = neuron(seed)
    network, w = arb_network(problem), rng.normal(size=problem.size)
    point = balls(w)
    for cell in cells(problem, boxes_around(rng, w, 3)):
        piece = Piece(network, cell.centre + cell.offset)
        curvatures, directions, rest = piece.factors
        hessian = (directions.T * curvatures) @ directions + rest
        wide = np.hstack([piece.error, piece.gradient, hessian.ravel()])
        exact = np.hstack([network.error(point), network.gradient(point), network.hessian(point).ravel()])
        assert all(a.overlaps(b) for a, b in zip(wide, exact, strict=True))


def test_boxes_that_overflow_are_halved_and_never_settled():
    problem = pv.Problem(
        pv.RecurrentNeuron(pv.Identity()), pv.Dataset(np.ones((40, 1)), np.zeros(40)), pv.L2(0.1)
    )
    box = everywhere(problem, 1e100).reshape((1, -1))
    assert not settled("exclude_stationary", problem, box, 1.0, empty(0, problem.size))
    assert not settled("confirm_stable", problem, box, 1.0, 0.1, everywhere(problem, 1e300))
    assert not settled("follow_starts", problem, box, 1.0, 0.1, everywhere(problem, 1e300), 5, 1e300)
