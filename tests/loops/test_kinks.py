"""A kink is not rounding: it excuses no wrong step, and makes no right one wrong."""

import numpy as np
import pytest
from support.loops import update_rule

import pgdverify as pv

HUBER = pv.Objective.from_sympy("2*x^2 if abs(x) <= 1/8 else abs(x)/2 - 1/32", "x")


@pytest.mark.parametrize("start", [2 / 15, -2 / 15, 0.125 + 1e-4 / 3, 2 / 3])
def test_a_joint_hides_no_wrong_step(start):
    path = pv.train(HUBER, pv.Batch(0.3003), 1, [start]).weights
    assert update_rule(HUBER, pv.Batch(0.3), path).verdict == "violated"


@pytest.mark.parametrize("start", [0.13, -0.13])
def test_a_joint_hides_no_rise(start):
    assert pv.check(pv.train(HUBER, pv.Batch(0.53), 1, [start]))["monotone"].verdict == "violated"


@pytest.mark.parametrize("steps", [40, 41])
def test_an_exact_cycle_beside_a_joint_violates_the_limits(steps):
    run = pv.train(HUBER, pv.Batch(0.53), steps, [0.13])
    assert pv.check(run)["weights-converge"].verdict == "violated"


def test_the_edge_of_a_flat_region_is_not_noise():
    hinge = pv.Objective(lambda w: max(0, 1 - w[0]), lambda w: [-float(w[0] < 1)], 1)
    assert hinge.rounding_errors(np.array([[1.002], [0.998], [1.0]])).max() < 1e-12


def test_a_float32_gradient_is_found_beside_a_value_in_doubles():
    matrix = np.random.default_rng(0).normal(size=(30, 4))

    def gradient(w):
        single = matrix.astype(np.float32)
        return single.T @ (single @ w.astype(np.float32) - 1) + 0.1 * w

    objective = pv.Objective(lambda w: np.sum((matrix @ w - 1) ** 2) / 2 + 0.05 * w @ w, gradient, 4)
    weights = np.array([0.3, -0.2, 0.1, 0.7])
    error = np.linalg.norm(gradient(weights) - matrix.T @ (matrix @ weights - 1) - 0.1 * weights)
    assert error < objective.rounding_errors(weights[None])[1, 0] < 100 * error


def least_deviations():
    """Σ|x·w − y| with one residual that is 0 to within float32's rounding at the start."""
    random = np.random.default_rng(0)
    inputs, start = random.normal(size=(20, 5)), random.normal(size=5).astype(np.float32)
    targets = random.normal(size=20)
    targets[3] = inputs[3] @ start + 1e-9
    objective = pv.Objective(
        lambda w: np.abs(inputs @ w - targets).sum(), lambda w: np.sign(inputs @ w - targets) @ inputs, 5
    )
    return objective, start, inputs


@pytest.mark.parametrize(("sample", "verdict"), [(3, "holds"), (4, "inconclusive")])
def test_only_the_other_side_of_a_kink_within_rounding_holds(sample, verdict):
    objective, start, inputs = least_deviations()
    other = inputs[sample] * np.linalg.norm(inputs[3]) / np.linalg.norm(inputs[sample])
    end = start - 0.01 * (objective.gradient(start) + 2 * other)
    path = np.array([start, end, end - 0.01 * objective.gradient(end)], np.float32)
    assert update_rule(objective, pv.Batch(0.01), path[:2]).verdict == "inconclusive"
    finding = update_rule(objective, pv.Batch(0.01), path)
    assert finding.verdict == verdict
    assert ("kink" if verdict == "holds" else "jumps") in finding.explanation


def test_a_step_that_is_wrong_by_more_than_the_jump_is_violated():
    objective, start, _ = least_deviations()
    path = np.array([start, start - 0.1 * objective.gradient(start)], np.float32)
    assert update_rule(objective, pv.Batch(0.01), path).verdict == "violated"


@pytest.mark.parametrize("steps", [1, 20])
def test_jumps_in_every_direction_confirm_no_step(steps):
    best = np.sqrt([2, 3, 5, 7, 11])
    objective = pv.Objective(
        lambda w: np.sum((w - best) ** 2 + 3 * abs(w)), lambda w: 2 * (w - best) + 3 * np.sign(w), 5
    )
    path = [np.zeros(5), *pv.train(objective, pv.Batch(0.01), steps - 1, 0.013 * 2 * best).weights]
    assert update_rule(objective, pv.Batch(0.01), path).verdict == "inconclusive"


@pytest.mark.parametrize("seed", range(10))
def test_a_constant_gradient_may_be_summed_in_another_order(seed):
    inputs, targets = np.random.default_rng(seed).normal(size=(2, 200))
    objective = pv.Objective(
        lambda w: abs(inputs * w - targets).sum(), lambda w: np.sign(inputs * w - targets) @ inputs, 1
    )
    path = [0.0]
    for _ in range(5):
        path.append(path[-1] - 0.003 * np.cumsum((np.sign(inputs * path[-1] - targets) * inputs)[::-1])[-1])
    assert update_rule(objective, pv.Batch(0.003), path).verdict == "holds"
