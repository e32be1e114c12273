"""`check_derivative` on right and wrong formulas of the kinds that people write."""

import math
import random
import sys
import types
from functools import partial

import numpy as np
import pytest
import sympy
from sympy import Abs, Piecewise, exp, log, sqrt

import pgdverify as pv
from pgdverify.formulas.text import parse_formula

# A limit that no machine reaches.
check = partial(pv.check_derivative, time_limit=3600)

x, y, a = sympy.symbols("x y a")
g = sympy.Function("g")
w = sympy.IndexedBase("w")
i = sympy.Symbol("i", integer=True)
HUBER = "x^2/2 if abs(x) <= a else a*(abs(x) - a/2)"
SMOOTHED = "sqrt(abs(x) if abs(x) >= a else -x^4/(8*a^3) + 3*x^2/(4*a) + 3*a/8)"
SMOOTHED_SLOPE = (
    "sign(x)/(2*sqrt(abs(x))) if x <= -a or x >= a "
    "else (-x^3/(2*a^3) + 3*x/(2*a)) / (2*sqrt(-x^4/(8*a^3) + 3*x^2/(4*a) + 3*a/8))"
)
GELU = "0.5*x*(1 + tanh(sqrt(2/pi)*(x + 0.044715*x^3)))"
GELU_SLOPE = (
    "0.5*(1 + tanh(sqrt(2/pi)*(x + 0.044715*x^3))) "
    "+ 0.5*x*sech(sqrt(2/pi)*(x + 0.044715*x^3))^2*sqrt(2/pi)*(1 + 0.134145*x^2)"
)

RIGHT = [
    ("sigmoid(b*x)", "x", "b*sigmoid(b*x)*(1 - sigmoid(b*x))", {}),
    ("tanh(x)", "x", "1/cosh(x)^2", {}),
    ("tanh(300*x)", "x", "300*sech(300*x)^2", {}),
    ("softplus(x)", "x", "sigmoid(x)", {}),
    ("sin(x)^2", "x", "sin(2*x)", {}),
    ("e^(2*x)", "x", "2*exp(2*x)", {}),
    ("e^2/2", "e", "e", {}),
    ("lambda*w₀²", "w0", "2·λ·w₀", {}),
    ("-y*log(sigmoid(x)) - (1 - y)*log(1 - sigmoid(x))", "x", "sigmoid(x) - y", {}),
    ("log(exp(x) + exp(y))", ["x", "y"], ["sigmoid(x - y)", "sigmoid(y - x)"], {}),
    ("sqrt(x^2 + y^2)", ["x", "y"], ["x/sqrt(x^2 + y^2)", "y*(x^2 + y^2)^-0.5"], {}),
    (GELU, "x", GELU_SLOPE, {}),
    ("x*(1 + erf(x/sqrt(2)))/2", "x", "(1 + erf(x/sqrt(2)))/2 + x*exp(-x^2/2)/sqrt(2*pi)", {}),
    ("x^n", "x", "n*x^(n - 1)", {}),
    ("x^x", "x", "x^x*(ln(x) + 1)", {}),
    ("log(x)", "x", "1/abs(x)", {}),
    ("log(x - 1)", "x", "1/abs(1 - x)", {}),
    ("acosh(x)", "x", "1/sqrt(x^2 - 1)", {}),
    ("log(abs(x))", "x", "1/x", {}),
    ("abs(log(x))", "x", "sign(log(x))/x", {}),
    ("abs(x)", "x", "x/abs(x)", {}),
    ("abs(x)^0.5", "x", "0.5*sign(x)*abs(x)^-0.5", {}),
    ("abs(x^2 - 1)", "x", "-2*x if -1 < x < 1 else 2*x", {}),
    ("relu(x)^2", "x", "2*max(0, x)", {}),
    ("max(x, y, 0)", "x", "1 if x > y and x > 0 else 0", {}),
    ("sqrt(x^2)", "x", "1", {"where": "x > 0"}),
    (HUBER, "x", "max(-a, min(a, x))", {"where": "a > 0"}),
    (SMOOTHED, "x", SMOOTHED_SLOPE, {"where": "a > 0"}),
    ("(y - g(w*x))^2/2 + λ*w^2", "w", "-(y - g(w*x))*g'(w*x)*x + 2*λ*w", {"functions": "g"}),
    ("g'(a*(x + 1))", "x", "a*g''(a*x + a)", {"functions": ["g"]}),
    ("g(x)^2", "x", "2*g(x)*g′(x)", {"functions": "g"}),
    (g(x * y) ** 2, x, "2*y*g(x*y)*g'(x*y)", {}),
    (Abs(g(x)), x, sympy.sign(g(x)) * g(x).diff(x), {}),
    (sympy.Function("g", positive=True)(x), x, "g'(x)*sign(g(x))", {}),
    (0.5 * (y - x) ** 2, [x, y], sympy.Matrix([x - y, y - x]), {}),
    (0.1 * x**3, x, 0.1 * 3 * x**2, {}),
    (x ** (1 / 3), x, (1 / 3) * x ** (-2 / 3), {}),
    (1e-8 * x**3, x, "3e-8*x^2", {}),
    (Abs(x), "x", Piecewise((1, x > 0), (-1, True)), {}),
    (sqrt(sympy.Symbol("x", positive=True) ** 2 * 4), x, 2, {}),
    (sympy.Sum(w[i] ** 2, (i, 0, 2)), [w[0], "w[1]"], ["2*w[0]", 2 * w[1]], {}),
    (3 * x, x, np.float64(3), {}),
]

