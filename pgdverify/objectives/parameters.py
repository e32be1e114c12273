"""Parameters held in several arrays, and the weight vector that they make."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgdverify.arguments import Floats
from pgdverify.errors import InputError
from pgdverify.objectives.function import CallError, Function
from pgdverify.objectives.noise import noise_at
from pgdverify.problems.error_function import Arithmetic, Positions
from pgdverify.training.precision import DOUBLE, FORMATS, as_doubles

# A value is within so many roundings of the exact one; past that, doubles changed the function itself.
ROUNDINGS = 16
# Threads may sum in another order at each call, which changes a value by less than this share.
REPEATABLE = 1e-6
# The types of mixed precision, for float32 parameters.
HALVES = ("bfloat16", "float16")


def one_vector(arrays: Sequence[Any]) -> NDArray[np.floating[Any]]:
    """In float32 if any array is narrower than float64, so that the precision shows."""
    parts, precisions = zip(*(as_doubles("parameters", array) for array in arrays), strict=True)
    weights = np.concatenate([part.ravel() for part in parts])
    narrow = weights.astype(np.float32) if max(precisions) > DOUBLE else weights
    return narrow if np.array_equal(narrow, weights, equal_nan=True) else weights


class Parameters(ABC):
    """The arrays in their framework's order, each row by row."""

    def __init__(self, names: Sequence[str], arrays: Sequence[Any]) -> None:
        self.names = list(names)
        self.shapes = [tuple(np.shape(array)) for array in arrays]
        self.sizes = [math.prod(shape) for shape in self.shapes]
        self.size = sum(self.sizes)
        if not self.size:
            raise InputError("there are no parameters to train; give at least one")
        self.start = as_doubles("parameters", self.join(arrays))[0]
        coarsest = max(as_doubles("parameters", array)[1] for array in arrays)
        self._roundoff = coarsest.roundoff
        self._type = next(name for name, precision in FORMATS.items() if precision == coarsest)

    @abstractmethod
    def arrays(self, parameters: Any) -> list[Any]:
        """The arrays in what the user holds."""

    @abstractmethod
    def unflatten(self, weights: Floats) -> Any: ...

    def join(self, arrays: Sequence[Any]) -> NDArray[np.floating[Any]]:
        shapes = [tuple(np.shape(array)) for array in arrays]
        if shapes != self.shapes:
            raise InputError(
                f"parameters have the shapes {shapes!r:.100}; give this objective's, {self.shapes!r:.100}"
            )
        return one_vector(arrays)

    def split(self, weights: Floats) -> list[Floats]:
        places = zip(accumulate(self.sizes), self.sizes, self.shapes, strict=True)
        return [weights[end - size : end].reshape(shape) for end, size, shape in places]

    def biases(self) -> NDArray[np.bool_] | None:
        """The arrays whose own name is b, b1, b2, … or has the word bias; None if there are none."""
        own_names = (name.rpartition(".")[2].lower() for name in self.names)
        named = ["bias" in name or name.rstrip("_0123456789") == "b" for name in own_names]
        return np.repeat(named, self.sizes) if any(named) else None

    def parts(self) -> dict[str, Positions]:
        pieces = np.split(np.arange(self.size), np.cumsum(self.sizes)[:-1])
        return {name: piece for name, piece in zip(self.names, pieces, strict=True) if piece.size}

    def label(self, position: int) -> str:
        array = int(np.searchsorted(np.cumsum(self.sizes), position, side="right"))
        index = np.unravel_index(position - sum(self.sizes[:array]), self.shapes[array])
        return f"{self.names[array]}{[int(i) for i in index] if index else ''}"

    def combined(
        self, native: Function, double: Function, mixed: Callable[[str], Sequence[Function]]
    ) -> Function:
        """The most precise of the two, with the arithmetics. `mixed` gives the ways to use a narrower type."""
        arithmetics = [Arithmetic(self._type, self._roundoff, native.gradient_or_nan)]
        for half in HALVES if self._type == "float32" else ():
            name, roundoff = f"{half} mixed precision", FORMATS[half].roundoff
            arithmetics += [Arithmetic(name, roundoff, way.gradient_or_nan) for way in mixed(half)]
        return replace(self._most_precise(native, double), arithmetics=tuple(arithmetics))

    def _most_precise(self, native: Function, double: Function) -> Function:
        """`double`, unless the user's code fails in doubles or computes something else."""
        value, again = native(self.start)[0], native(self.start)[0]
        if abs(again - value) > REPEATABLE * abs(value):
            raise InputError(
                f"{native.name} gives {value:.6g} and then {again:.6g} for the same weights; "
                "switch off dropout and other randomness, as module.eval() does"
            )
        try:
            precise = double(self.start)[0]
        except CallError:
            return native
        gap = abs(precise - value) - ROUNDINGS * self._roundoff * abs(value)
        # Near an exact fit, rounding is a much larger share of the value.
        return native if gap > 0 and gap > noise_at(native, self.start).value else double
