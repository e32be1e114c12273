"""Formulas that sympy or NumPy stumble over still train and check, or are refused when they are given."""

import math
import pickle

import mpmath
import numpy as np
import pytest
import sympy

import pgdverify as pv

a, b = sympy.symbols("a b")
AT = [1.5, 2.5]


class Cube(sympy.Function):
    def fdiff(self, argindex=1):
        return 3 * self.args[0] ** 2


VALID = [
    ("abs(a/b - 1)", lambda a, b: abs(a / b - 1)),
    ("abs(log(a))*b", lambda a, b: abs(mpmath.log(a)) * b),
    ("abs(sqrt(a) - b)^3", lambda a, b: abs(a**0.5 - b) ** 3),
    ("abs(exp(a/b))", lambda a, b: mpmath.exp(a / b)),
    ("abs(a^b - 1)", lambda a, b: a**b - 1),
    ("sign(log(a/b))*a^2", lambda a, b: -(a**2)),
    ("max(a/b, log(b))^2", lambda a, b: mpmath.log(b) ** 2),
    ("sqrt(relu(a - b)) + relu(a - 2)^1.5 + b^2", lambda a, b: b**2),
    ("sqrt(a - 2 if a > 2 else 0) + a*b", lambda a, b: a * b),
    ("log(1e-20)*a^2 + b", lambda a, b: -20 * mpmath.log(10) * a**2 + b),
    ("log(1e-400)*a*b", lambda a, b: -400 * mpmath.log(10) * a * b),
    ("sqrt(2e41)*1e-20*a^2 + atan(1e30)*b", lambda a, b: 20**0.5 * a**2 + mpmath.pi / 2 * b),
    ("min(a, 1e30)^2 + (1e25 if a > 9 else b^2)", lambda a, b: a**2 + b**2),
    ("1e20^(a/20)*b", lambda a, b: 10**a * b),
    ("softplus(1000*a)*b + sigmoid(-1000*b)", lambda a, b: 1000 * a * b),
    ("softplus(a*b) + sigmoid(a - b)", lambda a, b: mpmath.log1p(mpmath.exp(a * b)) + mpmath.sigmoid(a - b)),
    ("a⁴ + 10⁻²*b²  # data\n + eᵃ", lambda a, b: a**4 + b**2 / 100 + mpmath.exp(a)),
    (
        sympy.Abs(sympy.exp(a / b) - 9) + sympy.Abs(sympy.exp(a / b)) * b,
        lambda a, b: 9 + (b - 1) * mpmath.exp(a / b),
    ),
    (sympy.Heaviside(a / b) * a**3, lambda a, b: a**3),
    ("a*b^2 if (a if a > 0 else -b) > 1 else 0", lambda a, b: a * b**2),
    (sympy.erfinv(a / 3) * sympy.UnevaluatedExpr(b), lambda a, b: mpmath.erfinv(a / 3) * b),
    (sympy.LambertW(a) * b, lambda a, b: mpmath.lambertw(a) * b),
    (sympy.loggamma(a * b), lambda a, b: mpmath.loggamma(a * b)),
]


@pytest.mark.parametrize(
    ("formula", "function"), VALID, ids=[ascii(str(formula)[:30]) for formula, _ in VALID]
)
def test_the_value_gradient_and_hessian_are_those_of_the_function(formula, function):
    def derivative(*orders):
        return float(mpmath.diff(function, AT, orders))

    objective = pv.Objective.from_sympy(formula, "a, b")
    assert objective.error(AT) == pytest.approx(derivative(0, 0), rel=1e-13)
    assert objective.gradient(AT) == pytest.approx([derivative(1, 0), derivative(0, 1)], rel=1e-12)
    product = objective.functions[0].exact_product(np.array(AT), np.array([1.0, 0.0]))
    assert product == pytest.approx([derivative(2, 0), derivative(1, 1)], rel=1e-11)


@pytest.mark.parametrize(
    "text", ["(a-1)^2 + (b-2)^2 + 0.1*abs(a/b - 1)", "(a-3)^2 + (b-2)^2 + 0.1*abs(log(a))"]
)
def test_a_formula_that_trains_can_be_checked(text):
    run = pv.train(pv.Objective.from_sympy(text, "a, b", pv.L2(0.01)), pv.Batch(0.1), steps=300, start=AT)
    assert pv.check(run)["weights-converge"].verdict == "holds"


def test_a_penalty_is_read_and_differentiated_in_the_same_way():
    penalty = "10⁻²*w⁴  # decay\n + abs(log(w)) + log(1e-20)"
    objective, w = pv.Objective(lambda w: 0.0, np.zeros_like, 2, penalty), np.array([0.5, 2.0])
    assert objective.error(w) == pytest.approx(sum(w**4) / 100 + 2 * math.log(2e-20))
    assert np.diag(objective.hessian(w)) == pytest.approx(0.12 * w**2 + [4, -0.25])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("1e400*a", "constant 1.00e\\+400"),
        ("(-8)^(1/3)*a", "not a finite real number"),
        ("aᵀ*a", "no certain meaning"),
        (sympy.I * a, "finite real numbers"),
        (sympy.nan * a, "finite real numbers"),
        (sympy.asin(2) * a, "no real number"),
        (Cube(a), "cannot differentiate or compute \\(Cube\\)"),
        (sympy.DiracDelta(a), "cannot differentiate or compute"),
    ],
    ids=lambda value: ascii(str(value)[:20]),
)
def test_what_cannot_be_computed_is_refused_at_once(formula, message):
    with pytest.raises(pv.InputError, match=message):
        pv.Objective.from_sympy(formula, "a")


def test_compiled_formulas_can_be_sent_to_another_process():
    objective = pv.Objective.from_sympy("abs(a/b - 1) + softplus(a) + sqrt(relu(b))", "a, b", "log(1e20)*w^4")
    before = pickle.loads(pickle.dumps(objective))
    hessian = objective.hessian(AT)
    for copy in (before, pickle.loads(pickle.dumps(objective))):
        assert copy.error(AT) == objective.error(AT)
        assert copy.hessian(AT).tolist() == hessian.tolist()