WRONG = [
    ("sigmoid(b*x)", "x", "sigmoid(b*x)*(1 - sigmoid(b*x))", {}),
    ("x^2*y", ["x", "y"], ["2*x*y", "2*x"], {}),
    ("x^2", "x", "2*x + 1e-30", {}),
    ("x^3/3", "x", "0.9999*x^2", {}),
    ("sqrt(x^2)", "x", "1", {}),
    ("abs(x)^0.5", "x", "0.5*abs(x)^-0.5", {}),
    ("x*log(x^2)", "x", "2*log(x) + 2", {}),
    ("x^2", "x", "2*x if x < 1e9 else 0", {}),
    ("x^2", "x", "0 if 7 < x < 7.000001 else 2*x", {}),
    ("log(x - 5000)", "x", "1/x", {}),
    ("sign(abs(x) - x)*x", "x", "1", {}),
    (HUBER, "x", "x if abs(x) <= a else a", {"where": "a > 0"}),
    (HUBER, "x", "max(-a, min(a, x))", {}),
    ("g(a*x)", "x", "g'(a*x)", {"functions": "g"}),
    ("g(x)", "x", "g(x)*(1 - g(x))", {"functions": "g"}),
    ("g(x)*h(x)", "x", "2*g'(x)*h(x)", {"functions": ["g", "h"]}),
    (Abs(g(x)), x, g(x).diff(x), {}),
    (g(x, y), x, g(x, y).diff(y), {}),
    (log(1 + exp(x)), x, 1 / (1 + exp(x)), {}),
    (3 * x, x, 2, {}),
    (x**2, x, Piecewise((2 * x, x > 0)), {}),
]


@pytest.mark.parametrize(("expression", "variables", "claimed", "options"), RIGHT, ids=lambda v: str(v)[:30])
def test_a_right_derivative_is_proved(expression, variables, claimed, options):
    finding = check(expression, variables, claimed, **options)
    assert finding.verdict == "proved", finding.explanation


@pytest.mark.parametrize(("expression", "variables", "claimed", "options"), WRONG, ids=lambda v: str(v)[:30])
def test_a_wrong_derivative_is_violated(expression, variables, claimed, options):
    finding = check(expression, variables, claimed, **options)
    assert finding.verdict == "violated", finding.explanation
    assert finding.witness is not None
    assert finding.residual != "0"


def test_a_violation_names_the_variable_the_residual_and_a_point_that_replays():
    finding = check("tanh(a*x) + y^2", ["y", "x"], ["2*y", "1 - tanh(a*x)^2"])
    at = finding.witness
    assert finding.variable == "x"
    assert finding.lhs == pytest.approx(1 / math.cosh(at["a"] * at["x"]) ** 2, rel=1e-13)
    assert finding.rhs == pytest.approx(at["a"] * finding.lhs, rel=1e-13)
    assert float(sympy.S(finding.residual).subs(at)) == pytest.approx(finding.lhs - finding.rhs, rel=1e-12)


@pytest.mark.parametrize(
    ("g", "slope"), [("sigmoid", "sigmoid({0})*(1 - sigmoid({0}))"), ("tanh", "sech({0})^2")]
)
def test_back_propagation_in_a_written_out_network(g, slope):
    nets = ["+".join(f"v{i}*{g}(w{i}*x{j} + b{i})" for i in range(3)) for j in range(4)]
    error = "+".join(f"(y{j} - {g}({net}))^2/2" for j, net in enumerate(nets))
    terms = [
        f"({g}({net}) - y{j})*{slope.format(net)}*v0*{slope.format(f'w0*x{j} + b0')}*x{j}"
        for j, net in enumerate(nets)
    ]
    for claimed, verdict in ((terms, "proved"), (terms[1:], "violated")):
        finding = check(f"({error})/J", "w0", f"({'+'.join(claimed)})/J")
        assert finding.verdict == verdict


