"""`Objective`: the user's own error function."""

import importlib.util
import math
import pickle
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pgdverify.arguments import Floats, non_negative, require_memory, whole_number
from pgdverify.errors import InputError
from pgdverify.kernels.jobs import History
from pgdverify.objectives.curvature import Hessian, step_constants
from pgdverify.objectives.function import Function, from_callables, length
from pgdverify.objectives.noise import NoiseMeter, gradient_roundoff
from pgdverify.objectives.parameters import Parameters, one_vector
from pgdverify.objectives.penalty import bias_mask, read_penalty
from pgdverify.objectives.taylor import taylor_test
from pgdverify.problems.error_function import Arithmetic, ErrorFunction, Positions
from pgdverify.training.run import DOUBLE_ROUNDOFF

# C_m is given only if its error is below this share of it, or of the curvature that the step size tolerates.
CONSTANT_SHARE = 1e-2
STEP_SHARE = 1e-4
# Measuring noise keeps about this many copies of the weights.
WORKING_COPIES = 128


class Objective(ErrorFunction):
    """E = data_error(w) + penalty(w), for `size` weights in one NumPy vector.

    `gradient` is that of `data_error` alone. `penalty` is None, `L2(lam)`, a formula in `w` that is summed
    over the weights, a formula in `w[0]`, `w[1]`, …, or a pair of functions (value, gradient). `biases` lists
    the positions that `L2(lam, biases=False)` leaves out. `curvature_bound` is an a priori C, if one is
    known: half a bound on the eigenvalues of the Hessian of `data_error` or, if the penalty is not L2, of E.
    """

    _names: Sequence[str] | None = None
    _parameters: Parameters | None = None

    def __init__(
        self,
        data_error: Callable[[Floats], Any],
        gradient: Callable[[Floats], Any],
        size: int,
        penalty: Any = None,
        *,
        biases: Any = None,
        curvature_bound: float | None = None,
        name: str = "objective",
    ) -> None:
        function = from_callables("data_error", data_error, gradient, whole_number("size", size, least=1))
        self._assemble(function, penalty, biases, curvature_bound, name)

    @classmethod
    def from_sympy(
        cls,
        expression: Any,
        variables: Any,
        penalty: Any = None,
        *,
        biases: Any = None,
        curvature_bound: float | None = None,
        name: str = "formula",
    ) -> Self:
        """The data error is a sympy expression or text, and the weights are `variables` in their order.

        A penalty formula and `biases` may use the variables' names.
        """
        from pgdverify.objectives import formulas

        objective = cls.__new__(cls)
        objective._names = names = formulas.variable_names(variables)
        formula = formulas.read_formula("expression", expression, names)
        formulas.require_known("expression", formula, names, "add it to variables, or put its value in")
        function = formulas.joint_function("expression", formula, names)
        return objective._assemble(function, penalty, biases, curvature_bound, name)

    @classmethod
    def from_torch(
        cls,
        module: Any,
        loss: Callable[..., Any],
        inputs: Any,
        targets: Any = None,
        penalty: Any = None,
        *,
        biases: Any = None,
        curvature_bound: float | None = None,
        name: str = "PyTorch module",
    ) -> Self:
        """The data error is `loss(module(inputs), targets)`, on a copy of the module in float64.

        A tuple of inputs is several arguments. `penalty` may also be a function of the module.
        """
        _require_package("torch")
        from pgdverify.objectives.torch_module import TorchParameters

        objective = cls.__new__(cls)
        objective._parameters = parameters = TorchParameters(module, inputs)
        function = parameters.data_error(loss, targets)
        penalty = parameters.penalty(penalty) if _is_code(penalty) else penalty
        return objective._assemble(function, penalty, biases, curvature_bound, name)

    @classmethod
    def from_jax(
        cls,
        function: Callable[..., Any],
        parameters: Any,
        penalty: Any = None,
        *,
        args: tuple[Any, ...] = (),
        biases: Any = None,
        curvature_bound: float | None = None,
        name: str = "JAX function",
    ) -> Self:
        """The data error is `function(parameters, *args)`, in float64, for a pytree like `parameters`.

        `penalty` may also be a function of the pytree.
        """
        _require_package("jax")
        from pgdverify.objectives.jax_function import JaxParameters

        objective = cls.__new__(cls)
        objective._parameters = layout = JaxParameters(parameters)
        if not isinstance(args, tuple | list):
            raise InputError(f"args is a {type(args).__name__}; give a tuple, such as args=(inputs,)")
        data_error = layout.function("function", function, tuple(args))
        penalty = layout.function("penalty", penalty) if _is_code(penalty) else penalty
        return objective._assemble(data_error, penalty, biases, curvature_bound, name)

    def _assemble(
        self, function: Function, penalty: Any, biases: Any, curvature_bound: float | None, name: str
    ) -> Self:
        self.size, self.name = function.size, str(name)
        self.notes = function.notes
        require_memory(f"an objective of {self.size} weights", WORKING_COPIES * self.size, "use fewer")
        mask = bias_mask(biases, self.size, self._names)
        if mask is None and self._parameters is not None:
            mask = self._parameters.biases()
        self._biases = np.zeros(self.size, dtype=bool) if mask is None else mask
        self._penalty = read_penalty(penalty, self.size, mask, self._names)
        if biases is not None and getattr(penalty, "biases", True):
            raise InputError("biases is given, but only L2(lam, biases=False) leaves them out; use that")
        self.functions = (function, self._penalty.function) if self._penalty.function else (function,)
        """The data error, and the penalty unless it is L2."""
        self._decay = 2 * (self.lam or 0.0) * self.penalised
        self._hessians: tuple[bytes, list[Hessian]] = (b"", [])
        if curvature_bound is not None:
            self.curvature_bound = non_negative("curvature_bound", curvature_bound)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        from pgdverify.objectives.pickling import pickled

        return pickle.loads, (pickled(self),)

    def __copy__(self, memo: object = None) -> Self:
        """Copies share their code, which need not be fit to pickle."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    __deepcopy__ = __copy__

    def __repr__(self) -> str:
        return f"<Objective: {self.describe()}>"

    @property
    def start(self) -> Floats:
        """The weights that the module or the pytree had when this objective was made."""
        return self._layout.start

    def flatten(self, parameters: Any) -> NDArray[np.floating[Any]]:
        """A copy of the parameters as one weight vector, in float32 if they are kept in it.

        PyTorch: the module, or its parameters with or without names. JAX: the pytree. Otherwise, the vector.
        """
        if self._parameters is not None:
            return self._parameters.join(self._parameters.arrays(parameters))
        weights = one_vector([parameters])
        return super().flatten(weights).astype(weights.dtype)

    def unflatten(self, w: ArrayLike) -> Any:
        """PyTorch: a dict for `module.load_state_dict(..., strict=False)`. JAX: the pytree."""
        return self._layout.unflatten(self.weight_vector("w", w))

    @property
    def _layout(self) -> Parameters:
        if self._parameters is None:
            raise InputError(
                "only from_torch and from_jax give an Objective parameters; use the vector itself"
            )
        return self._parameters

    def label(self, position: int) -> str:
        if self._parameters is not None:
            return self._parameters.label(position)
        return self._names[position] if self._names else super().label(position)

    def parts(self) -> dict[str, Positions]:
        return {} if self._parameters is None else self._parameters.parts()

    @property
    def biases(self) -> NDArray[np.bool_]:
        return self._biases

    def arithmetics(self) -> tuple[Arithmetic, ...]:
        ways = self.functions[0].arithmetics
        return tuple(way._replace(gradient=partial(self._with_penalty, way.gradient)) for way in ways)

    def _with_penalty(self, data_gradient: Callable[[Floats], Floats], weights: Floats) -> Floats:
        with np.errstate(all="ignore"):
            gradient: Floats = data_gradient(weights) + self._decay * weights
            if penalty := self._penalty.function:
                own = penalty.arithmetics[0].gradient if penalty.arithmetics else penalty.gradient_or_nan
                gradient += own(weights)
        return gradient

    @property
    def lam(self) -> float | None:
        return self._penalty.lam

    @property
    def penalised(self) -> NDArray[np.bool_]:
        return self._penalty.penalised

    def describe(self) -> str:
        return f"{self.name} with {self.size:,} weight{'s' * (self.size != 1)}"

    def settings(self) -> dict[str, object]:
        settings: dict[str, object] = {"model": self.name, "weights": self.size}
        if self.lam is None:
            return settings | {"penalty": self._penalty.text}
        return settings | {"free_biases": not self.penalised.all(), "lambda": self.lam}

    def weight_bound(self, level: float) -> float | None:
        return self._penalty.weight_bound(level) if self.lam is None else super().weight_bound(level)

    def measure(self, states: Floats, gradients: Floats | None = None) -> History:
        history = np.empty((len(History._fields), len(states)))
        with np.errstate(all="ignore"):
            for entry, weights in enumerate(states):
                values, slopes = zip(*(function(weights) for function in self.functions), strict=True)
                decay = self._decay * weights
                gradient = sum(slopes, decay)
                error = sum(values) + decay @ weights / 2
                history[:, entry] = error, length(gradient), length(weights), values[0]
                if gradients is not None:
                    gradients[entry] = gradient
        return History(*history)

    def penalty_gradient(self, weights: Floats) -> Floats:
        own = self._penalty.function
        return own.gradient_or_nan(weights) if own else super().penalty_gradient(weights)

    def precision_at(self, weights: Floats) -> float:
        return max(gradient_roundoff(function, weights) for function in self.functions)

    def rounding_errors(self, states: Floats) -> Floats:
        """Measured, since the arithmetic inside is not known: estimates with a wide margin, not bounds."""
        meters = [NoiseMeter(function) for function in self.functions]
        errors = np.empty((2, len(states)))
        with np.errstate(all="ignore"):
            for entry, weights in enumerate(states):
                decay = self._decay * weights
                errors[:, entry] = (self.size + 2) * (decay @ weights) / 2, 2 * length(decay)
                errors[:, entry] *= DOUBLE_ROUNDOFF
                for function, meter in zip(self.functions, meters, strict=True):
                    value, gradient = function(weights)
                    noise = meter.at(weights, value)
                    errors[0, entry] += noise.value + DOUBLE_ROUNDOFF * abs(value)
                    errors[1, entry] += length(noise.gradient) + DOUBLE_ROUNDOFF * length(gradient)
        return errors

    def batch_constants(self, starts: Floats, moves: Floats) -> Floats:
        """NaN also where noise leaves less than two digits."""
        with np.errstate(all="ignore"):
            results = sum(step_constants(function, starts, moves) for function in self.functions)
            constants, errors = np.asarray(results)
            known = errors <= CONSTANT_SHARE * np.abs(constants)
            # A constant near 0 has no digits, yet is known well enough beside 1/η = ‖∇E‖ / ‖Δw‖.
            flat = ~known & (np.abs(constants) <= errors / CONSTANT_SHARE)
            slopes = self.measure(starts[flat]).gradient_norm
            known[flat] = errors[flat] * np.linalg.norm(moves[flat], axis=1) < STEP_SHARE * slopes
            # An excess over the a priori bound that is within the error shows nothing.
            within = constants - errors <= self.curvature_bound
            constants[within] = np.minimum(constants[within], self.curvature_bound)
        constants[~known] = math.nan
        return np.asarray(constants)

    def hessian_products(self, weights: Floats, directions: Floats) -> Floats:
        with np.errstate(all="ignore"):
            parts = (hessian.products(directions) for hessian in self._hessians_at(weights))
            return sum(parts, self._decay * directions)

    def hessian_error(self, weights: Floats, units: Floats | float = 1.0) -> float:
        with np.errstate(all="ignore"):
            return sum(hessian.error(units) for hessian in self._hessians_at(weights))

    def _hessians_at(self, weights: Floats) -> list[Hessian]:
        # Lanczos asks for many products at one point, one at a time.
        latest = self._hessians
        if latest[0] != weights.tobytes():
            latest = self._hessians = (weights.tobytes(), [Hessian(part, weights) for part in self.functions])
        return latest[1]

    def gradient_is_wrong(self, weights: Floats) -> bool:
        return any(taylor_test(function, weights).faults for function in self.functions if function.supplied)


def _is_code(penalty: Any) -> bool:
    return callable(penalty) and not hasattr(penalty, "free_symbols")


def _require_package(name: str) -> None:
    if importlib.util.find_spec(name) is None:
        raise ModuleNotFoundError(f"from_{name} needs {name}; install it with: pip install {name}", name=name)
