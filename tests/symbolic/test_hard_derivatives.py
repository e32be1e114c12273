"""Formulas whose meaning is easily lost: in reading, in splitting into pieces, or in sympy's cancellations."""

import math
from functools import partial

import numpy as np
import pytest
import sympy
from sympy import Abs, Eq, Integral, Max, Piecewise, Product, Sum, exp, floor, log, oo, sin, sqrt

import pgdverify as pv

check = partial(pv.check_derivative, time_limit=3600)

x, p, s, z = sympy.symbols("x p s z", real=True)
k, n = sympy.symbols("k n", integer=True, positive=True)
label = sympy.Symbol("y", integer=True, nonnegative=True)
m = sympy.Symbol("m", integer=True)
f = sympy.Function("f", real=True)
HINGES = Sum(Max(0, x - k), (k, 1, n))
AREA = Integral(Max(0, x - f(s)), (s, 0, 1))
LOSS = Piecewise((-log(x), label > 0), (-log(1 - x), True))
STAIR = Piecewise((x, floor(x) ** 2 > 0), (5 * x, True))

# The expression in x, its derivative, and something else.
PAIRS = {
    "superscript": ("x⁴ + x²", "4*x³ + 2*x", "2*x"),
    "power of ten": ("10⁴*x", "10000", "104"),
    "raised letter": ("x + eˣ", "1 + exp(x)", "1"),
    "two raised digits": ("x²³", "23*x^22", "8*x^7"),
    "subscript beside superscript": ("x*w₀*w⁰", "w0", "w0^2"),
    "lowered letter": ("pᵢ*x", "p_i", "pi"),
    "two kinds of phi": ("ϕ*x + φ", "ϕ", "φ"),
    "comment": ("x^2  # data\n + lambda*x^2  # penalty", "2*x + 2*λ*x", "2*x"),
    "kink in a sum": (HINGES**2 / 2, HINGES * Sum(sympy.Heaviside(x - k), (k, 1, n)), n * HINGES),
    "kink in a short sum": (HINGES.subs(n, 2), "0 if x < 1 else 1 if x < 2 else 2", "0 if x < 1 else 2"),
    "smooth sum": (Sum((x - f(k)) ** 2, (k, 1, n)), 2 * Sum(x - f(m), (m, 1, n)), Sum(x - f(k), (k, 1, n))),
    "kink in a product": (Product(Abs(x - k), (k, 1, 2)), "sign((x-1)*(x-2))*(2*x - 3)", "2*x - 3"),
    "kink up to a limit": (Integral(Abs(s), (s, 0, x)), Abs(x), None),
    "smooth integral": (Integral(exp(x * f(s)), (s, 0, 1)), Integral(f(s) * exp(x * f(s)), (s, 0, 1)), None),
    "switch that cancels": ("x^2*min(1, p/(p+q) + q/(p+q))", "2*x", "42"),
    "switch that is an identity": ("x^2*max(1, sin(x)^2 + cos(x)^2)", "2*x", "42"),
    "switch of logarithms": ("x + 4*x*sign(log(2*x) - log(x) - log(2))^2", "1", "5"),
    "switch that is 0 on one side": ("x if sqrt(x^2) > x else 5*x", "1 if x < 0 else 5", "1"),
    "whole power of a negative base": ("x^n if x < 0 else x", "n*x^(n - 1) if x < 0 else 1", "1"),
    "sign of a whole power": ("x^n", "n*x^(n - 1)", "n*abs(x)^(n - 1)"),
    "root that stays 0": ("sqrt(relu(x))", "1/(2*sqrt(x)) if x > 0 else 0", "1/(2*sqrt(abs(x)))"),
    "0/0 where a root stays 0": ("sqrt(relu(x))", None, "(1 if x > 0 else 0)/(2*sqrt(relu(x)))"),
    "log in a branch": ("abs(log(x)) if x > 0 else 5*x", "sign(log(x))/x if x > 0 else 5", "sign(x - 1)/x"),
    "log in a condition": (
        "x if x <= 0 or log(x) > 1 else 0",
        "0 if 0 < x and log(x) < 1 else 1",
        "sign(relu(x - e))",
    ),
    "integer label": (LOSS, Piecewise((-1 / x, label >= 1), (1 / (1 - x), True)), -1 / x),
    "real label": (Piecewise((x, Eq(z, 1)), (0, True)), Piecewise((1, Eq(z**3, 1)), (0, True)), 0),
    "edge of a parameter": ("x if y >= 0 else 2*x", "2 if y < 0 else 1", "1 if y > 0 else 2"),
    "sign of an integer": (x * sympy.sign(m) ** 2, Piecewise((0, Eq(m, 0)), (1, True)), 1),
    "integer factor": (Piecewise((x, m * x > 0), (2 * x, m * x < 0), (0, True)), None, "1 if m*x > 0 else 2"),
    "hinge with a label": (Max(0, 1 - m * x), "-m if m*x < 1 else 0", "-m"),
    "floor": (STAIR, "5 if 0 < x < 1 else 1", 1),
    "ceiling": (x * sympy.ceiling(x), Abs(sympy.ceiling(x)) * sympy.sign(x), floor(x)),
    "large float": (6.022e23 * x**3, sympy.diff(6.022e23 * x**3, x), 1.8066001e24 * x**2),
    "small float": (6.626e-34 * x**7, sympy.diff(6.626e-34 * x**7, x), 4.638e-33 * x**6),
    "large threshold": (Max(x, 6.022e23), "1 if x > 6.022e23 else 0", 0),
    "single precision": (sympy.Float(np.float32(0.1)) * x**3, 0.3 * x**2, 0.301 * x**2),
    "root squared": ("sqrt(x)^2", "sign(x)", "-sign(x)"),
    "log that cancels": ("exp(log(x)) + log(1 - x) - log(1 - x)", "1 if 0 < x < 1 else 7", "2"),
    "divisor that cancels": ("x*relu(x)/relu(x)", "sign(x)", "0"),
    "claim that is not real": ("x^2", "2*x", "2*sqrt(x)^2"),
    "root of a parameter": ("x*sqrt(a)*sqrt(a)", "abs(a)", "-a"),
    "divisor in a parameter": ("x*sign(a)", "a/abs(a)", "1"),
}