def random_formula(rng, depth):
    if depth == 0:
        return rng.choice(["x", "x", "y", "0.5", "(x - 1)"])
    forms = [
        "({} + {})",
        "({} * {})",
        "exp({})",
        "tanh({})",
        "abs({})",
        "max({}, {})",
        "({} if {} > 0 else y)",
    ]
    return rng.choice(forms).format(random_formula(rng, depth - 1), random_formula(rng, depth - 1))


@pytest.mark.parametrize("seed", range(25))
def test_random_formulas_get_no_wrong_verdict(seed):
    formula = parse_formula(random_formula(random.Random(seed), depth=3))
    derivative = sympy.expand(formula.diff(sympy.Symbol("x", real=True)))
    assert check(formula, "x", derivative).verdict == "proved"
    assert check(formula, "x", derivative + y / 1000).verdict == "violated"


def test_the_explanation_states_the_domain():
    assert "x > 0" in check("sqrt(x)", "x", "1/(2*sqrt(x))").explanation
    assert "kinks" in check("abs(x)", "x", "sign(x)").explanation


def test_a_rounded_constant_is_neither_proof_nor_fault():
    assert check(sqrt(2) * x, x, math.sqrt(2)).verdict == "inconclusive"
    assert check("sqrt(2)*x", "x", repr(math.sqrt(2))).verdict == "inconclusive"
    assert check("exp(50)*x", "x", repr(math.exp(50))).verdict == "inconclusive"
    assert check(sqrt(2) * x, x, 1.41421).verdict == "violated"


def test_a_true_identity_that_sympy_cannot_show_is_inconclusive():
    finding = check("pi*x/2", "x", "atan(exp(x)) + atan(exp(-x))")
    assert (finding.verdict, finding.witness) == ("inconclusive", None)


def test_a_function_class_of_the_callers_own_is_understood():
    class Cube(sympy.Function):
        def fdiff(self, argindex=1):
            return 3 * self.args[0] ** 2

    assert check(Cube(2 * x), x, 24 * x**2).verdict == "proved"


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((sympy.Symbol("w₀") + sympy.Symbol("w0"), "w0", 2), {}, "one name in text"),
        (("x*y", ["x", "y"], "y"), {}, "2 variables and 1 claimed"),
        (("x", [], []), {}, "0 variables"),
        (("x", ["x", x], [1, 1]), {}, "twice"),
        (("x", "x + 1", 1), {}, "variables has"),
        (("x", {"x"}, 1), {}, "use lists"),
        ((None, "x", 1), {}, "expression is a NoneType"),
        (("x", "x", math.nan), {}, "claimed is nan"),
        ((sympy.I * x, x, 1), {}, "finite real"),
        ((sympy.Matrix([x]), x, 1), {}, "expression is a"),
        ((w[i], w[0], 0), {}, "symbolic index"),
        (("sigmiod(x)", "x", 1), {}, "did you mean sigmoid"),
        (("x", "x", "2x"), {}, "claimed '2x' cannot be read"),
        (("log(x)", "x", 1), {"where": "x < 0"}, "real at no point"),
        (("x", "x", 1), {"where": "x < 0 or x > 1"}, "where is"),
        (("x", "x", 1), {"functions": [3]}, "functions is"),
        (("x", "x", 1), {"time_limit": 0}, "time_limit"),
        (("x", "x", 1), {"time_limit": 1e300}, "time_limit"),
        ((sympy.Symbol("x", positive=True), sympy.Symbol("x", negative=True), 1), {}, "two symbols"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, options, message):
    with pytest.raises(pv.InputError, match=message):
        check(*arguments, **options)


def test_an_undefined_function_is_not_sought_in_the_loaded_modules(monkeypatch):
    """A deprecated module warns of every name that it is asked for."""
    asked = []
    module = types.ModuleType("deprecated")
    module.__getattr__ = asked.append
    monkeypatch.setitem(sys.modules, module.__name__, module)
    assert check(g(x) ** 2, x, 2 * g(x) * g(x).diff(x)).verdict == "proved"
    assert "g" not in asked
