"""The compiled histories and constants against mpmath, on shapes other than the papers'."""

import numpy as np
import pytest
from support.cases import f1, r1
from support.problems import random_problem

import pgdverify as pv
from pgdverify.symbolic.precise import PreciseProblem

KINDS = ["recurrent", "feedforward-batch", "online"]


def setting(kind, seed, eta, samples=None):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    problem = random_problem(rng, recurrent=kind == "recurrent", linear=eta < 1, samples=samples)
    method = pv.Online(eta, 0.3) if kind == "online" else pv.Batch(eta)
    return problem, method, rng.uniform(-1, 1, problem.size)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("seed", "samples"), [(0, None), (1, None), (2, None), (3, None), (4, 70)])
def test_histories_follow_the_exact_iteration(kind, seed, samples):
    problem, method, weights = setting(kind, seed, 0.2 if samples is None else 0.02, samples)
    run = pv.train(problem, method, 8 if samples is None else 2, start=weights)
    exact = PreciseProblem.of(problem)
    for n in range(run.steps + 1):
        expected = [exact.error(weights), exact.norm(exact.gradient(weights)), exact.norm(weights)]
        computed = [run.error[n], run.gradient_norm[n], run.weight_norm[n]]
        assert computed == pytest.approx([float(value) for value in expected], rel=1e-11, abs=0)
        if kind == "online":
            weights = exact.online_epoch(weights, exact.step_size(method.eta, method.beta, n))
        else:
            weights = exact.batch_step(weights, method.eta)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("eta", [1e-13, 1e-6, 0.3, 4.0, 60.0])
@pytest.mark.parametrize("seed", range(3))
def test_constants_are_accurate_on_tiny_and_long_steps(kind, eta, seed):
    problem, method, start = setting(kind, seed, eta)
    run = pv.train(problem, method, 4, start=start)
    exact = PreciseProblem.of(problem)
    constant_of = exact.online_constant if kind == "online" else exact.batch_constant
    expected = [
        float(constant_of(w, eta_n))
        for w, eta_n in zip(run.weights, method.step_sizes(range(4)), strict=False)
    ]
    (constant,) = pv.check(run).constants.values()
    assert constant.per_step == pytest.approx(expected, abs=1e-8 * np.abs(expected).max(), rel=0)


@pytest.mark.parametrize("sign", [1, -1])
def test_constants_are_accurate_in_saturation(sign):
    problem = pv.Problem(pv.RecurrentNeuron(bias=False), pv.Dataset([[1], [1.1]], [0.2, 0.4]), pv.L2(0.01))
    run = pv.train(problem, pv.Batch(1), 3, start=[0.5, sign * 80])
    expected = [float(PreciseProblem.of(problem).batch_constant(w, 1)) for w in run.weights[:-1]]
    assert pv.check(run).constants["C"].per_step == pytest.approx(expected, rel=1e-8, abs=0)


def test_late_in_a_run_c_tends_to_half_the_least_curvature_of_the_data_error():
    run = r1()
    least = np.linalg.eigvalsh(run.problem.hessian(run.final))[0] - 2 * 0.01
    assert pv.check(run).constants["C"].per_step[1800] == pytest.approx(least / 2, rel=1e-5)


def test_gamma_has_the_predicted_limit_as_eta_vanishes():
    run = f1(eta=1e-9, steps=1)
    whole, start = run.problem, run.start
    parts = [
        pv.Problem(whole.model, pv.Dataset([x], [y]), pv.L2(whole.lam / 8))
        for x, y in zip(whole.data.inputs, whole.data.targets, strict=True)
    ]
    gradients = np.array([part.gradient(start) for part in parts])
    total = gradients.sum(axis=0)
    lagged = sum(part.hessian(start) @ gradients[:j].sum(axis=0) for j, part in enumerate(parts))
    limit = (total @ whole.hessian(start) @ total / 2 + total @ lagged) / (gradients**2).sum()
    assert pv.check(run).constants["gamma"].observed == pytest.approx(limit, rel=1e-7)


def test_a_step_that_does_not_move_has_no_value():
    constant = pv.check(r1(eta=1e-30, steps=5)).constants["C"]
    assert np.isnan(constant.per_step).all()
    assert constant.step is None


def test_moves_whose_squares_underflow_keep_their_constant():
    problem = pv.Problem(pv.RecurrentNeuron(pv.Tanh(), bias=False), pv.Dataset([[1]], [0]), pv.L2(0.1))
    run = pv.train(problem, pv.Batch(0.5), 600, start=[0, 0.1])
    assert abs(run.final[1]) < 1e-200
    assert pv.check(run).constants["C"].per_step[100:] == pytest.approx(0.5, rel=1e-12)


@pytest.mark.parametrize("kind", KINDS[:2])
@pytest.mark.parametrize("seed", range(6))
def test_the_rounding_bounds_cover_the_true_errors_and_are_tight(kind, seed):
    problem, _, weights = setting(kind, seed, 0.1, samples=20)
    exact = PreciseProblem.of(problem)
    error_bound, gradient_bound = problem.rounding_errors(weights[None])[:, 0]
    gradient_error = exact.norm(
        [a - b for a, b in zip(exact.gradient(weights), problem.gradient(weights), strict=True)]
    )
    assert abs(exact.error(weights) - problem.error(weights)) <= error_bound < 1e-13 * problem.error(weights)
    assert gradient_error <= gradient_bound < 1e-11
