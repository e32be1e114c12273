"""A model, its data and a penalty, evaluated by the compiled kernels."""

import copy
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pgdverify.arguments import Floats, require_memory
from pgdverify.data.dataset import Dataset
from pgdverify.errors import InputError
from pgdverify.kernels import analysis, jobs
from pgdverify.kernels.network import Network
from pgdverify.problems.error_function import ErrorFunction, Positions
from pgdverify.problems.models import FeedForward, Model, RecurrentNeuron
from pgdverify.problems.penalties import L2

# The kernels keep about this many copies of the weights, and a run a block of its path besides.
WORKING_COPIES = 32


class Problem(ErrorFunction):
    """E(w) = ½ Σ (target − output)² + λ‖w‖²."""

    def __init__(self, model: Model, data: Dataset, penalty: L2) -> None:
        if not isinstance(model, RecurrentNeuron | FeedForward):
            raise InputError(f"model is {model!r}; use RecurrentNeuron(...) or FeedForward(...)")
        if not isinstance(data, Dataset):
            raise InputError(f"data is a {type(data).__name__}; use Dataset(inputs, targets)")
        if not isinstance(penalty, L2):
            raise InputError(f"penalty is {penalty!r}; use L2(lam), or an Objective for any other penalty")
        self.model, self.data, self.penalty = model, data, penalty
        self.size = model.size(self._inputs)
        require_memory(f"a model of {self.size} weights", WORKING_COPIES * self.size, "lower hidden")
        self.network = Network(
            inputs=np.column_stack([data.inputs, np.ones(len(data))]) if model.bias else data.inputs,
            targets=np.ascontiguousarray(data.targets),
            hidden=model.hidden if isinstance(model, FeedForward) else 0,
            size=self.size,
            bias=model.bias,
            free_bias=model.bias and not penalty.biases,
            activation=(model.activation.kind, model.activation.slope),
            output=(model.output_activation.kind, model.output_activation.slope),
        )

    def __repr__(self) -> str:
        return f"Problem({self.model!r}, {self.data!r}, {self.penalty!r})"

    @property
    def _inputs(self) -> int:
        return int(self.data.inputs.shape[1])

    @property
    def lam(self) -> float:
        return self.penalty.lam

    @cached_property
    def penalised(self) -> NDArray[np.bool_]:
        return ~self.biases | self.penalty.biases

    @property
    def biases(self) -> NDArray[np.bool_]:
        return self.model.bias_mask(self._inputs)

    def parts(self) -> dict[str, Positions]:
        return {name: places.ravel() for name, places in self.model.parts(self._inputs).items()}

    def label(self, position: int) -> str:
        for name, places in self.model.parts(self._inputs).items():
            for index in np.argwhere(places == position).tolist():
                return f"{name}{index or ''}"
        raise IndexError(position)

    def with_lam(self, lam: float) -> Problem:
        """The same problem at another λ. The two share their data."""
        problem = copy.copy(self)
        problem.penalty = replace(self.penalty, lam=lam)
        return problem

    def describe(self) -> str:
        return f"{self.model.describe(self._inputs)} on {self.data.name}"

    def settings(self) -> dict[str, object]:
        model = self.model
        settings: dict[str, object] = {
            "data": self.data.name,
            "samples": len(self.data),
            "inputs": self._inputs,
        }
        if isinstance(model, FeedForward):
            output = model.output_activation
            settings |= {"model": "feedforward", "hidden": model.hidden}
            settings |= {"output": output.name, "output_slope": output.slope}
        else:
            settings["model"] = "recurrent"
        return settings | {
            "activation": model.activation.name,
            "slope": model.activation.slope,
            "bias": self.network.bias,
            "free_biases": self.network.free_bias,
            "lambda": self.lam,
        }

    def measure(self, states: Floats, gradients: Floats | None = None) -> jobs.History:
        return jobs.measure(self.network, np.ascontiguousarray(states), self.lam, gradients)

    def hessian_products(self, weights: Floats, directions: Floats) -> Floats:
        directions = np.ascontiguousarray(directions)
        return analysis.hessian_products(self.network, np.ascontiguousarray(weights), directions, self.lam)

    def rounding_errors(self, states: Floats) -> Floats:
        return analysis.rounding_errors(self.network, np.ascontiguousarray(states), self.lam)

    def batch_constants(self, starts: Floats, moves: Floats) -> Floats:
        return analysis.batch_constants(
            self.network, np.ascontiguousarray(starts), np.ascontiguousarray(moves)
        )
