"""The definition of E: (2.2) of Shao, Wu and Liu, and (1) to (5) of Ding and Wang.

It uses only +, −, × and ÷, so the same lines serve sympy's symbols and mpmath's numbers. It holds no
derivative, which makes it independent of the printed formulas and of the kernels that it is compared with.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pgdverify.errors import InputError
from pgdverify.problems.activations import Activation, Identity, Logistic, Tanh
from pgdverify.problems.models import FeedForward, Model, RecurrentNeuron

type Number = Any
"""A sympy expression or an mpmath number; neither library is typed."""
type Vector = Sequence[Number]
type Function = Callable[[Number], Number]


def activation_function(activation: Activation, library: Any, slope: Number) -> Function:
    """g, built from the `exp` and `tanh` of `library`. `slope` is the logistic's, in the library's type."""
    functions: dict[type[Activation], Function] = {
        Logistic: lambda t: 1 / (1 + library.exp(-slope * t)),
        Tanh: library.tanh,
        Identity: lambda t: t,
    }
    return functions[type(activation)]


def dot(left: Vector, right: Vector) -> Number:
    return sum(a * b for a, b in zip(left, right, strict=True))


def square_error(target: Number, output: Number) -> Number:
    return (target - output) ** 2 / 2


def recurrent_input(weights: Vector, previous: Number, inputs: Vector) -> Number:
    """S^j = w·u^j, where u^j is the previous output followed by the inputs."""
    return dot(weights, [previous, *inputs])


@dataclass(frozen=True)
class Definition:
    """E on one data set. `model` gives the shape alone: `activation` and `output` stand for its activations.

    `biases` says whether the penalty covers the biases. Samples are numbered from 0.
    """

    model: Model
    inputs: Sequence[Vector]
    targets: Vector
    activation: Function
    output: Function
    lam: Number
    biases: bool = True

    @property
    def size(self) -> int:
        return self.model.size(len(self.inputs[0]))

    def error(self, weights: Vector) -> Number:
        return self.data_error(weights) + self.penalty(weights)

    def data_error(self, weights: Vector) -> Number:
        return sum(map(square_error, self.targets, self.outputs(weights), strict=False))

    def sample_error(self, weights: Vector, sample: int) -> Number:
        """One sample's square error and a J-th of the penalty, so that the samples' errors add up to E."""
        rows = self.inputs[0 if self.model.sequential else sample : sample + 1]
        *_, output = self._outputs(weights, rows)
        return square_error(self.targets[sample], output) + self.penalty(weights) / len(self.targets)

    def penalty(self, weights: Vector) -> Number:
        is_bias = self.model.bias_mask(len(self.inputs[0]))
        return self.lam * sum(
            w**2 for w, bias in zip(weights, is_bias, strict=True) if self.biases or not bias
        )

    def outputs(self, weights: Vector) -> Iterator[Number]:
        return self._outputs(weights, self.inputs)

    def _outputs(self, weights: Vector, rows: Sequence[Vector]) -> Iterator[Number]:
        defined = {RecurrentNeuron: self._recurrent, FeedForward: self._feed_forward}
        if type(self.model) not in defined:
            raise InputError(f"{self.model!r} has no definition in exact arithmetic")
        output = 0
        for row in rows:
            output = defined[type(self.model)](weights, output, self._with_bias(row))
            yield output

    def _recurrent(self, weights: Vector, previous: Number, inputs: Vector) -> Number:
        return self.activation(recurrent_input(weights, previous, inputs))

    def _feed_forward(self, weights: Vector, previous: Number, inputs: Vector) -> Number:
        outer = self.model.outer
        hidden = [
            self.activation(dot(weights[first : first + len(inputs)], inputs))
            for first in range(outer, len(weights), len(inputs))
        ]
        return self.output(dot(weights[:outer], self._with_bias(hidden)))

    def _with_bias(self, values: Vector) -> Vector:
        return [*values, 1] if self.model.bias else values
