import math

import numpy as np
import pytest
from support.objectives import checked, least_squares, network_objective, network_problem, verdicts

import pgdverify as pv

START = [0.1, -0.2, 0.3, -0.4]

# NIST/ITL Statistical Reference Datasets, Rat42: pasture yield against growing time, from D. A. Ratkowsky,
# Nonlinear Regression Modeling (1983), with NIST's certified values.
TIME = np.array([9, 14, 21, 28, 42, 57, 63, 70, 79])
YIELD = np.array([8.93, 10.8, 18.59, 22.33, 39.35, 56.11, 61.73, 64.62, 67.08])
B1, B2, B3, RESIDUAL_SQUARES = 7.2462237576e01, 2.6180768402e00, 6.7359200066e-02, 8.0565229338e00


def rat42_callables():
    def share(w):
        return 1 / (1 + np.exp(w[0] - w[1] * TIME / 100))

    def gradient(w):
        signal = (B1 * share(w) - YIELD) * B1 * share(w) * (1 - share(w))
        return [-signal.sum(), signal @ TIME / 100]

    return pv.Objective(lambda w: np.sum((B1 * share(w) - YIELD) ** 2) / 2, gradient, size=2)


def rat42_formula():
    terms = (f"({B1} / (1 + exp(b2 - b3 * {x} / 100)) - {y})^2 / 2" for x, y in zip(TIME, YIELD, strict=True))
    return pv.Objective.from_sympy(" + ".join(terms), "b2, b3")


@pytest.mark.parametrize(("make", "start"), [(rat42_callables, [1, 10]), (rat42_formula, [2.5, 7])])
def test_rat42_reaches_the_certified_values_with_no_false_alarm(make, start):
    run = pv.train(make(), pv.Batch(1e-3), 1500, start=start)
    np.testing.assert_allclose(run.final, [B2, 100 * B3], rtol=1e-9)
    assert 2 * run.error[-1] == pytest.approx(RESIDUAL_SQUARES, rel=1e-10)
    assert (np.diff(run.error) > 0).any()
    found = verdicts(pv.check(run))
    assert found.pop("descent") == "inconclusive"
    assert found.pop("weight-bound") == found.pop("bounded-activation") == "not-applicable"
    assert set(found.values()) == {"holds"}


@pytest.mark.parametrize("biases", [True, False])
def test_a_black_box_agrees_with_the_kernels(biases):
    objective = network_objective(pv.L2(0.01, biases), biases=None if biases else [3])
    own, compiled = (checked(p, 4, 700, START) for p in (objective, network_problem(0.01, biases)))
    np.testing.assert_allclose(own.evidence.run.error, compiled.evidence.run.error, rtol=1e-13)
    found, exact = own.constants["C"].per_step, compiled.constants["C"].per_step
    known = ~np.isnan(found)
    assert known[:100].all()
    assert not known[-1]
    np.testing.assert_allclose(found[known], exact[known], rtol=1e-2)
    np.testing.assert_allclose(found[:20], exact[:20], rtol=1e-8)
    assert own["weight-bound"].rhs == pytest.approx(compiled["weight-bound"].rhs)
    assert own["weights-converge"].verdict == compiled["weights-converge"].verdict == "holds"
    final = own.evidence.run.final
    error = np.linalg.norm(objective.hessian(final) - network_problem(0.01, biases).hessian(final), 2)
    assert error <= objective.hessian_error(final) < 1e-7


ARITHMETIC = [
    {},
    {"exact": True},
    {"offset": 1e9},
    {"dtype": np.float32},
    {"dtype": np.float32, "exact": True},
]


@pytest.mark.parametrize("options", ARITHMETIC, ids=str)
@pytest.mark.parametrize("seed", range(2))
def test_rounding_is_no_alarm(options, seed):
    value, gradient, a, _ = least_squares(seed, **options)
    report = checked(pv.Objective(value, gradient, 4), 1 / np.linalg.norm(a, 2) ** 2, 300)
    for claim in ("monotone", "step-size", "gradient-correct", "weights-converge"):
        assert report[claim].verdict == "holds", report[claim]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(5))
def test_measured_noise_covers_the_true_error_and_little_more(dtype, seed):
    value, gradient, a, b = least_squares(seed, rows=50, dtype=dtype)
    states = np.random.default_rng(seed).standard_normal(4) + np.linspace(0, 0.01, 100)[:, None]
    residuals = states.astype(np.longdouble) @ a.T - b
    true = [
        np.abs([value(w) for w in states] - (residuals**2).sum(axis=1) / 2).max(),
        np.linalg.norm([gradient(w) for w in states] - residuals @ a, axis=1).max(),
    ]
    measured = pv.Objective(value, gradient, 4).rounding_errors(states)
    assert (true <= measured.min(axis=1)).all()
    assert (measured.max(axis=1) <= 50 * np.array(true)).all()


@pytest.mark.parametrize(("dtype", "distance"), [(np.float64, 1e-6), (np.float32, 1e-2)])
def test_a_small_real_rise_is_caught(dtype, distance):
    value, gradient, a, b = least_squares(dtype=dtype)
    best = np.linalg.lstsq(a, b)[0]
    path = np.array([best + 1, best, best + distance]).astype(dtype)
    with pytest.raises(AssertionError, match="monotone is violated at step 1"):
        pv.testing.assert_monotone(pv.observe(pv.Objective(value, gradient, 4), None, path))