def claims(position):
    return [
        pytest.param(row[0], row[position], id=name)
        for name, row in PAIRS.items()
        if row[position] is not None
    ]


@pytest.mark.parametrize(("expression", "claimed"), claims(1))
def test_the_derivative_is_proved(expression, claimed):
    finding = check(expression, "x", claimed)
    assert finding.verdict == "proved", finding.explanation


@pytest.mark.parametrize(("expression", "claimed"), claims(2))
def test_something_else_is_violated(expression, claimed):
    finding = check(expression, "x", claimed)
    assert finding.verdict == "violated", finding.explanation


JUMP = Integral(Piecewise((f(s), s < x), (0, True)), (s, 0, 1))
SAWTOOTH = Sum(sin(k * x) / k, (k, 1, oo))
FALSE = {
    "kink in an integral": (AREA**2 / 2, AREA),
    "jump in an integral": (JUMP, 0),
    "series without a derivative term by term": (SAWTOOTH, SAWTOOTH.diff(x)),
    "kink that only long sums have": (Sum(Max(0, x**2 + 9 - k), (k, 1, n)), 2 * n * x),
    "switch that is 0 on a half-line": ("x if atan(x) + atan(1/x) < pi/2 else 5*x", "1"),
    "switch that is 0 on an interval": ("x*sign(asin(sin(x)) - x)^2", "1"),
    "remainder": (Piecewise((x, sympy.Mod(m, 2) > 0), (5 * x, True)), 1),
    "function that may stay 0": (x * sympy.sign(f(x)) ** 2, 1),
}


@pytest.mark.parametrize(("expression", "claimed"), FALSE.values(), ids=FALSE)
def test_a_false_claim_without_an_easy_witness_is_not_proved(expression, claimed):
    finding = check(expression, "x", claimed)
    assert finding.verdict != "proved"
    assert "could not finish" not in finding.explanation


@pytest.mark.parametrize(
    "expression",
    [
        math.pi * 1e23 * x**3,
        math.e * 1e-30 * x**7,
        (math.pi * 1e16 * x + 0.1) ** 3,
        1.2345678912 * exp(9.8765432198 * x),
        sympy.expand((0.1 * x + 1 / 7) ** 3 * (x - math.sqrt(3))),
        (x + 1e-20) * exp(x),
        x ** (math.pi / 10) + sqrt(math.pi * x - 1e-3),
        math.pi * Abs(x) - 3.14159265 * x,
    ],
    ids=lambda value: str(value)[:30],
)
def test_rounding_in_sympys_own_derivative_is_no_fault(expression):
    derivative = sympy.expand(expression.diff(x))
    assert check(expression, x, derivative).verdict != "violated"
    assert check(expression, x, derivative * (1 + 1e-4)).verdict == "violated"


def test_a_witness_gives_the_length_of_a_sum_and_no_symbol_of_ours():
    finding = check(HINGES**2 / 2, x, n * HINGES)
    terms = [finding.witness["x"] - j for j in range(1, int(finding.witness["n"]) + 1)]
    assert finding.rhs == pytest.approx(sum(max(0, t) for t in terms) * sum(t > 0 for t in terms))
    (at,) = check(STAIR, x, 1).witness.values()
    assert 0 < at < 1


def test_where_includes_its_edge_only_if_it_says_so():
    loss = "-log(x) if y > 0 else -log(1 - x)"
    assert check(loss, "x", "-1/x", where="0 <= y <= 1").witness["y"] == 0
    assert check(loss, "x", "-1/x", where="0 < y <= 1").verdict == "proved"


def test_a_branch_that_is_real_nowhere_is_refused():
    with pytest.raises(pv.InputError, match="no point of its branch for x < 0"):
        check("x^(1/3) if x < 0 else x", "x", "1")


@pytest.mark.parametrize(("claimed", "verdict"), [("0", "proved"), ("2*w_1", "violated")])
def test_a_variable_that_the_expression_lacks_is_pointed_out(claimed, verdict):
    finding = check("w_1^2", "w1", claimed)
    assert finding.verdict == verdict
    assert finding.explanation.endswith("The expression has no w1: it depends on w_1.")
    assert "has no" not in check("w_1^2", "w_1", claimed).explanation
