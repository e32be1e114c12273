"""The same run with each weight in another unit gets the same verdicts."""

import dataclasses

import numpy as np
import pytest
from support.problems import verdicts

import pgdverify as pv

LIMITS = ("isolated-limit", "error-converges", "gradient-vanishes", "weights-converge")


def limit_verdicts(run):
    return set(verdicts(run, *LIMITS))


def in_units(value, gradient, units):
    return pv.Objective(lambda w: value(w / units), lambda w: gradient(w / units) / units, len(units))


def random_bowl(rng, size, quartic=0.0):
    """Its least point is `centre`, where the Hessian's eigenvalues lie between 1 and 3."""
    basis = np.linalg.qr(rng.normal(size=(size, size))).Q
    matrix, centre = basis * rng.uniform(1, 3, size) @ basis.T, rng.uniform(1, 2, size)
    return (
        lambda x: (x - centre) @ matrix @ (x - centre) / 2 + quartic * np.sum((x - centre) ** 4),
        lambda x: matrix @ (x - centre) + 4 * quartic * (x - centre) ** 3,
        centre,
    )


@pytest.mark.parametrize("seed", range(12))
def test_each_weight_of_an_objective_may_have_its_own_unit(seed):
    rng = np.random.default_rng(seed)
    value, gradient, centre = random_bowl(rng, 4, quartic=seed % 2)
    # Differences of a curved gradient cannot be taken over less than 1e-12.
    units = 10 ** rng.uniform(-9 if seed % 2 else -20, 20, 4)
    objective, method = in_units(value, gradient, units), pv.Batch(0.1 * units.min() ** 2)
    assert limit_verdicts(pv.train(objective, method, 3, centre * units)) == {"holds"}
    for astray in 1e-4 * np.eye(4):
        assert limit_verdicts(pv.train(objective, method, 3, (centre + astray) * units)) == {"inconclusive"}


@pytest.mark.parametrize("seed", range(8))
def test_each_input_of_a_neuron_may_have_its_own_unit(seed):
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(12, 3))
    targets = np.tanh(inputs @ [0.3, -0.2, 0.1]) + rng.uniform(-0.05, 0.05, 12)
    model, units = pv.RecurrentNeuron(pv.Tanh(), bias=False), 10 ** rng.uniform(-20, 20, 3)
    first = pv.train(
        pv.Problem(model, pv.Dataset(inputs, targets), pv.L2(0)), pv.Batch(0.03), 3000, np.zeros(4)
    )
    assert limit_verdicts(first) == {"holds"}
    problem, units = pv.Problem(model, pv.Dataset(inputs / units, targets), pv.L2(0)), np.r_[1, units]
    method = pv.Batch(0.01 * units.min() ** 2)
    assert limit_verdicts(pv.train(problem, method, 3, first.final * units)) == {"holds"}
    for astray in 1e-4 * np.eye(4):
        assert limit_verdicts(pv.train(problem, method, 3, (first.final + astray) * units)) == {
            "inconclusive"
        }


def test_a_hessian_that_is_not_formed_is_balanced_too():
    rng = np.random.default_rng(0)
    units = 10 ** rng.uniform(-8, 8, 450)
    objective = in_units(
        lambda x: (np.sum((x - 1) ** 2) + np.sum(np.diff(x) ** 2)) / 2,
        lambda x: x - 1 - np.diff(np.diff(x), prepend=0, append=0),
        units,
    )
    method = pv.Batch(0.1 * units.min() ** 2)
    assert limit_verdicts(pv.train(objective, method, 1, units)) == {"holds"}
    assert limit_verdicts(pv.train(objective, method, 1, 1.001 * units)) == {"inconclusive"}


RUNS = {
    "arrives": (lambda x: x @ x, lambda x: 2 * x, 0.25, 60, "holds", "holds"),
    "is on its way": (lambda x: x @ x, lambda x: 2 * x, 0.25, 8, "inconclusive", "inconclusive"),
    "takes no step": (lambda x: x @ x, lambda x: 2 * x, 0.25, 0, "inconclusive", "inconclusive"),
    "cycles": (lambda x: x @ x, lambda x: 2 * x, 1, 20, "violated", "holds"),
    "diverges": (lambda x: x @ x, lambda x: 2 * x, 2, 20, "violated", "unmet"),
}


@pytest.mark.parametrize("unit", [2.0**-60, 2.0**-20, 1, 2.0**60])
@pytest.mark.parametrize("name", RUNS)
def test_a_common_unit_changes_no_fate(name, unit):
    value, gradient, eta, steps, *expected = RUNS[name]
    objective = in_units(value, gradient, np.full(2, unit))
    run = pv.train(objective, pv.Batch(eta * unit**2), steps, [0.3 * unit, -0.7 * unit])
    assert verdicts(run, "weights-converge", "bounded-weights") == expected


@pytest.mark.parametrize(("eta", "cause"), [(1, "repeat every 2 steps"), (2, "diverges")])
def test_a_huge_weight_at_rest_hides_no_cycle_and_no_divergence(eta, cause):
    units = np.array([1, 2.0**60])
    objective = in_units(lambda x: x[0] ** 2 + (x[1] - 1) ** 2, lambda x: 2 * (x - [0, 1]), units)
    finding = pv.check(pv.train(objective, pv.Batch(eta), 20, [0.3, units[1]]))["weights-converge"]
    assert finding.verdict == "violated"
    assert cause in finding.explanation


@pytest.mark.parametrize("scale", [1e15, 1e17, 1e20, 1e30])
def test_huge_inputs_do_not_make_the_start_a_minimum(scale):
    inputs = np.random.default_rng(0).normal(size=(30, 2))
    signed = inputs * np.sign(inputs[:, :1] + 0.5 * inputs[:, 1:])
    objective = in_units(
        lambda x: np.logaddexp(0, -signed @ x).sum() + 0.01 * x @ x,
        lambda x: 0.02 * x - signed.T @ (1 / (1 + np.exp(signed @ x))),
        np.full(2, 1 / scale),
    )
    assert limit_verdicts(pv.train(objective, pv.Batch(0.05 / scale**2), 0, [0, 0])) == {"inconclusive"}


@pytest.mark.parametrize("formula", ["(a - 1)^2 + 1e-40*(b - 5)^2", "1e20 + (a - 1)^2 + (b - 5)^2"])
def test_a_frozen_weight_has_not_arrived_however_little_it_costs(formula):
    run = pv.train(pv.Objective.from_sympy(formula, "a, b"), pv.Batch(1e-3), 2, [1, 0])
    assert limit_verdicts(run) == {"inconclusive"}


def test_leaving_a_minimum_that_repels_is_no_divergence():
    objective = pv.Objective(lambda w: 2 * np.sin(w[0] / 2) ** 2, np.sin, 1)
    run = pv.train(objective, pv.Batch(2.5), 25, [1e-12])
    assert run.weight_norm[-1] > 1e4 * run.weight_norm[0]
    assert limit_verdicts(run) == {"inconclusive"}


def test_weights_with_too_few_digits_place_no_minimum():
    objective = pv.Objective(lambda w: (w[0] - 0.004) ** 2, lambda w: 2 * (w - 0.004), 1)
    run = pv.train(objective, pv.Batch(1e-3), 2, [0])
    assert limit_verdicts(dataclasses.replace(run, resolution=0.005)) == {"inconclusive"}
