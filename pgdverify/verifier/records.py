"""Dataclasses to and from JSON values. A double is written as its exact hexadecimal form."""

import dataclasses
import math
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from pgdverify.errors import InputError

type Doubles = NDArray[np.float64]


def encode(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: encode(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, np.ndarray | np.generic):
        return encode(value.tolist())
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    return value.hex() if isinstance(value, float) else value


def decode[Record](kind: type[Record], value: object, place: str) -> Record:
    """The dataclass `kind` from a JSON object that has exactly its fields.

    A field is a float, int, bool, str, `Doubles`, `tuple[X, ...]`, `X | None` or another dataclass.
    """
    hints = get_type_hints(kind)
    names = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    if not isinstance(value, dict) or set(value) != set(names):
        raise InputError(f"{place} must be an object with exactly the fields {', '.join(names)}")
    return kind(**{name: _field(hints[name], value[name], f"{place}.{name}") for name in names})


def _field(hint: Any, value: object, place: str) -> Any:
    if type(None) in get_args(hint):
        return None if value is None else _field(get_args(hint)[0], value, place)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return decode(hint, value, place)
    if hint is float:
        return _double(value, place)
    if hint == Doubles:
        cells = np.array(_field(list, value, place), dtype=object)
        return np.array([_double(cell, place) for cell in cells.ravel()]).reshape(cells.shape)
    if get_origin(hint) is tuple:
        items = enumerate(_field(list, value, place))
        return tuple(_field(get_args(hint)[0], item, f"{place}[{index}]") for index, item in items)
    if type(value) is not hint:
        raise InputError(f"{place} must be of type {hint.__name__}, not {type(value).__name__}")
    return value


def _double(value: Any, place: str) -> float:
    try:
        number = float.fromhex(value)
    except TypeError, ValueError, OverflowError:
        number = math.nan
    # fromhex also reads "0.1", as 1/16, and rounds long input; only the canonical form has one meaning.
    if not math.isfinite(number) or number.hex() != value:
        raise InputError(
            f"{place} has {value!r:.40}; expected a finite double as float.hex writes it, such as "
            f"{(0.75).hex()!r}, in rows of equal length"
        )
    return number
