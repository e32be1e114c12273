"""The bounds behind a leg. Search and verifier share some, so each is tested against its meaning."""

import math

import numpy as np
import pytest
from flint import arb, ctx
from support.proofs import arb_network, encloses, random_problem

import pgdverify as pv
from pgdverify.proofs.enclosed import Enclosed
from pgdverify.proofs.epochs import directions, from_balls, jacobians
from pgdverify.proofs.intervals import Intervals
from pgdverify.symbolic.precise import PreciseProblem
from pgdverify.verifier.balls import balls, norm_above, product
from pgdverify.verifier.epoch import direction, jacobian, variation
from pgdverify.verifier.leg import LEBESGUE, NODES, chebyshev_transform, curve, nodes
from pgdverify.verifier.online import span_of


@pytest.fixture(autouse=True)
def precision():
    with ctx.workprec(200):
        yield


def case(seed, samples=3):
    rng = np.random.default_rng(seed)
    problem = random_problem(rng, recurrent=False, samples=samples)
    return rng, problem, rng.uniform(-0.7, 0.7, problem.size)


def complex_direction(problem, w, eta):
    """D from its definition, for complex weights and step sizes."""

    def activate(g, z):
        if g.name == "logistic":
            value = 1 / (1 + np.exp(-g.slope * z))
            return value, g.slope * value * (1 - value)
        return (np.tanh(z), np.cosh(z) ** -2) if g.name == "tanh" else (z, np.ones_like(z))

    model, data, total = problem.model, problem.data, 0 * w
    one, outer = np.ones(int(model.bias)), model.hidden + model.bias
    for inputs, target in zip(data.inputs, data.targets, strict=True):
        here, x = w - eta * total, np.append(inputs, one)
        h, h1 = activate(model.activation, here[outer:].reshape(model.hidden, -1) @ x)
        output, slope = activate(model.output_activation, np.append(h, one) @ here[:outer])
        sensitivity = np.concatenate([h, one, np.outer(h1 * here[: model.hidden], x).ravel()])
        total = total + (output - target) * slope * sensitivity
        total = total + 2 * problem.lam / len(data) * problem.penalised * here
    return total


@pytest.mark.parametrize("seed", range(8))
def test_the_direction_and_its_jacobian_are_those_of_the_epoch(seed):
    rng, problem, w = case(seed)
    network, precise, along = arb_network(problem), PreciseProblem.of(problem), rng.normal(size=problem.size)
    moved = np.array([float(x) for x in precise.online_epoch(w, 0.25)])
    assert direction(network, balls(w), arb(0.25), math.inf).astype(float) == pytest.approx(
        (w - moved) / 0.25, abs=1e-14
    )
    # A complex step differentiates without cancellation.
    slope = complex_direction(problem, w + 1e-100j * along, 0.25).imag * 1e100
    assert jacobian(network, balls(w), arb(0.25), math.inf).astype(float) @ along == pytest.approx(
        slope, abs=1e-12
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_kernels_enclose_arb(seed):
    rng, problem, w = case(seed)
    network, radius = arb_network(problem), rng.choice([0, 1e-9, 1e-3])
    w, eta = w * rng.choice([1, 40]), [arb(0.5), arb(1) / 300, arb(2) ** -5000][seed % 3]
    arguments = Enclosed(problem), Intervals.around(w[None], radius), from_balls([eta])
    point = balls(w) + balls(radius * rng.choice([-1, 1], len(w)))
    assert encloses(directions(*arguments), direction(network, point, eta, math.inf))
    assert encloses(jacobians(*arguments), jacobian(network, point, eta, math.inf))


@pytest.mark.parametrize("seed", range(12))
def test_the_variation_bounds_complex_values(seed):
    rng, problem, w = case(seed)
    radii = rng.uniform(0, 0.005, len(w)) * (seed % 2)
    bound = float(variation(arb_network(problem), balls(w), balls(radii), arb(0.01), arb(0.002)))
    turns = np.exp(2j * np.pi * rng.uniform(size=(40, len(w) + 1)))
    values = [complex_direction(problem, w + radii * t[1:], 0.01 + 0.002 * t[0]) for t in (*turns, *-turns)]
    widest = np.linalg.norm(np.subtract(values[:40], values[40:]), axis=1).max() / 2
    assert widest <= bound < 100 * widest


@pytest.mark.parametrize(("activation", "pole"), [(pv.Logistic(), math.pi), (pv.Tanh(), math.pi / 2)])
def test_a_pole_leaves_no_bound(activation, pole):
    model = pv.FeedForward(1, activation, pv.Identity(), bias=False)
    network = arb_network(pv.Problem(model, pv.Dataset([[1]], [1]), pv.L2(0)))
    assert not variation(network, balls([0, 0]), balls([0, 1.001 * pole]), arb(0), arb(0)).is_finite()


@pytest.mark.parametrize("count", [NODES // 2, NODES])
def test_the_nodes_interpolate_within_the_lebesgue_constant(count):
    cardinals = chebyshev_transform(count).astype(float)
    at = np.polynomial.chebyshev.chebval
    assert at(np.array(nodes(count), dtype=float), cardinals) == pytest.approx(np.eye(count), abs=1e-13)
    assert np.abs(at(np.linspace(-1, 1, 1001), cardinals)).sum(axis=0).max() < LEBESGUE


@pytest.mark.parametrize("seed", range(4))
def test_the_remainders_bound_the_errors_of_interpolation(seed):
    rng, problem, w = case(seed, samples=2)
    network, span = arb_network(problem), span_of(0.3, 0.05, arb(3), arb(20))
    path = balls(np.vstack([w, rng.uniform(-1, 1, (3, len(w))) * [[3e-3], [3e-4], [3e-5]]]))

    def defect(u):
        eta = span.step_size(u)
        point, chord = curve(path, u, u + eta * span.pace(eta))
        return direction(network, point, eta, math.inf) + chord * span.pace(eta)

    def slopes(u):
        return jacobian(network, curve(path, u, u)[0], span.step_size(u), math.inf)[0]

    remainders = span.remainders(network, path)
    for function, count, remainder in zip((defect, slopes), (NODES, NODES // 2), remainders, strict=True):
        terms = product(chebyshev_transform(count), np.array([function(u) for u in nodes(count)]))
        assert 0 < norm_above(function(arb(1)) - terms.sum(axis=0)) < remainder < 1e-2


@pytest.mark.parametrize("contraction", [-0.1, -1e-9, 0.0, 1e-9, 0.05, 1.0])
@pytest.mark.parametrize(("beta", "count"), [(1.0, 1), (1.0, 500), (0.01, 1), (0.01, 30)])
@pytest.mark.parametrize("start", [0.0, 50.0])
def test_carry_bounds_the_recurrence(start, beta, count, contraction):
    distances = [arb(start)]
    for n in range(2, 2 + count):
        eta = 1 / (1 / arb(0.8) + arb(beta) * n)
        distances.append((1 - eta * contraction) * distances[-1] + eta)
    widest, last = span_of(0.8, beta, arb(2), arb(2 + count)).carry(arb(start), 1.0, contraction)
    assert all(distance <= widest for distance in distances)
    assert distances[-1] <= last < 20 * distances[-1]
