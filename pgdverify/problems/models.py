"""Models. The bias is one more input, fixed at +1, and comes last."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from pgdverify.arguments import Floats, whole_number
from pgdverify.errors import InputError
from pgdverify.kernels.network import Network
from pgdverify.parts import Part, setting
from pgdverify.problems.activations import Activation, Identity, Logistic
from pgdverify.wording import counted

type Backward = Callable[[Floats], Floats]
"""From the loss's slope in each output, (runs, J), to the gradient, (runs, size)."""


class Model(Part, ABC):
    """An `inputs` that is a number counts the data's columns. An array of inputs has the bias column too."""

    family = "model"
    smooth: ClassVar[bool] = False
    """Whether the outputs' gradient is continuous, which the theorems on gradient descent assume."""
    sequential: ClassVar[bool] = False
    """Whether a sample's output depends on the samples before it."""
    bias: bool = False
    activation: Activation = Identity()
    """That of the first layer, whose weights come last, a row for each of its `units`."""

    @abstractmethod
    def size(self, inputs: int) -> int: ...

    @abstractmethod
    def parts(self, inputs: int) -> dict[str, NDArray[np.intp]]:
        """The positions of each kind of weight, in the shape of its array. Biases have "bias" in their name."""

    @abstractmethod
    def describe(self, inputs: int) -> str: ...

    @abstractmethod
    def forward(self, weights: Floats, inputs: Floats) -> tuple[Floats, Backward]:
        """The outputs (runs, J) for weights (runs, size), and the way back. No run's bits depend on another."""

    @property
    def output_activation(self) -> Activation:
        return self.activation

    @property
    def units(self) -> int:
        return 1

    @property
    def outer(self) -> int:
        """How many of the first weights make up the papers' w₀."""
        return 0

    def bias_mask(self, inputs: int) -> NDArray[np.bool_]:
        mask = np.zeros(self.size(inputs), dtype=bool)
        for name, places in self.parts(inputs).items():
            mask[places] = "bias" in name
        return mask

    def curvature_bound(self, inputs: Floats, loss_curvature: float) -> float:
        """A bound on C that holds at all weights. Those that depend on the weights' size are in `bounds`."""
        return math.inf

    def network(self, inputs: Floats, targets: Floats, free_bias: bool) -> Network | None:
        """The model with its squared error as the kernels read it, if they have it."""
        return None


def _activation(name: str, value: object) -> Activation:
    if not isinstance(value, Activation):
        raise InputError(f"{name} is {value!r}; use Logistic(), Tanh() or Identity()")
    return value


def _network(model: Model, hidden: int, inputs: Floats, targets: Floats, free_bias: bool) -> Network:
    first, last = ((g.kind, g.slope) for g in (model.activation, model.output_activation))
    size = model.size(inputs.shape[1] - model.bias)
    return Network(inputs, targets, hidden, size, model.bias, free_bias, first, last)


@dataclass(frozen=True)
class RecurrentNeuron(Model):
    """ζ^j = g(w₀ζ^{j−1} + w·ξ^j) from ζ⁰ = 0. Weight order: feedback, inputs, bias."""

    name = "recurrent"
    smooth = True
    sequential = True
    activation: Activation = setting(Logistic(), _activation)
    bias: bool = True

    @property
    def outer(self) -> int:
        return 1

    def size(self, inputs: int) -> int:
        return 1 + inputs + self.bias

    def parts(self, inputs: int) -> dict[str, NDArray[np.intp]]:
        places = np.arange(self.size(inputs))
        parts = {"feedback weight": places[:1].reshape(()), "input weights": places[1 : 1 + inputs]}
        return parts | ({"bias term": places[-1:].reshape(())} if self.bias else {})

    def describe(self, inputs: int) -> str:
        return f"recurrent neuron with {counted(inputs, 'input')}"

    def forward(self, weights: Floats, inputs: Floats) -> tuple[Floats, Backward]:
        feedback, sums = weights[:, 0], np.matvec(inputs, weights[:, 1:])
        states = np.zeros((len(weights), 1 + len(inputs)))
        for j in range(len(inputs)):
            sums[:, j] += feedback * states[:, j]
            states[:, j + 1] = self.activation(sums[:, j])

        def backward(slopes: Floats) -> Floats:
            signals, later = self.activation.derivative(sums), np.zeros(len(weights))
            for j in reversed(range(len(inputs))):
                signals[:, j] *= slopes[:, j] + feedback * later
                later = signals[:, j]
            return np.column_stack([np.vecdot(signals, states[:, :-1]), np.vecmat(signals, inputs)])

        return states[:, 1:], backward

    def network(self, inputs: Floats, targets: Floats, free_bias: bool) -> Network:
        return _network(self, 0, inputs, targets, free_bias)

    def settings(self) -> dict[str, object]:
        g = self.activation
        return {"model": self.name, "activation": g.name, "slope": g.slope, "bias": self.bias}


