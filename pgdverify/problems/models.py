"""The two papers' networks. The bias is one more input, fixed at +1, and comes last."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pgdverify.arguments import flag, whole_number
from pgdverify.errors import InputError
from pgdverify.problems.activations import Activation, Logistic


@dataclass(frozen=True)
class RecurrentNeuron:
    """ζ^j = g(w₀ζ^{j−1} + w·ξ^j) from ζ⁰ = 0. Weight order: feedback, inputs, bias."""

    activation: Activation = field(default_factory=Logistic)
    bias: bool = True

    def __post_init__(self) -> None:
        _require_activation("activation", self.activation)
        object.__setattr__(self, "bias", flag("bias", self.bias))

    @property
    def output_activation(self) -> Activation:
        return self.activation

    def size(self, inputs: int) -> int:
        return 1 + inputs + self.bias

    def bias_mask(self, inputs: int) -> NDArray[np.bool_]:
        mask = np.zeros(self.size(inputs), dtype=bool)
        mask[-1] = self.bias
        return mask

    def parts(self, inputs: int) -> dict[str, NDArray[np.intp]]:
        """The positions of each kind of weight, in the shape of its array."""
        places = np.arange(self.size(inputs))
        parts = {"feedback weight": places[:1].reshape(()), "input weights": places[1 : 1 + inputs]}
        return parts | ({"bias term": places[-1:].reshape(())} if self.bias else {})

    def describe(self, inputs: int) -> str:
        return f"recurrent neuron with {inputs} input{'s' * (inputs != 1)}"


@dataclass(frozen=True)
class FeedForward:
    """A p-q-1 network with q = `hidden`. `output=None` uses `activation` in both layers.

    Weight order: output weights, output bias; then each hidden unit's input weights and bias.
    """

    hidden: int = 3
    activation: Activation = field(default_factory=Logistic)
    output: Activation | None = None
    bias: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "hidden", whole_number("hidden", self.hidden, least=1))
        _require_activation("activation", self.activation)
        _require_activation("output", self.output_activation)
        object.__setattr__(self, "bias", flag("bias", self.bias))

    @property
    def output_activation(self) -> Activation:
        return self.activation if self.output is None else self.output

    def size(self, inputs: int) -> int:
        return self.hidden + self.bias + self.hidden * (inputs + self.bias)

    def bias_mask(self, inputs: int) -> NDArray[np.bool_]:
        mask = np.zeros(self.size(inputs), dtype=bool)
        mask[self.hidden :: inputs + 1] = self.bias
        return mask

    def parts(self, inputs: int) -> dict[str, NDArray[np.intp]]:
        """The positions of each kind of weight, in the shape of its array."""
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


type Model = RecurrentNeuron | FeedForward


def _require_activation(name: str, value: object) -> None:
    if not isinstance(value, Activation):
        raise InputError(f"{name} is {value!r}; use Logistic(), Tanh() or Identity()")
