"""The enclosures of C and γ are upper bounds, and near the truth."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from support.proofs import arb_network, case_r1, random_problem

import pgdverify as pv
from pgdverify.proofs.budget import Budget
from pgdverify.proofs.enclosures import _precise_constant, constant_enclosure
from pgdverify.symbolic.precise import PreciseProblem


def test_case_r1():
    assert 1 <= constant_enclosure(case_r1()) / 0.1592396459042615 < 1.2


def test_case_f1():
    problem = pv.Problem(pv.FeedForward(3, bias=False), pv.datasets.parity(3), pv.L2(0.001))
    run = pv.train(problem, pv.Online(0.8, 1), 200, start=0.5 * np.sin(np.arange(1, 13)))
    assert 1 <= constant_enclosure(run) / 0.10063578041824546 < 1.2


@pytest.mark.parametrize("eta", [1.0, 1e-3, 1e-9])
@pytest.mark.parametrize("method", [pv.Batch, pv.Online])
def test_long_and_short_steps_against_high_precision(method, eta):
    rng = np.random.default_rng(0)
    for case in range(4):
        problem = random_problem(rng, recurrent=method is pv.Batch and case % 2, samples=3)
        run, precise = pv.train(problem, method(eta), 2, seed=case), PreciseProblem.of(problem)
        constant = precise.batch_constant if method is pv.Batch else precise.online_constant
        truth = float(max(constant(run.weights[n], run.method.step_sizes(n).item()) for n in range(2)))
        assert truth <= constant_enclosure(run) <= truth + 0.2 * abs(truth)


@pytest.mark.parametrize("method", [pv.Batch(0.01), pv.Online(1.0, 0.8)], ids=repr)
def test_scaled_real_data(method):
    inputs, targets = load_breast_cancer(return_X_y=True)
    data = pv.Dataset((inputs - inputs.min(axis=0)) / np.ptp(inputs, axis=0), targets)
    run = pv.train(pv.Problem(pv.FeedForward(3), data, pv.L2(0.001)), method, 100)
    (constant,) = pv.check(run).constants.values()
    assert 1 <= constant_enclosure(run) / constant.observed < 1.2


def test_no_bound_without_steps_time_or_finite_weights():
    assert constant_enclosure(case_r1(steps=0)) is None
    assert constant_enclosure(case_r1(), time_limit=1e-9) is None
    assert constant_enclosure(case_r1(eta=1000)) is None


def test_an_epoch_that_rounding_leads_astray_does_not_refute_the_bound():
    rng, strays = np.random.default_rng(0), 0
    for seed in range(6):
        data = pv.Dataset(rng.uniform(-3, 3, (150, 2)), rng.uniform(-1, 1, 150))
        problem = pv.Problem(pv.FeedForward(2, pv.Tanh(), pv.Tanh()), data, pv.L2(10.0))
        run = pv.train(problem, pv.Online(3.0), 1, seed=seed)
        (constant,) = pv.check(run).constants.values()
        _, exact = _precise_constant(arb_network(problem), run.start, run.method, 0, Budget(60))
        strays += constant.observed > 1.001 * exact
        assert constant_enclosure(run) >= max(exact, constant.observed)
    assert strays