@dataclass(frozen=True)
class FeedForward(Model):
    """A p-q-1 network with q = `hidden`. `output=None` uses `activation` in both layers.

    Weight order: output weights, output bias; then each hidden unit's input weights and bias.
    """

    name = "feedforward"
    smooth = True
    hidden: int = setting(3, lambda name, value: whole_number(name, value, least=1), "hidden units")
    activation: Activation = setting(Logistic(), _activation)
    output: Activation | None = setting(None, lambda name, g: None if g is None else _activation(name, g))
    bias: bool = True

    @property
    def units(self) -> int:
        return self.hidden

    @property
    def outer(self) -> int:
        return self.hidden + self.bias

    @property
    def output_activation(self) -> Activation:
        return self.activation if self.output is None else self.output

    def size(self, inputs: int) -> int:
        return self.hidden + self.bias + self.hidden * (inputs + self.bias)

    def parts(self, inputs: int) -> dict[str, NDArray[np.intp]]:
        outer, inner = np.split(np.arange(self.size(inputs)), [self.hidden + self.bias])
        units = inner.reshape(self.hidden, -1)
        if not self.bias:
            return {"output weights": outer, "hidden weights": units}
        return {
            "output weights": outer[:-1],
            "output bias": outer[-1:].reshape(()),
            "hidden weights": units[:, :-1],
            "hidden biases": units[:, -1],
        }

    def describe(self, inputs: int) -> str:
        return f"{inputs}-{self.hidden}-1 network"

    def forward(self, weights: Floats, inputs: Floats) -> tuple[Floats, Backward]:
        outer, units = (
            weights[:, : self.hidden],
            weights[:, self.outer :].reshape(len(weights), self.hidden, -1),
        )
        sums = units @ inputs.T
        hidden = self.activation(sums)
        totals = np.vecmat(outer, hidden) + (weights[:, self.hidden, None] if self.bias else 0)

        def backward(slopes: Floats) -> Floats:
            signals = slopes * self.output_activation.derivative(totals)
            inner = (outer[:, :, None] * self.activation.derivative(sums) * signals[:, None]) @ inputs
            bias = [signals.sum(axis=1)] * self.bias
            return np.column_stack([np.matvec(hidden, signals), *bias, inner.reshape(len(weights), -1)])

        return self.output_activation(totals), backward

    def network(self, inputs: Floats, targets: Floats, free_bias: bool) -> Network:
        return _network(self, self.hidden, inputs, targets, free_bias)

    def settings(self) -> dict[str, object]:
        g, output = self.activation, self.output_activation
        settings = {
            "model": self.name,
            "hidden": self.hidden,
            "output": output.name,
            "output_slope": output.slope,
        }
        return settings | {"activation": g.name, "slope": g.slope, "bias": self.bias}


@dataclass(frozen=True)
class Linear(Model):
    """w·ξ, with no hidden layer and no activation. Weight order: inputs, bias."""

    name = "linear"
    smooth = True
    bias: bool = True

    def size(self, inputs: int) -> int:
        return inputs + self.bias

    def parts(self, inputs: int) -> dict[str, NDArray[np.intp]]:
        return {"input weights": np.arange(inputs)} | ({"bias term": np.array(inputs)} if self.bias else {})

    def describe(self, inputs: int) -> str:
        return f"linear model with {counted(inputs, 'input')}"

    def forward(self, weights: Floats, inputs: Floats) -> tuple[Floats, Backward]:
        return np.matvec(inputs, weights), lambda slopes: np.vecmat(slopes, inputs)

    def curvature_bound(self, inputs: Floats, loss_curvature: float) -> float:
        # ‖X‖² is at most the sum of its squares, which is raised here by more than rounding can take from it.
        squares = float(np.square(inputs).sum()) * (1 + 2.0**-51 * inputs.size) + np.finfo(float).tiny
        return float(loss_curvature * squares / 2)
