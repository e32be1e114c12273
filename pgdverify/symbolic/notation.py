"""The papers' symbols. A size is a number, or a symbol that stands for every size. Indices start at 1."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import sympy

from pgdverify.problems.models import FeedForward, Model, RecurrentNeuron
from pgdverify.symbolic.definition import Definition, Function, Vector, dot, square_error

type Expr = Any
"""A sympy expression, or a Python integer."""

LAM, ETA = sympy.symbols("λ η")


def _differentiable(name: str, derivative: Function | Callable[..., Expr]) -> Any:
    """A function of which sympy knows nothing but the name of its derivative in the last argument."""
    return type(name, (sympy.Function,), {"fdiff": lambda self, argindex=1: derivative(*self.args)})


g_prime = sympy.Function("g′")
g = _differentiable("g", g_prime)


def entry(name: str, *indices: Expr) -> Expr:
    if all(isinstance(index, int) for index in indices):
        return sympy.Symbol(f"{name}{list(indices)}".replace(" ", ""))
    return sympy.IndexedBase(name)[indices]


def total(term: Function, index: str, first: Expr, last: Expr) -> Expr:
    """Σ term(index) from `first` to `last`, written out if both are numbers."""
    return _repeat(sympy.Add, sympy.Sum, term, index, first, last)


def product(factor: Function, index: str, first: Expr, last: Expr) -> Expr:
    """Like `total`. An empty product is 1."""
    return _repeat(sympy.Mul, sympy.Product, factor, index, first, last)


def _repeat(written_out: Any, symbolic: Any, term: Function, index: str, first: Expr, last: Expr) -> Expr:
    if isinstance(first, int) and isinstance(last, int):
        return written_out(*map(term, range(first, last + 1)))
    symbol = sympy.Symbol(index, integer=True)
    return symbolic(term(symbol), (symbol, first, last))


def loss(j: Expr, t: Expr) -> Expr:
    """g_j(t) = ½ (O^j − g(t))²."""
    return square_error(entry("O", j), g(t))


def loss_prime(j: Expr, t: Expr) -> Expr:
    """g_j′(t)."""
    free = sympy.Symbol("free")
    return loss(j, free).diff(free).xreplace({free: t})


def _definition(model: Model, inputs: int, samples: int) -> Definition:
    rows = range(1, samples + 1)
    data = [[entry("ξ", j, k) for k in range(1, inputs + 1)] for j in rows]
    return Definition(model, data, [entry("O", j) for j in rows], g, g, LAM)


class Network:
    """A p-q-1 network on J samples. w(0, i) is an output weight, and w(i, k) a weight of hidden unit i."""

    def __init__(self, p: Expr, q: Expr, samples: Expr) -> None:
        self.p, self.q, self.samples = p, q, samples

    def w(self, i: Expr, k: Expr) -> Expr:
        return entry("w₀", k) if i == 0 else entry("w", i, k)

    def xi(self, j: Expr, k: Expr) -> Expr:
        return entry("ξ", j, k)

    def hidden_input(self, j: Expr, i: Expr) -> Expr:
        """w_i·ξ^j."""
        return total(lambda k: self.w(i, k) * self.xi(j, k), "k", 1, self.p)

    def output_input(self, j: Expr) -> Expr:
        """w₀·G(Vξ^j)."""
        return total(lambda i: self.w(0, i) * g(self.hidden_input(j, i)), "i", 1, self.q)

    def error(self) -> Expr:
        """(2.2), in a form that admits symbolic sizes."""
        outer = total(lambda i: self.w(0, i) ** 2, "i", 1, self.q)
        inner = total(lambda i: total(lambda k: self.w(i, k) ** 2, "k", 1, self.p), "i", 1, self.q)
        return total(lambda j: loss(j, self.output_input(j)), "j", 1, self.samples) + LAM * (outer + inner)

    def places(self) -> list[tuple[int, int]]:
        """The (i, k) of every weight, in the library's order. For numerical sizes, as is `definition`."""
        units, inputs = range(1, self.q + 1), range(1, self.p + 1)
        return [(0, i) for i in units] + [(i, k) for i in units for k in inputs]

    def definition(self) -> Definition:
        return _definition(FeedForward(self.q, bias=False), self.p, self.samples)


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
        self._definition = _definition(RecurrentNeuron(bias=False), inputs, samples)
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
    _zeta = _differentiable("ζ", sympy.Function("p"))

    def output(self, j: Expr, x: Expr) -> Expr:
        return self._zeta(j, x)

    def external(self, j: Expr, x: Expr) -> Expr:
        return entry("w·ξ", j) + x * entry("v·ξ", j)

    def error(self, x: Expr) -> Expr:
        norm_squared = sympy.Symbol("‖w‖²") + 2 * x * self.w + x**2 * self.v_squared
        return total(lambda j: loss(j, self.s(j, x)), "j", 1, self.samples) + LAM * norm_squared

    def unfolded(self, expression: Expr, j: Expr) -> Expr:
        return expression.xreplace({self.output(j, x): g(self.s(j, x)) for x in (0, 1)})
