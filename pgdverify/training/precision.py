"""Weights from another program as float64, and how finely that program kept them."""

import sys
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from pgdverify.arguments import Floats, real_array
from pgdverify.training.run import DOUBLE_ROUNDOFF


class Precision(NamedTuple):
    """A weight w is known to within roundoff·|w| + resolution."""

    roundoff: float
    resolution: float = 0.0

    def coarser(self, other: "Precision") -> "Precision":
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

# So many different values are not all short by chance, or because someone typed them.
TELLING_VALUES = 16
SAMPLED_VALUES = 2000


def as_doubles(name: str, value: Any) -> tuple[Floats, Precision]:
    """A private copy of a NumPy, PyTorch or JAX array, or of a list of them, and its coarsest type's precision."""
    if isinstance(value, list | tuple) and any(hasattr(item, "dtype") for item in (*value[:1], *value[-1:])):
        parts, precisions = zip(*(as_doubles(name, item) for item in value), strict=True)
        return real_array(name, parts), max(precisions)
    kind = str(getattr(value, "dtype", "")).removeprefix("torch.")
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        value = value.detach().cpu()
        value = (value.float() if kind == "bfloat16" else value).numpy()
    elif kind == "bfloat16":
        value = np.asarray(value).astype(np.float32)
    return real_array(name, value), FORMATS.get(kind, DOUBLE)


def shown_precision(path: Floats, written: bool = False) -> Precision:
    """What the values themselves show: a narrower type that was widened, or a count of decimal digits.

    The start is passed over, since it is often typed in. `written` says that the values come from text.
    """
    later = path[1:].ravel()
    spread = np.linspace(0, later.size - 1, min(later.size, SAMPLED_VALUES)).astype(np.intp)
    values = np.append(later[spread], later[:TELLING_VALUES])
    largest = np.max(np.abs(later), where=np.isfinite(later), initial=0)
    values = np.unique(np.abs(np.append(values[np.isfinite(values)], largest)))
    values = values[values > 0]
    if not values.size:
        return DOUBLE
    telling = len(values) >= TELLING_VALUES
    with np.errstate(over="ignore", under="ignore"):
        singles, halves = values.astype(np.float32), values.astype(np.float16)
    if (singles == values).all():
        if telling and not (singles.view(np.uint32) & 0xFFFF).any():
            return FORMATS["bfloat16"]
        return FORMATS["float16"] if telling and (halves == values).all() else SINGLE
    return _decimal_precision(values, np.abs(singles - values)) if telling or written else DOUBLE


def _decimal_precision(values: Floats, from_single: Floats) -> Precision:
    """`values` are positive and ascending. Writers drop trailing zeros, so the longest show what was kept."""
    decimals = [Decimal(repr(value)).normalize() for value in values.tolist()]
    digits = max(len(number.as_tuple().digits) for number in decimals)
    last_place = min(int(number.as_tuple().exponent) for number in decimals)
    # A double has 17 digits, but with fixed decimals only the large numbers may have been given them all.
    if digits > 16 and 10.0**last_place <= 4 * DOUBLE_ROUNDOFF * values[0]:
        return DOUBLE
    fixed = digits > 16 or decimals[-1].adjusted() - last_place < digits
    text = Precision(0.0 if fixed else 5 * 10.0**-digits, 10.0**last_place / 2)
    # Where the text is too short to rule float32 out, the loop may have used it.
    single = (from_single <= (text.roundoff + 2 * DOUBLE_ROUNDOFF) * values + text.resolution).all()
    binary = SINGLE if single or digits <= 9 else DOUBLE
    return Precision(text.roundoff + binary.roundoff, text.resolution + binary.resolution)
