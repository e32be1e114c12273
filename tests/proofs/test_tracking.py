"""The tracker's bounds hold where the true distance is large enough to test them."""

import numpy as np
import pytest
from flint import acb, arb, ctx
from support.proofs import arb_network, or_problem

import pgdverify as pv
from pgdverify.proofs.analytic import STRIPS, AnalyticBound
from pgdverify.proofs.budget import Budget
from pgdverify.proofs.enclosed import Enclosed
from pgdverify.proofs.intervals import Intervals
from pgdverify.proofs.strides import stride_over
from pgdverify.proofs.tracking import Ellipsoid, Tracker, joined
from pgdverify.verifier.balls import balls, norm_above

MODELS = [
    pv.RecurrentNeuron(pv.Logistic(2.0)),
    pv.RecurrentNeuron(pv.Tanh()),
    pv.FeedForward(2),
    pv.FeedForward(2, pv.Tanh(), pv.Identity()),
]


def problem_of(model, samples):
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-1, 1, (samples, 2))
    return pv.Problem(
        model, pv.Dataset(inputs, inputs.sum(axis=1) + rng.normal(size=samples) > 0), pv.L2(0.1)
    )


def bounds_along(problem, eta, path):
    """The bound at each entry, and the most steps that one call took."""
    tracker, bounds, longest = Tracker(Enclosed(problem), eta), [0.0], 0
    while len(bounds) < len(path):
        steps, distance = tracker.advance(path[len(bounds) - 1 :])
        bounds += [distance] * steps
        longest = max(longest, steps)
    return np.array(bounds), longest


@pytest.mark.parametrize("push", [1e-9, 1e-7])
def test_the_ellipsoid_holds_a_steadily_pushed_path(push):
    problem = or_problem()
    exact = pv.train(problem, pv.Batch(0.5), 400).weights
    path = [exact[0]]
    for _ in range(400):
        path.append(path[-1] - 0.5 * problem.gradient(path[-1]) + push)
    bounds, distances = bounds_along(problem, 0.5, np.array(path))[0], np.linalg.norm(path - exact, axis=1)
    assert np.all(distances <= bounds)
    assert bounds.max() < 10 * distances.max()


def test_the_ellipsoid_is_sharp_where_the_error_feeds_on_itself():
    """The worst case in one dimension is e′ = (1 + ηs)·e + d, which grows 20,000-fold here."""
    steps, spread, defect = 1000, 0.01, 1e-15
    constants = np.zeros((steps, 1, 1)), np.full(steps, spread), np.full(steps, defect)
    distances = Ellipsoid(1).advance(1.0, *constants, np.inf)
    worst = defect * ((1 + spread) ** np.arange(1, steps + 1) - 1) / spread
    assert np.all(worst <= distances)
    assert np.all(distances < 1.5 * worst)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_strides_hold_a_path_with_a_slightly_wrong_step_size(model):
    problem, eta = problem_of(model, 300), 0.001
    start = pv.train(problem, pv.Batch(eta), 3000).final
    exact, path = (pv.train(problem, pv.Batch(size), 6000, start).weights for size in (eta, eta * (1 + 1e-7)))
    (bounds, longest), distances = bounds_along(problem, eta, path), np.linalg.norm(path - exact, axis=1)
    assert longest > 1
    assert np.all(distances <= bounds)
    assert bounds.max() < 1e-6


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_interpolation_along_a_stride_is_within_its_bound(model):
    problem = problem_of(model, 10)
    path = pv.train(problem, pv.Batch(0.00005), 40, seed=1).weights
    stride, network = stride_over(path, AnalyticBound(problem), 0.0, np.inf), arb_network(problem)
    knots, probes = stride.grid.knots.tolist(), (np.round(16 * 40 * stride.grid.probe_shares) / 16).tolist()

    def through(nodes, values, t):
        weights = [np.prod([(arb(t) - b) / (a - b) for b in nodes if b != a]) for a in nodes]
        return np.array(weights) @ np.array(values)

    with ctx.workprec(300):
        points = [through(knots, balls(path[knots]), t) for t in probes]
        gradients, hessians = (
            [network.gradient(p) for p in points],
            [network.hessian(p).ravel() for p in points],
        )
        for entry in (1, 17, 39):
            point = through(knots, balls(path[knots]), entry)
            assert norm_above(point - balls(path[entry])) <= stride.gap
            assert (
                norm_above(network.gradient(point) - through(probes, gradients, entry))
                <= stride.gradient_error
            )
            assert (
                norm_above(network.hessian(point).ravel() - through(probes, hessians, entry))
                <= stride.hessian_error
            )


