"""An Objective's penalty: none, L2, a formula, or code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgdverify.errors import InputError
from pgdverify.problems.measured.function import Function, from_callables
from pgdverify.problems.penalties import L2

Mask = NDArray[np.bool_]

NAME = "penalty"


@dataclass(frozen=True, eq=False)
class Penalty:
    """λ‖w‖² over the `penalised` weights, or else a `function`."""

    penalised: Mask
    lam: float | None = None
    function: Function | None = None
    weight_bound: Callable[[float], float | None] = lambda level: None
    text: str = "code"


def read_penalty(given: Any, size: int, biases: Mask | None, names: Sequence[str] | None) -> Penalty:
    """`names` are the weights', if they have any."""
    everything = np.ones(size, dtype=bool)
    if given is None:
        return Penalty(everything, lam=0.0)
    if isinstance(given, L2):
        if given.biases:
            return Penalty(everything, lam=given.lam)
        if biases is None:
            raise InputError(
                "penalty leaves the biases out, but no weight is known to be one; "
                "list their positions with biases=[...], or use L2(lam)"
            )
        return Penalty(~biases, lam=given.lam)
    if isinstance(given, Function):
        return Penalty(everything, function=given)
    if isinstance(given, tuple | list) and len(given) == 2:
        return Penalty(everything, function=from_callables(NAME, given[0], given[1], size))
    if isinstance(given, str) or hasattr(given, "free_symbols"):
        return _formula_penalty(given, size, names)
    raise InputError(
        f"penalty is {given!r:.60}; use None, L2(lam), a formula such as '0.01 * (w^2 + 1e-4)^(1/4)', "
        "or a pair of functions (value, gradient)"
    )


def bias_mask(biases: Any, size: int, names: Sequence[str] | None) -> Mask | None:
    """From positions, a mask, or the names of a formula's variables."""
    if biases is None:
        return None
    mask = np.zeros(size, dtype=bool)
    try:
        chosen: list[Any] = [biases] if isinstance(biases, str) or not np.iterable(biases) else list(biases)
        chosen = [names.index(str(item)) if names and str(item) in names else item for item in chosen]
        mask[chosen] = True
    except (IndexError, ValueError) as error:
        raise InputError(
            f"biases is {biases!r:.60} ({error}); give positions from 0 to {size - 1}, or a mask of {size}"
        ) from None
    return mask


def _formula_penalty(given: Any, size: int, names: Sequence[str] | None) -> Penalty:
    from pgdverify.objectives import formulas
    from pgdverify.objectives.level_sets import LevelSets

    formula = formulas.read_formula(NAME, given, names or ())
    present = {item.name for item in formula.free_symbols}
    if present == {"w"} and "w" not in (names or ()):
        penalised = np.ones(size, dtype=bool)
        function, copies = formulas.summed_function(NAME, formula, size), size
    else:
        known = "the variables" if names else f"w[0] to w[{size - 1}]"
        names = names or [f"w[{index}]" for index in range(size)]
        remedy = f"write it with numbers and either w alone, which is summed over the weights, or {known}"
        formulas.require_known(NAME, formula, names, remedy)
        penalised = np.array([name in present for name in names])
        function, copies = formulas.joint_function(NAME, formula, names), 1
    return Penalty(penalised, None, function, LevelSets(formula, copies).bound, str(given))
