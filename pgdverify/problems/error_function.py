"""What training and the claims need of an error function, whether compiled or the user's own."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pgdverify.arguments import Floats, finite_array, real_array, require_memory
from pgdverify.errors import InputError
from pgdverify.kernels.jobs import History

type Positions = NDArray[np.intp]


class Arithmetic(NamedTuple):
    """One way in which the user's loop may compute the gradient."""

    name: str
    """For messages, such as "float32" or "bfloat16 mixed precision". Several may share a name."""
    roundoff: float
    """That of the coarsest type that it computes in."""
    gradient: Callable[[Floats], Floats]
    """At one weight vector, as float64; NaN if this arithmetic fails."""


class ErrorFunction(ABC):
    """E = F + penalty, where F is the data error. `states`, `starts` and `moves` hold one weight vector a row."""

    size: int
    curvature_bound: float = math.inf
    """A bound on C that the user knows to hold everywhere; ∞ if there is none."""
    notes: tuple[str, ...] = ()
    """Sentences on the model that reports repeat."""

    @property
    @abstractmethod
    def lam(self) -> float | None:
        """λ if the penalty is λ‖w‖² over the `penalised` weights; None for any other penalty."""

    @property
    @abstractmethod
    def penalised(self) -> NDArray[np.bool_]: ...

    @abstractmethod
    def describe(self) -> str:
        """A few words for a report's title."""

    @abstractmethod
    def settings(self) -> dict[str, object]:
        """What defines the problem, as values that JSON can hold."""

    @abstractmethod
    def measure(self, states: Floats, gradients: Floats | None = None) -> History:
        """E, ‖∇E‖, ‖w‖ and F at each state. `gradients`, if given, receives ∇E."""

    @abstractmethod
    def hessian_products(self, weights: Floats, directions: Floats) -> Floats:
        """∇²E times each row of `directions`."""

    @abstractmethod
    def rounding_errors(self, states: Floats) -> Floats:
        """Two rows: bounds on the rounding in the computed E, and on the norm of that in ∇E, at each state."""

    @abstractmethod
    def batch_constants(self, starts: Floats, moves: Floats) -> Floats:
        """C_m = (ΔF − ∇F·Δw) / ‖Δw‖² for the move Δw from each start; NaN where the move is 0.

        Where `lam` is None, the penalty has no separate term in (23), so E takes the place of F.
        """

    @property
    def biases(self) -> NDArray[np.bool_]:
        """The weights that are known to be biases, whether or not the penalty covers them."""
        return np.zeros(self.size, dtype=bool)

    def parts(self) -> dict[str, Positions]:
        """The weights in groups, under the names that the user knows. If there are any, each weight is in one."""
        return {}

    def label(self, position: int) -> str:
        """What the user calls the weight at this position."""
        return f"w[{position}]"

    def flatten(self, parameters: Any) -> NDArray[np.floating[Any]]:
        """A copy of the parameters, as the user's loop holds them, as one weight vector."""
        weights = real_array("parameters", parameters).flatten()
        if len(weights) != self.size:
            raise InputError(
                f"parameters holds {len(weights)} numbers; give this objective's {self.size} as one vector"
            )
        return weights

    def arithmetics(self) -> tuple[Arithmetic, ...]:
        """The ways in which the user's loop may compute ∇E, that of the parameters' own type first."""
        return ()

    def penalty_gradient(self, weights: Floats) -> Floats:
        slopes: Floats = 2 * (self.lam or 0.0) * self.penalised * weights
        return slopes

    def precision_at(self, weights: Floats) -> float:
        """The unit roundoff of the arithmetic in which ∇E is computed near `weights`."""
        return 2.0**-53

    def hessian_error(self, weights: Floats, units: Floats | float = 1.0) -> float:
        """How far the Hessian's eigenvalues, with each weight in its unit, may be off beyond double rounding."""
        return 0.0

    def gradient_is_wrong(self, weights: Floats) -> bool:
        """Whether the gradient, where the user supplied it, is shown not to be E's near `weights`."""
        return False

    def weight_bound(self, level: float) -> float | None:
        """A bound on the norm of the penalised weights wherever the penalty is at most `level`, if there is one."""
        return math.sqrt(level) / math.sqrt(self.lam) if self.lam and level >= 0 else None

    def error(self, w: ArrayLike) -> float:
        return float(self.measure(self.weight_vector("w", w)[None]).error[0])

    def data_error(self, w: ArrayLike) -> float:
        return float(self.measure(self.weight_vector("w", w)[None]).data_error[0])

    def gradient(self, w: ArrayLike) -> Floats:
        gradient = np.empty(self.size)
        self.measure(self.weight_vector("w", w)[None], gradient[None])
        return gradient

    def hessian(self, w: ArrayLike) -> Floats:
        weights = self.weight_vector("w", w)
        require_memory(f"the Hessian of {self.size} weights", 5 * self.size**2, "use hessian_products")
        products = self.hessian_products(weights, np.eye(self.size))
        return products / 2 + products.T / 2

    def weight_vector(self, name: str, value: ArrayLike) -> Floats:
        """`value` as finite weights for this problem."""
        weights = finite_array(name, value)
        if weights.shape != (self.size,):
            raise InputError(
                f"{name} has shape {weights.shape}; give the {self.size} weights of the {self.describe()}, "
                f"shape ({self.size},)"
            )
        return weights