def test_the_strips_of_the_logistic():
    for width, steepest in STRIPS:
        assert width < arb.pi() / 2
        assert 1 / (4 * (arb(width) / 2).cos() ** 2) < steepest
        value = 1 / (1 + acb(0, -width).exp())
        assert 0.99 * steepest < abs(value * (1 - value)) < steepest


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_the_analytic_bound_holds_at_complex_weights(model):
    def g(activation, z):
        functions = {"tanh": np.tanh, "identity": lambda z: z, "logistic": lambda z: 1 / (1 + np.exp(-z))}
        values = functions[activation.name](activation.slope * z)
        assert activation.name == "identity" or np.all(np.abs(values) <= 1)
        return values

    problem, rng = problem_of(model, 10), np.random.default_rng(1)
    inputs = problem.network.inputs
    for _ in range(200):
        w = rng.uniform(-3, 3, problem.size) * ([0.15] + [1] * (problem.size - 1))
        domain, move = AnalyticBound(problem).around(Intervals.of(w)), rng.normal(size=problem.size)
        (length,) = domain.lengths(Intervals.of([move])).upper
        assert length <= 1.000001 * domain.steepest * np.linalg.norm(move)
        z, outputs = w + rng.choice([1j, 1j, 1, 0.6 + 0.8j]) * move / length, [0]
        if isinstance(model, pv.FeedForward):
            outputs[1:] = g(
                model.output_activation, g(model.activation, inputs @ z[3:].reshape(2, 3).T) @ z[:2] + z[2]
            )
        else:
            for row in inputs:
                outputs.append(g(model.activation, z[0] * outputs[-1] + row @ z[1:]))
        assert abs(np.sum((outputs[1:] - problem.data.targets) ** 2) / 2 + 0.1 * z @ z) <= domain.bound


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_the_length_of_a_move_is_at_least_its_definition(model):
    problem, rng = problem_of(model, 5), np.random.default_rng(2)
    domain = AnalyticBound(problem).around(Intervals.of(rng.uniform(-0.5, 0.5, problem.size)))
    moves = rng.normal(size=(12, problem.size)) * 10.0 ** rng.choice([-310, -150, -9, 0, 100], (12, 1))
    boxes = Intervals.around(moves * (1 - 1e-9), np.abs(moves) * 2e-9)
    with ctx.workprec(300):
        for move, *lengths in zip(
            balls(moves), domain.lengths(Intervals.of(moves)).upper, domain.lengths(boxes).upper, strict=True
        ):
            direct, units = np.split(move, [problem.size - 3 * len(domain.gains)])
            drives = abs(units.reshape(-1, 3) @ balls(problem.network.inputs).T)
            totals = abs(direct).sum() + balls(domain.gains) @ drives
            terms = [norm_above(move), *drives.ravel() * domain.inner, *totals * domain.outer]
            assert all(term <= float(min(lengths)) for term in terms)


def test_a_move_that_no_sample_sees_is_short():
    data = pv.Dataset([[100.0, 100.0], [-50.0, -50.0]], [0, 1])
    problem = pv.Problem(pv.FeedForward(1, bias=False), data, pv.L2(0.1))
    domain = AnalyticBound(problem).around(Intervals.of([5.0, 0.0, 0.0]))
    unseen, seen = domain.lengths(Intervals.of([[0, 1, -1], [0, 1, 1]])).upper
    assert unseen == pytest.approx(2**0.5)
    assert seen > 200


@pytest.mark.parametrize(
    ("model", "feedback"), [(pv.RecurrentNeuron(), 4.0), (pv.FeedForward(1, pv.Identity()), 0.0)]
)
def test_no_analytic_bound_is_claimed_where_none_is_known(model, feedback):
    problem = problem_of(model, 5)
    assert AnalyticBound(problem).around(Intervals.of(np.full(problem.size, feedback))) is None


def test_joined_blocks_are_the_same_path():
    run = pv.train(problem_of(pv.FeedForward(12), 3), pv.Batch(0.001), 10_000, seed=0)
    blocks = list(joined(run.blocks(), Budget(60), "joining"))
    assert 1 < len(blocks) < len(list(run.blocks()))
    assert sum(len(block) - 1 for _, block in blocks) == run.steps
    for first, block in blocks:
        np.testing.assert_array_equal(block, run.weights[first : first + len(block)])
