"""The L1 penalty, on a network and on an Objective."""

import numpy as np
import pytest

import pgdverify as pv

WEIGHTS = np.array([0.5, 0.0, -2.0, 3.0])


@pytest.mark.parametrize(("biases", "total", "last"), [(True, 5.5, 1), (False, 2.5, 0)])
def test_it_adds_its_value_and_its_slope(biases, total, last):
    model, data = pv.RecurrentNeuron(), pv.datasets.logical_or()
    bare, problem = (pv.Problem(model, data, penalty) for penalty in (pv.L2(0), pv.L1(0.1, biases)))
    assert problem.data_error(WEIGHTS) == bare.error(WEIGHTS)
    assert problem.error(WEIGHTS) - bare.error(WEIGHTS) == pytest.approx(0.1 * total)
    pull = problem.gradient(WEIGHTS) - bare.gradient(WEIGHTS)
    np.testing.assert_allclose(pull, 0.1 * np.array([1, 0, -1, last]), atol=1e-15)


def test_descent_on_an_objective_nears_the_soft_threshold():
    objective = pv.Objective(lambda w: (w - WEIGHTS) @ (w - WEIGHTS) / 2, lambda w: w - WEIGHTS, 4, pv.L1(1))
    run = pv.train(objective, pv.Batch(0.02), 700)
    # A weight that belongs at 0 keeps crossing it, by at most a step.
    np.testing.assert_allclose(run.final, [0, 0, -1, 2], atol=0.03)
    assert run.weight_norm.max() <= objective.weight_bound(run.error[0])
