"""Weights that another program wrote: a start vector, or a path with one row a step."""

import os
import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgdverify.arguments import Floats
from pgdverify.data.columns import Column, Kind, Table, place, reading
from pgdverify.data.formats import load, read_array
from pgdverify.data.names import folded, shortened
from pgdverify.data.spelling import is_number
from pgdverify.errors import InputError
from pgdverify.precision import DOUBLE_ROUNDOFF, Precision, written_precision

_STEP_NAMES = ("step", "epoch", "iter", "iteration")
_DIGIT_SAMPLE = 20_000
# As in tensor(0.5) or [1., but not in the names of parameters, such as fc1.0.weight and 0.bias.
_DECIMAL = re.compile(r"(?<![\w.])\d+(\.(?![\d.]*+[^\W\d]{2})|e[+-]\d)")


class Numbers(NamedTuple):
    """`precision` is the unit roundoff of the stored numbers: 2⁻⁵³ for doubles, 5e-5 for five digits.

    With a fixed count of decimals, as from "%.6f", it is relative to the largest magnitude.
    """

    values: NDArray[np.floating[Any]]
    precision: float


def read_numbers(path: str | os.PathLike[str], *, header: int | None = None) -> Numbers:
    """Read a vector or a matrix from any format that `read_table` takes. NaN and infinities are kept.

    A .npy array keeps its shape, and float32 stays float32. In text, a lone row or column is a vector,
    and a column that numbers the steps under a name such as "epoch" is left out.
    """
    with reading(path) as file:
        if file.suffix.lower() == ".npy":
            return _from_array(read_array(file))
        table = load(file, fast=False, header=header)
        if header is None:
            _refuse_garbled(table)
        if table.empty_rows:
            raise InputError(
                f"row {table.empty_rows[0]} has only empty cells; write NaN in them, or delete the row"
            )
        # pandas writes its index first in text, and last in Parquet.
        index = table.columns[-1 if table.columns[-1].name.startswith("__index_level_") else 0]
        steps = [index.name] * (index.kind == Kind.IDENTIFIER)
        columns = [c for c in table.columns if c.name not in steps and folded(c.name) not in _STEP_NAMES]
        columns = columns or table.columns
        values = np.stack([_complete(column, table) for column in columns], axis=1)
        precision = table.precision or _precision(columns, values)
        return Numbers(values.ravel() if 1 in values.shape else values, precision)


def _refuse_garbled(table: Table) -> None:
    """A row that passed for names or a title may be a step, and the path would silently begin later."""
    for row, cells in table.unread.items():
        filled = [cell for cell in cells if cell]
        spoilt = [cell for cell in filled if _DECIMAL.search(cell) or not any(map(str.isalnum, cell))]
        if len(set(filled)) == 1 < len(filled):  # names differ, unlike tensor(0), tensor(0)
            spoilt = filled
        if spoilt and (len(filled) >= len(table.columns) or row > table.rows[0]):
            raise InputError(
                f"row {row} holds {shortened(spoilt[0])!r}; write plain numbers, "
                "or begin the row with '# ' if it holds no weights"
            )


def _from_array(array: NDArray[Any]) -> Numbers:
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2) or array.size == 0:
        raise InputError(f"the array is {array.dtype} of shape {array.shape}; give a real vector or matrix")
    narrow = array.dtype.kind == "f" and array.itemsize < 8
    values = np.array(array, array.dtype.newbyteorder("=") if narrow else np.float64, order="C")
    return Numbers(values, float(np.finfo(values.dtype).eps) / 2)


def _complete(column: Column, table: Table) -> Floats:
    """A written NaN is a value, but an empty cell is not."""
    if column.fault:
        raise InputError(column.fault)
    for at in range(len(table.rows)) if column.values is None else np.flatnonzero(np.isnan(column.values)):
        cell = column.cells[int(at)] if column.cells else "nan"
        if cell.lower().lstrip("+-") != "nan" and not is_number(cell):
            raise InputError(f"{place(table.rows[at], column.name)} holds {shortened(cell)!r}; give a number")
    assert column.values is not None
    return column.values


def _precision(columns: list[Column], values: Floats) -> float:
    """Writers drop trailing zeros, so the longest number shows the digits that they kept."""
    stride = min(values.size // _DIGIT_SAMPLE, len(values) // 10) + 1
    digits = 0
    for column, numbers in zip(columns, values.T, strict=True):
        # The last row is among those counted, and so is the largest number, which "%f" writes longest.
        largest = int(np.where(np.isfinite(numbers), np.abs(numbers), 0).argmax())
        for cell in [*column.cells[::-stride], *column.cells[largest : largest + 1]]:
            digits = max(digits, len(re.sub(r"[eE].*|\D", "", cell).lstrip("0")))
    if digits == 0:
        return DOUBLE_ROUNDOFF
    text = Precision(5 * 10.0**-digits if digits < 17 else 0.0)
    return written_precision(values[np.isfinite(values)], digits, text).roundoff
