import math

import numpy as np
import pytest
import sympy
from support.objectives import checked, network_objective, network_problem

import pgdverify as pv
from pgdverify.objectives.formulas import read_formula, symbol
from pgdverify.objectives.ranges import Wide, value_range

SMOOTHED_HALF = "0.01 * sqrt(abs(w) if abs(w) >= 0.1 else -w^4/0.008 + 3*w^2/0.4 + 0.3/8)"


def penalty_only(penalty, size=3):
    return pv.Objective(lambda w: 0.0, np.zeros_like, size, penalty)


def test_a_smoothed_half_penalty_trains_and_bounds_the_weights():
    report = checked(network_objective(SMOOTHED_HALF), 2, 1500, [0.1, 0.5, 0.6, -0.4])
    for claim in ("monotone", "step-size", "weight-bound", "gradient-correct"):
        assert report[claim].verdict == "holds", report[claim]
    assert "λ" not in report["weight-bound"].statement
    # One weight takes all that the other three, at the penalty's least, leave of E(w⁰).
    farthest = (report.evidence.run.error[0] / 0.01 - 3 * math.sqrt(0.3 / 8)) ** 2
    assert farthest <= report["weight-bound"].rhs <= 1.03 * farthest


def test_l2_as_a_formula_is_l2():
    own, compiled = (checked(p, 1, 30) for p in (network_objective("0.01 * w^2"), network_problem(0.01)))
    np.testing.assert_allclose(own.evidence.run.error, compiled.evidence.run.error, rtol=1e-13)
    assert own.constants["C"].observed == pytest.approx(compiled.constants["C"].observed + 0.01, rel=1e-8)
    assert 1 <= own["weight-bound"].rhs / compiled["weight-bound"].rhs < 1.03


@pytest.mark.parametrize(
    "penalty",
    [
        "w^2 / (1 + w^2)",
        "w^2 * exp(-w^2 / 1e6)",
        "w^2 - 1e-30 * w^4",
        "exp(w)",
        "1 - cos(w)",
        "(w[0] - w[1])^2",
        "w[0]^2 * w[1]^2",
        (lambda w: w @ w, lambda w: 2 * w),
    ],
    ids=lambda penalty: penalty if isinstance(penalty, str) else "code",
)
def test_no_bound_is_claimed_where_none_follows(penalty):
    assert penalty_only(penalty).weight_bound(2.0) is None


@pytest.mark.parametrize(
    "penalty",
    [
        "(w^2 + 1e-4)^(1/4)",
        "w^4 - w^2",
        "log(1 + w^2)",
        "log(cosh(w)) + (w - 1)^2",
        "max(w, -w/2)",
        "sqrt(w[0]^2 + w[1]^2 + 0.01) + sqrt(w[2]^2 + 0.01)",
        "w[0]^2 + 5 * abs(w[1]) - 1",
    ],
)
def test_the_bound_holds_the_level_set_and_is_near_it(penalty):
    objective, generator = penalty_only(penalty), np.random.default_rng(0)
    states = generator.standard_normal((3000, 3)) * 10 ** generator.uniform(-2, 1, (3000, 3))
    inside = states[objective.measure(states).error <= 2][:, objective.penalised]
    farthest = np.linalg.norm(inside, axis=1).max()
    assert farthest <= objective.weight_bound(2.0) <= 2 * farthest


def test_a_far_narrow_dip_is_within_the_bound():
    assert penalty_only("w^2 * (1 - exp(-1e6 * (w - 5000)^2))").weight_bound(1.0) >= 5000


def test_a_diverging_run_breaks_a_formulas_bound():
    report = checked(pv.Objective.from_sympy("(x - 1)^2", "x", "0.1 * x^4"), 1.5, 4, [0])
    assert report["weight-bound"].verdict == "violated"


@pytest.mark.parametrize(
    "text",
    [
        "1/w",
        "w^-2",
        "w^3 - w",
        "2^w",
        "sqrt(w)",
        "abs(w)^w",
        "min(w, 1) * tanh(w)",
        "w if -1 < w < 1 else 1/w",
    ],
)
def test_ranges_enclose_values(text):
    formula = read_formula("formula", text)
    ends = np.sort(np.random.default_rng(0).uniform(-3, 3, (2, 300)), axis=0)
    low, high = value_range(formula, {symbol("w"): tuple(ends.astype(Wide))})
    with np.errstate(invalid="ignore"):
        values = sympy.lambdify(symbol("w"), formula)(np.linspace(*ends, 50))
    assert not ((values < low) | (values > high)).any()
    assert np.isfinite(high - low).mean() > 0.2


def test_sympy_objects_keep_their_order_and_every_digit():
    w, i = sympy.IndexedBase("w"), sympy.Symbol("i", integer=True)
    third = 1 / 3
    expression = sympy.Sum((i + 1) * w[i] ** 2, (i, 0, 1)) + third * w[0] * w[1]
    objective = pv.Objective.from_sympy(expression, [w[1], w[0]], pv.L2(0.5, biases=False), biases=[w[0]])
    assert objective.hessian([1, 2]).tolist() == [[5, third], [third, 2]]
    assert objective.error([1, 0]) == 2.5


def test_names_are_data_and_not_code():
    names = [sympy.Symbol("exp"), sympy.Symbol("not a name")]
    assert pv.Objective.from_sympy(sympy.exp(names[0]) + names[1], names).error([0, 2]) == 3
    assert pv.Objective.from_sympy("e^2 + lambda", "e lambda").error([3, 1]) == 10


@pytest.mark.parametrize(
    ("expression", "variables", "message"),
    [
        ("x + y", "x", "depends on y"),
        ("x", "x x", "each name once"),
        ("x", {"x"}, "use a list"),
        ("x", [], "one name"),
        ("open('x')", "x", "cannot be read"),
        (sympy.Function("g")(sympy.Symbol("x")), "x", "has no value"),
        (sympy.floor(sympy.Symbol("x")), "x", "cannot differentiate"),
        (sympy.Matrix([1, 2]), "x", "one formula"),
    ],
)
def test_bad_formulas_are_refused(expression, variables, message):
    with pytest.raises(pv.InputError, match=message):
        pv.Objective.from_sympy(expression, variables)
