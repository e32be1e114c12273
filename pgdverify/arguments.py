"""Checks that turn what a caller passed into plain numbers and float64 arrays."""

import math
import numbers
import sys
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pgdverify import machine
from pgdverify.errors import InputError
from pgdverify.wording import rounded_down

type Floats = NDArray[np.float64]


def real_array(name: str, value: ArrayLike) -> Floats:
    """A private, read-only, C-ordered float64 copy of `value`."""
    if np.ma.is_masked(value):
        raise InputError(f"{name} has masked entries; remove or fill them")
    try:
        try:
            given = np.asarray(value)
        except TypeError, RuntimeError:
            given = np.asarray(_without_tensors(value))
        # NumPy has no kind for bfloat16.
        if given.dtype.kind not in "biufO" and not np.can_cast(given.dtype, np.float64):
            raise TypeError(f"got {given.dtype.name}")
        array = np.array(given, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers ({error})") from None
    array.flags.writeable = False
    return array


def _without_tensors(value: Any) -> Any:
    """NumPy refuses a PyTorch tensor that requires a gradient, is sparse, in bfloat16 or on a GPU."""
    if isinstance(value, list | tuple):
        return [_without_tensors(item) for item in value]
    if (torch := sys.modules.get("torch")) and torch.is_tensor(value) and not value.is_complex():
        return value.detach().cpu().to_dense().double().numpy()
    return value


def finite_array(name: str, value: ArrayLike) -> Floats:
    """Like `real_array`, and NaN and infinities are refused."""
    array = real_array(name, value)
    if not np.isfinite(array).all():
        index = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        place = f"{name}{list(index)}" if index else name
        raise InputError(f"{place} is {array[index]}; remove it or replace it with a finite number")
    return array


def non_negative(name: str, value: float) -> float:
    number = finite_number(name, value)
    if number < 0:
        raise InputError(f"{name} is {number:g}; use 0 or a positive number")
    return number


def positive(name: str, value: float) -> float:
    number = finite_number(name, value)
    if number <= 0:
        raise InputError(f"{name} is {number:g}; use a number above 0")
    return number


def whole_number(name: str, value: int, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or value < least:
        raise InputError(f"{name} is {value!r}; use a whole number, {least} or more")
    return int(value)


def flag(name: str, value: bool) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} is {value!r}; use True or False")
    return bool(value)


def finite_number(name: str, value: object) -> float:
    try:
        if isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value):
            return float(value)
    except OverflowError:
        raise InputError(f"{name} is too large for a double; use a smaller number") from None
    raise InputError(f"{name} is {value!r}; use one finite number")


def require_memory(what: str, doubles: int, remedy: str) -> None:
    """Refuse to allocate so many doubles if they would take over half of the memory that this process may use."""
    limit = machine.memory() // 2
    if 8 * doubles > limit:
        needed = Decimal(8 * doubles) / 10**9
        raise InputError(
            f"{what} would take {needed:.3g} GB, and the limit is {rounded_down(limit / 1e9)} GB, "
            f"half of the memory that this process may use; {remedy}"
        )
