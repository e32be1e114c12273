"""Weights from another program as float64, and how finely that program kept them."""

import sys
from collections.abc import Hashable
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgdverify.arguments import Floats, positive, real_array
from pgdverify.errors import InputError

DOUBLE_ROUNDOFF = 2.0**-53


class Precision(NamedTuple):
    """A weight w is known to within roundoff·|w| + resolution."""

    roundoff: float
    resolution: float = 0.0

    def coarser(self, other: Precision) -> Precision:
        return Precision(max(self.roundoff, other.roundoff), max(self.resolution, other.resolution))


DOUBLE = Precision(DOUBLE_ROUNDOFF)
# The resolution is the least normal number where JAX flushes smaller ones to zero, else the least number.
FORMATS = {
    "bfloat16": Precision(2.0**-8, 2.0**-126),
    "float16": Precision(2.0**-11, 2.0**-24),
    "float32": Precision(2.0**-24, 2.0**-126),
    "float64": DOUBLE,
}
SINGLE = FORMATS["float32"]
WHOLE = Precision(DOUBLE_ROUNDOFF, 0.5)

# So many different values are not all whole numbers by chance, or because someone typed them.
TELLING_VALUES = 16
# Any float32 can be spelt in 9 digits. Not all can in 7, unless they were rounded to that.
SINGLE_DIGITS, ROUNDED_SINGLE_DIGITS = 9, 7
SAMPLED_VALUES = 2000


def as_doubles(name: str, value: Any) -> tuple[Floats, Precision]:
    """A private copy of a NumPy, PyTorch or JAX array, or of a list of them, and its coarsest type's precision."""
    if isinstance(value, list | tuple) and any(hasattr(item, "dtype") for item in (*value[:1], *value[-1:])):
        if {type(item) for item in value} == {np.ndarray}:
            kinds = {_type_name(item.dtype) for item in value}
            if kinds <= FORMATS.keys() - {"bfloat16"}:
                return real_array(name, value), max(FORMATS[kind] for kind in kinds)
        parts, precisions = zip(*(as_doubles(name, item) for item in value), strict=True)
        return real_array(name, parts), max(precisions)
    kind = _type_name(getattr(value, "dtype", ""))
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        value = value.detach().cpu()
        value = (value.float() if kind == "bfloat16" else value).numpy()
    elif kind == "bfloat16":
        value = np.asarray(value).astype(np.float32)
    return real_array(name, value), FORMATS.get(kind, DOUBLE)


@lru_cache
def _type_name(dtype: Hashable) -> str:
    """NumPy spells a type's name slowly, and a recorded loop asks at every step."""
    return str(dtype).removeprefix("torch.")


def stated_roundoff(precision: Any) -> float | None:
    """From a type, a type's name or a unit roundoff; None if none is given."""
    if precision is None:
        return None
    if isinstance(precision, float | np.floating):
        if (roundoff := positive("precision", float(precision))) < 1:
            return max(roundoff, DOUBLE.roundoff)
    elif (name := getattr(precision, "__name__", str(precision)).removeprefix("torch.")) in FORMATS:
        return FORMATS[name].roundoff
    raise InputError(
        f"precision is {precision!r}; use a unit roundoff below 1, or one of {', '.join(FORMATS)}"
    )


def shown_precision(path: Floats, written: bool = False) -> Precision:
    """The coarsest that the values themselves allow: a narrower type that was widened, or a count of digits.

    The start is passed over, since it is often typed in. `written` says that the values come from text.
    """
    values = _sampled(path[1:])
    if len(values) < TELLING_VALUES and not (values % 1).any():
        # Zeros and whole numbers show no decimals, but the start may.
        values = _sampled(path) if len(path) > 1 else values
        if not values.size:
            # A negative zero is what rounding leaves of a small negative weight.
            return WHOLE if np.signbit(path[path == 0]).any() else DOUBLE
        if not (written or (values % 1).any()):
            return DOUBLE
    with np.errstate(over="ignore", under="ignore"):
        singles, halves = values.astype(np.float32), values.astype(np.float16)
    start = _sampled(path[:1])[-1:]
    if not (singles == values).all():
        # Spelling is slow, and the smallest values nearly always settle it.
        if _shows_doubles(_decimals(values[:TELLING_VALUES]), values[0]):
            return DOUBLE
        return _decimal_precision(_decimals(values), _decimals(start), values)
    binary = FORMATS["float16"] if (halves == values).all() else SINGLE
    if not (singles.view(np.uint32) & 0xFFFF).any():
        binary = FORMATS["bfloat16"]
    decimals = _decimals(singles)
    if _most_digits(decimals) > ROUNDED_SINGLE_DIGITS:
        return binary
    with np.errstate(over="ignore", under="ignore"):
        start = start.astype(np.float32)
    return binary.coarser(_decimal_precision(decimals, _decimals(start[np.isfinite(start)]), values))


def _sampled(rows: Floats) -> Floats:
    """Some of the finite magnitudes above 0, ascending. The largest is among them."""
    flat = rows.ravel()
    finite = np.isfinite(flat)
    largest = max(np.max(flat, where=finite, initial=0), -np.min(flat, where=finite, initial=0))
    spread = np.linspace(0, flat.size - 1, min(flat.size, SAMPLED_VALUES)).astype(np.intp)
    values = np.abs(np.concatenate([flat[spread], flat[:SAMPLED_VALUES], [largest]]))
    return np.unique(values[np.isfinite(values) & (values > 0)])


def _decimals(values: NDArray[np.floating[Any]]) -> list[Decimal]:
    """The shortest spellings that give the values back in their own type."""
    return [Decimal(np.format_float_scientific(value, trim="-")) for value in values]


def _most_digits(decimals: list[Decimal]) -> int:
    return max(len(number.as_tuple().digits) for number in decimals)


def _last_place(decimals: list[Decimal]) -> int:
    return min(int(number.as_tuple().exponent) for number in decimals)


def _shows_doubles(decimals: list[Decimal], smallest: float) -> bool:
    """A double has 17 digits, but with fixed decimals only the large numbers may have been given them all."""
    return bool(
        _most_digits(decimals) > 16 and 10.0 ** _last_place(decimals) <= 4 * DOUBLE_ROUNDOFF * smallest
    )


def _decimal_precision(decimals: list[Decimal], start: list[Decimal], values: Floats) -> Precision:
    """`decimals` spell `values`. Writers drop trailing zeros, so the longest show what was kept."""
    if _shows_doubles(decimals, values[0]):
        return DOUBLE
    digits, last_place = _most_digits(decimals), _last_place(decimals)
    # Under a fixed count of digits, a start above all later values has lost more decimals than they have.
    largest = max([decimals[-1], *(number for number in start if _most_digits([number]) <= digits)])
    fixed = digits > 16 or largest.adjusted() - last_place < digits
    text = Precision(0.0 if fixed else 5 * 10.0**-digits, 10.0**last_place / 2)
    return written_precision(values, digits, text)


def written_precision(values: Floats, digits: int, text: Precision) -> Precision:
    """The rounding of the `text` itself, and float32's too unless its `digits` rule that type out."""
    room = (text.roundoff + 2 * DOUBLE_ROUNDOFF) * np.abs(values) + text.resolution
    with np.errstate(over="ignore", under="ignore"):
        from_single = (np.abs(values.astype(np.float32) - values) <= room).all()
    binary = SINGLE if digits <= SINGLE_DIGITS or from_single else DOUBLE
    return Precision(text.roundoff + binary.roundoff, text.resolution + binary.resolution)
