"""The oracle itself, against values that were worked out separately at 100 digits."""

import subprocess
import sys

import mpmath
import numpy as np
import pytest

import pgdverify as pv
from pgdverify.symbolic.precise import PreciseProblem

R1_START = [0.1, -0.2, 0.3, -0.4]
SINE_START = 0.5 * np.sin(np.arange(1, 13))


def r1():
    return PreciseProblem(pv.RecurrentNeuron(pv.Logistic(0.8)), pv.datasets.logical_or(), pv.L2(0.01))


def test_error_and_constant_of_the_recurrent_reference_case():
    problem, weights = r1(), R1_START
    assert float(problem.error(weights)) == pytest.approx(0.5591984103497208, rel=1e-15)
    assert float(problem.error(problem.batch_step(weights, 15))) == pytest.approx(
        0.8460850538641572, rel=1e-15
    )
    for _ in range(3):
        weights = problem.batch_step(weights, 0.5)
    assert float(problem.batch_constant(weights, 0.5)) == pytest.approx(0.1592396459042615, rel=1e-14)


def test_error_of_the_feed_forward_reference_case():
    parts = pv.Problem(model=pv.FeedForward(bias=False), data=pv.datasets.parity(3), penalty=pv.L2(0.001))
    assert float(PreciseProblem.of(parts).error(SINE_START)) == pytest.approx(1.0548272896942401, rel=1e-15)


def test_online_constant_and_first_rise_of_the_two_sample_reference_case():
    problem = PreciseProblem(pv.FeedForward(1, bias=False), pv.Dataset([[1], [1]], [1, 0]), pv.L2(0.1))
    weights, errors, constants = [1, 0], [], []
    for n in range(60):
        eta = problem.step_size(0.5, 0.01, n)
        errors.append(problem.error(weights))
        constants.append(problem.online_constant(weights, eta))
        weights = problem.online_epoch(weights, eta)
    assert float(max(constants)) == pytest.approx(0.2003254089780471, rel=1e-14)
    assert np.flatnonzero(np.diff(errors) > 0)[0] == 40


@pytest.mark.parametrize("biases", [True, False])
@pytest.mark.parametrize(
    "model", [pv.RecurrentNeuron(pv.Tanh()), pv.FeedForward(2, pv.Tanh(), pv.Logistic(3))]
)
def test_complex_step_agrees_with_real_differences_and_samples_add_up(model, biases):
    rng = np.random.default_rng(0)
    problem = PreciseProblem(model, pv.Dataset(rng.normal(size=(3, 2)), rng.random(3)), pv.L2(0.3, biases))
    weights = rng.normal(size=model.size(2)).tolist()
    samples = [problem.sample_gradient(weights, j) for j in range(3)]
    for k, slope in enumerate(problem.gradient(weights)):
        orders = [int(i == k) for i in range(len(weights))]
        assert abs(slope - problem.context.diff(lambda *w: problem.error(w), weights, orders)) < 1e-110
        assert abs(slope - sum(sample[k] for sample in samples)) < 1e-110


@pytest.mark.parametrize("activation", [pv.Logistic(), pv.Tanh()])
@pytest.mark.parametrize("weight", [-1e6, -400.0, 400.0, 1e6])
def test_gradient_keeps_its_digits_in_saturation(activation, weight):
    problem = PreciseProblem(pv.RecurrentNeuron(activation, False), pv.Dataset([[1]], [0.5]), pv.L2(0))
    mp = problem.context
    if activation.name == "tanh":
        expected = (mp.tanh(weight) - 0.5) * mp.sech(weight) ** 2
    else:
        expected = (mp.sigmoid(weight) - 0.5) * mp.sigmoid(weight) * mp.sigmoid(-weight)
    assert abs(problem.gradient([0, weight])[1] / expected - 1) < 1e-110


def test_constant_of_a_tiny_step_is_half_the_curvature_along_it():
    problem = r1()
    half_curvature = (problem.hessian(R1_START)[0][0] - 2 * problem.definition.lam) / 2
    end = [np.nextafter(R1_START[0], 1), *R1_START[1:]]
    assert abs(problem.constant_between(R1_START, end) - half_curvature) < 1e-16


def test_a_step_that_does_not_move_has_no_constant():
    problem = PreciseProblem(pv.FeedForward(1, pv.Tanh(), bias=False), pv.Dataset([[1]], [1]), pv.L2(0.1))
    assert mpmath.isnan(problem.batch_constant([0, 0], 0.5))
    assert mpmath.isnan(problem.online_constant([0, 0], 0.5))


def test_wrong_number_of_weights_is_refused():
    with pytest.raises(pv.InputError, match="weights has 3 entries; give 4"):
        r1().error([1, 2, 3])


def test_global_precision_is_left_alone_and_sympy_is_not_imported():
    r1().gradient(R1_START)
    assert mpmath.mp.dps == 15
    code = "import sys, pgdverify.symbolic.precise; sys.exit('sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
