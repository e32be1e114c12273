"""The recurrent neuron in the paper's symbols."""

from abc import ABC, abstractmethod

import sympy

from pgdverify.formulas import Expr
from pgdverify.papers.audit.notation import (
    LAM,
    differentiable,
    entry,
    g,
    g_prime,
    loss,
    loss_prime,
    symbolic_definition,
    total,
)
from pgdverify.problems.models import RecurrentNeuron
from pgdverify.symbolic.definition import Function, Vector, dot


class Neuron(ABC):
    """The recurrent neuron on the line w + x·v, for an arbitrary vector v.

    Every vector appears as its inner product with v: `u(j)` is v·u^j and `p(j)` is v·p^j. Two vectors are
    equal when those agree for every v. The lemmas take v = Δw, so that x = 1 is the next step.
    """

    x, w0, v0 = sympy.Symbol("x"), entry("w", 0), entry("v", 0)
    next_w0 = w0 + v0
    samples: Expr
    w: Expr
    """v·w."""
    v_squared: Expr

    @abstractmethod
    def output(self, j: Expr, x: Expr) -> Expr:
        """ζ^j at w + x·v."""

    @abstractmethod
    def external(self, j: Expr, x: Expr) -> Expr:
        """The inner product of ξ^j with the input weights of w + x·v."""

    @abstractmethod
    def error(self, x: Expr) -> Expr:
        """E at w + x·v."""

    def derivative(self, along_line: Expr) -> Expr:
        """v·∇ at w, of an expression in x."""
        return sympy.diff(along_line, self.x).xreplace({self.x: sympy.S.Zero})

    def s(self, j: Expr, x: Expr = 0) -> Expr:
        """S^j, by (2)."""
        return (self.w0 + x * self.v0) * self.output(j - 1, x) + self.external(j, x)

    def u(self, j: Expr) -> Expr:
        return self.v0 * self.output(j - 1, 0) + self.derivative(self.external(j, self.x))

    def p(self, j: Expr) -> Expr:
        """The true derivative of ζ^j, whatever (9) says."""
        return self.derivative(self.output(j, self.x))

    def delta_s(self, j: Expr) -> Expr:
        return self.s(j, 1) - self.s(j)

    def g_second(self, j: Expr) -> Expr:
        """g″(θ^j)."""
        return self._at_theta(g, g_prime, j)

    def loss_second(self, j: Expr) -> Expr:
        """g_j″(θ^j)."""
        return self._at_theta(lambda t: loss(j, t), lambda t: loss_prime(j, t), j)

    def _at_theta(self, f: Function, f_prime: Function, j: Expr) -> Expr:
        """The value that f″ takes, by Taylor's theorem, at some θ between this step's S^j and the next's."""
        before, change = self.s(j), self.delta_s(j)
        return 2 * (f(self.s(j, 1)) - f(before) - f_prime(before) * change) / change**2


class SizedNeuron(Neuron):
    """P inputs and J samples, both numbers, with the outputs and E taken from `Definition`."""

    def __init__(self, inputs: int, samples: int) -> None:
        self.samples = samples
        self._definition = symbolic_definition(RecurrentNeuron(bias=False), inputs, samples)
        self._w, self._v = ([entry(name, k) for k in range(inputs + 1)] for name in "wv")
        self.w, self.v_squared = dot(self._v, self._w), dot(self._v, self._v)

    def output(self, j: Expr, x: Expr) -> Expr:
        return [0, *self._definition.outputs(self._line(x))][max(j, 0)]

    def external(self, j: Expr, x: Expr) -> Expr:
        return sum(w * entry("ξ", j, k) for k, w in enumerate(self._line(x)[1:], start=1))

    def error(self, x: Expr) -> Expr:
        return self._definition.error(self._line(x))

    def _line(self, x: Expr) -> Vector:
        return [w + x * v for w, v in zip(self._w, self._v, strict=True)]


class AnyNeuron(Neuron):
    """Every P and J. P enters only through inner products, and each of those is one free symbol.

    ζ^j is an unspecified differentiable function, until `unfolded` ties it to S^j by (3).
    """

    samples = sympy.Symbol("J", integer=True)
    w, v_squared = sympy.symbols("v·w ‖v‖²")
    _zeta = differentiable("ζ", sympy.Function("p"))

    def output(self, j: Expr, x: Expr) -> Expr:
        return self._zeta(j, x)

    def external(self, j: Expr, x: Expr) -> Expr:
        return entry("w·ξ", j) + x * entry("v·ξ", j)

    def error(self, x: Expr) -> Expr:
        norm_squared = sympy.Symbol("‖w‖²") + 2 * x * self.w + x**2 * self.v_squared
        return total(lambda j: loss(j, self.s(j, x)), "j", 1, self.samples) + LAM * norm_squared

    def unfolded(self, expression: Expr, j: Expr) -> Expr:
        return expression.xreplace({self.output(j, x): g(self.s(j, x)) for x in (0, 1)})
