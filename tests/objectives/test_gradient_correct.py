import numpy as np
import pytest
from support.cases import r1
from support.objectives import checked, gradient_finding, least_squares

import pgdverify as pv


def finding(value, gradient, start, penalty=None, eta=1e-3):
    return checked(pv.Objective(value, gradient, len(start), penalty), eta, 8, start)["gradient-correct"]


def with_factor(gradient, coordinate, factor):
    return lambda w: gradient(w) * np.where(np.arange(len(w)) == coordinate, factor, 1)


@pytest.mark.parametrize(("size", "small"), [(3, 1e-9), (40, 1e-8), (1000, 1e-6)])
def test_a_dropped_factor_in_one_small_coordinate_is_found(size, small):
    rates = np.ones(size)
    rates[size // 3] = small
    gradient = with_factor(lambda w: rates * np.exp(w), size // 3, 0.5)
    found = finding(lambda w: rates @ np.exp(w), gradient, np.sin(np.arange(size)))
    assert (found.verdict, found.step) == ("violated", 0)
    assert found.rhs / found.lhs == pytest.approx(2, rel=1e-2)
    assert f"in w[{size // 3}]," in found.explanation


@pytest.mark.parametrize(("dtype", "factor"), [(np.float64, 1.00001), (np.float32, 1.05), (np.float64, 0)])
@pytest.mark.parametrize("seed", range(3))
def test_slight_faults_are_found(dtype, factor, seed):
    value, gradient, *_ = least_squares(seed, dtype=dtype)
    assert finding(value, with_factor(gradient, seed, factor), np.zeros(4)).verdict == "violated"


def test_a_fault_that_the_run_never_meets_is_found_beside_it():
    found = finding(lambda w: w @ w, lambda w: w, np.zeros(2))
    assert (found.verdict, found.step) == ("violated", None)


def test_a_supplied_penalty_is_tested_too():
    found = finding(lambda w: w @ w, lambda w: 2 * w, np.ones(2), (lambda w: np.sum(w**4), lambda w: w**3))
    assert "gradient of penalty" in found.explanation
    assert found.verdict == "violated"


def test_the_zero_of_a_wrong_gradient_is_no_minimum():
    report = checked(pv.Objective(lambda w: (w - 1) @ (w - 1), lambda w: 2 * (w - 1.1), 2), 0.25, 80)
    assert report["weights-converge"].verdict == "inconclusive"


RIGHT = {
    "quadratic": (lambda w: w @ w, lambda w: 2 * w),
    "linear": (np.sum, np.ones_like),
    "constant": (lambda w: 3.0, np.zeros_like),
    "unused weights": (lambda w: np.sin(w[0]), lambda w: np.cos(w[0]) * (np.arange(len(w)) == 0)),
    "abs": (lambda w: np.abs(w).sum(), np.sign),
    "relu": (lambda w: np.maximum(w, 0).sum(), lambda w: 1.0 * (w > 0)),
    "stairs": (lambda w: np.sum(np.floor(w) + w), np.ones_like),
    "ripples": (lambda w: np.sum(np.sin(1e6 * w)) / 1e6, lambda w: np.cos(1e6 * w)),
    "hidden ripples": (lambda w: 1e6 + np.sum(np.sin(1e12 * w)) / 1e12, lambda w: np.cos(1e12 * w)),
    "sharp": (lambda w: np.sum(np.tanh(1e7 * w)), lambda w: 1e7 / np.cosh(1e7 * w) ** 2),
    "cancelling": (lambda w: np.sum((1 + w) ** 2 - 1 - 2 * w), lambda w: 2 * w),
    "huge": (lambda w: 1e200 * np.sum(np.cos(w)), lambda w: -1e200 * np.sin(w)),
    "tiny": (lambda w: 1e-200 * np.sum(np.cos(w)), lambda w: -1e-200 * np.sin(w)),
    "float32 value": (lambda w: np.sum(np.exp(w.astype(np.float32))), np.exp),
    "float32 gradient": (lambda w: np.sum(np.exp(w)), lambda w: np.exp(w.astype(np.float32))),
    "one float16 weight": (lambda w: float(w[2].astype(np.float16)) + w[0], lambda w: [1, 0, 1]),
    "norm": (np.linalg.norm, lambda w: w / np.linalg.norm(w)),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_gradient_is_never_violated(name):
    for start in (np.zeros(3), np.array([1.0, -1e-8, 0.3])):
        assert finding(*RIGHT[name], start, eta=1e-210 if name == "huge" else 1e-3).verdict != "violated"


@pytest.mark.parametrize(
    "name", ["quadratic", "linear", "constant", "unused weights", "abs", "float32 value"]
)
def test_a_plain_right_gradient_holds(name):
    assert finding(*RIGHT[name], np.array([1.0, 0.0, 0.3])).verdict == "holds"


def test_a_coordinate_below_the_noise_is_not_passed():
    rates = np.array([1, 1e-16])
    found = finding(lambda w: rates @ np.exp(w), lambda w: rates * np.exp(w) * [1, 2], np.zeros(2))
    assert found.verdict == "inconclusive"
    assert "w[1]" in found.explanation


def test_the_claim_is_listed_only_where_code_supplies_the_gradient():
    assert "gradient-correct" not in pv.check(r1(steps=2))
    assert "gradient-correct" not in checked(pv.Objective.from_sympy("x^2", "x"), 0.1, 2)


def test_many_weights_need_few_calls():
    calls = []
    objective = pv.Objective(lambda w: calls.append(0) or np.exp(w).sum(), np.exp, 1000)
    path = np.sin(np.arange(10_000)).reshape(10, -1)
    assert gradient_finding(objective, path).verdict == "holds"
    assert len(calls) < 700


def test_one_missing_coordinate_among_many_is_found():
    objective = pv.Objective(lambda w: np.abs(w).sum(), with_factor(np.sign, 500, 0), 1000)
    found = gradient_finding(objective, [np.sin(np.arange(1000)) * (np.arange(1000) % 3)])
    assert found.verdict == "violated"
    assert "in w[500]," in found.explanation


@pytest.mark.parametrize(("value", "slope"), [(np.exp, np.exp), (np.sum, np.ones_like)])
def test_a_fault_within_a_narrow_range_is_not_taken_for_a_stair(value, slope):
    objective = pv.Objective(value, lambda w: slope(w) * (1 + (abs(w - 1) < 1e-3)), 1)
    assert gradient_finding(objective, [[1.0]]).verdict == "violated"


def test_a_narrow_feature_is_no_slope_that_is_wrong_at_one_point():
    objective = pv.Objective(lambda w: np.tanh(1e12 * w), lambda w: 1e12 * (1 - np.tanh(1e12 * w) ** 2), 1)
    assert gradient_finding(objective, [[1e-13]]).verdict != "violated"