def test_kinks_are_not_taken_for_noise():
    kinks = np.linspace(-1e-3, 1e-3, 2001)
    objective = pv.Objective(lambda w: np.abs(w - kinks).sum(), lambda w: np.sign(w - kinks).sum(), 1)
    assert objective.rounding_errors(np.array([[3.3e-7]]))[0, 0] < 1e-13


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(6))
def test_a_singular_hessian_never_passes_as_a_strict_minimum(dtype, seed):
    value, gradient, a, _ = least_squares(seed, rows=3, dtype=dtype)
    report = checked(pv.Objective(value, gradient, 4), 1 / np.linalg.norm(a, 2) ** 2, 200)
    assert report.ok
    assert report["isolated-limit"].verdict == "inconclusive"
    assert "singular" in report["weights-converge"].explanation


def test_truncation_does_not_make_a_flat_saddle_a_minimum():
    objective = pv.Objective(lambda w: w[0] ** 4 - 1e-30 * w[0] ** 2, lambda w: 4 * w**3 - 2e-30 * w, 1)
    assert checked(objective, 0.1, 3, [0])["weights-converge"].verdict == "inconclusive"


def test_a_large_problem_converges_through_lanczos():
    rates = np.linspace(1, 2, 500)
    objective = pv.Objective(lambda w: rates @ np.cosh(w - 1), lambda w: rates * np.sinh(w - 1), 500)
    report = checked(objective, 0.4, 60)
    assert report["weights-converge"].verdict == report["gradient-correct"].verdict == "holds"


@pytest.mark.parametrize(("bound", "verdict"), [(1.5, "holds"), (1.49, "violated"), (None, "inconclusive")])
def test_descent_uses_the_users_bound(bound, verdict):
    objective = pv.Objective(
        lambda w: 1.5 * (w - 1) @ (w - 1) + 7, lambda w: 3 * (w - 1), 3, pv.L2(0.1), curvature_bound=bound
    )
    assert checked(objective, 0.1, 150)["descent"].verdict == verdict


def test_an_overflow_is_a_finding_and_not_an_exception():
    objective = pv.Objective(lambda w: math.cosh(w[0]), lambda w: [math.sinh(w[0])], 1)
    found = verdicts(checked(objective, 3, 20, [2]))
    assert found["finite"] == found["monotone"] == "violated"
    assert found["gradient-correct"] == "holds"


def test_nan_at_the_start_is_reported():
    found = verdicts(checked(pv.Objective(lambda w: math.nan, lambda w: w, 2), 0.1, 3))
    assert (found["finite"], found["gradient-correct"]) == ("violated", "inconclusive")


def test_probes_outside_the_domain_do_no_harm():
    objective = pv.Objective(lambda w: w[0] - 1e-6 * math.log(w[0]), lambda w: 1 - 1e-6 / w, 1)
    found = verdicts(checked(objective, 5e-7, 80, [2e-6]))
    assert found["monotone"] == found["gradient-correct"] == found["weights-converge"] == "holds"


def test_callables_may_overwrite_their_argument_and_reuse_their_result():
    result = np.empty(2)

    def value(w):
        w -= 1
        return w @ w

    def gradient(w):
        w -= 1
        return np.multiply(w, 2, out=result)

    report = checked(pv.Objective(value, gradient, 2), 0.25, 60)
    assert report.ok
    np.testing.assert_allclose(report.evidence.run.final, 1)


@pytest.mark.parametrize(
    ("value", "gradient", "message"),
    [
        (lambda w: w, lambda w: w, r"data_error returned has shape \(4,\); return one number"),
        (np.sum, lambda w: w[:3], r"gradient of data_error has shape \(3,\).*\(4,\)"),
        (np.sum, lambda w: w.reshape(2, 2), r"has shape \(2, 2\)"),
        (np.sum, lambda w: 1.0, r"has shape \(\)"),
        (lambda w: None, lambda w: w, "is None"),
        (lambda w: 1j, lambda w: w, "real numbers"),
        (lambda w: w[9], lambda w: w, r"data_error or its gradient raised IndexError at w = \[ ?0.1"),
        (3, lambda w: w, "data_error is 3; give a function"),
    ],
)
def test_callables_that_misbehave_are_named(value, gradient, message):
    with pytest.raises(pv.InputError, match=message):
        pv.train(pv.Objective(value, gradient, 4), pv.Batch(0.1), 2, start=START)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty": pv.L2(0.1, biases=False)}, "no weight is known to be one"),
        ({"penalty": pv.L2(0.1, biases=False), "biases": [4]}, "positions from 0 to 3"),
        ({"penalty": pv.L2(0.1), "biases": [3]}, "only L2"),
        ({"penalty": 0.1}, "use None, L2"),
        ({"penalty": "lam * w^2"}, "depends on lam"),
        ({"penalty": None, "curvature_bound": math.nan}, "curvature_bound"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(pv.InputError, match=message):
        network_objective(**options)


@pytest.mark.parametrize("seed", range(4))
def test_a_step_size_at_the_very_limit_does_not_hold(seed):
    run = pv.train(pv.Objective(lambda w: w @ w / 2, lambda w: w, size=2), pv.Batch(2), 50, seed=seed)
    report = pv.check(run)
    assert report["weights-converge"].verdict == "violated"
    assert report["step-size"].verdict in ("unmet", "inconclusive")
