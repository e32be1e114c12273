"""Weights that another program wrote: a start vector, or a path with one row a step."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgdverify.arguments import Floats
from pgdverify.data.cells import read_array, read_cells
from pgdverify.data.columns import Column, Kind, Table, place, reading, text_table
from pgdverify.data.names import folded, shortened
from pgdverify.data.spelling import NUMBER
from pgdverify.errors import InputError

_DOUBLE, _SINGLE = 2.0**-53, 2.0**-24
_STEP_NAMES = ("step", "epoch", "iter", "iteration")
_DIGIT_SAMPLE = 20_000


class Numbers(NamedTuple):
    """`precision` is the unit roundoff of the stored numbers: 2⁻⁵³ for doubles, 5e-5 for five digits.

    With a fixed count of decimals, as from "%.6f", it is relative to the largest magnitude.
    """

    values: NDArray[np.floating[Any]]
    precision: float


def read_numbers(path: str | os.PathLike[str], *, header: int | None = None) -> Numbers:
    """Read a vector or a matrix from .npy, delimited text or a workbook. NaN and infinities are kept.

    A .npy array keeps its shape, and float32 stays float32. In text, a lone row or column is a vector,
    and a column that numbers the steps under a name such as "epoch" is left out.
    """
    with reading(path) as file:
        if file.suffix.lower() == ".npy":
            return _from_array(file)
        table = text_table(read_cells(file), header=header)
        if table.hollow:
            raise InputError(
                f"row {table.hollow[0]} has only empty cells; write NaN in them, or delete the row"
            )
        indexed = table.columns[0].kind == Kind.IDENTIFIER
        columns = [c for c in table.columns[indexed:] if folded(c.name) not in _STEP_NAMES] or table.columns
        values = np.stack([_complete(column, table) for column in columns], axis=1)
        return Numbers(values.ravel() if 1 in values.shape else values, _precision(columns, values))


def _from_array(path: Path) -> Numbers:
    array = read_array(path)
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2) or array.size == 0:
        raise InputError(f"the array is {array.dtype} of shape {array.shape}; give a real vector or matrix")
    narrow = array.dtype.kind == "f" and array.itemsize < 8
    values = np.array(array, array.dtype.newbyteorder("=") if narrow else np.float64, order="C")
    return Numbers(values, float(np.finfo(values.dtype).eps) / 2)


def _complete(column: Column, table: Table) -> Floats:
    """A written NaN is a value, but an empty cell is not."""
    assert column.cells is not None
    if column.fault:
        raise InputError(column.fault)
    for at in range(len(table.rows)) if column.values is None else np.flatnonzero(np.isnan(column.values)):
        cell = column.cells[at]
        if cell.lower().lstrip("+-") != "nan" and not NUMBER.fullmatch(cell):
            raise InputError(f"{place(table.rows[at], column.name)} holds {shortened(cell)!r}; give a number")
    assert column.values is not None
    return column.values


def _precision(columns: list[Column], values: Floats) -> float:
    """Writers drop trailing zeros, so the longest number shows the digits that they kept."""
    stride = min(values.size // _DIGIT_SAMPLE, len(values) // 10) + 1
    finite = values[np.isfinite(values)]
    digits = 0
    for column, numbers in zip(columns, values.T, strict=True):
        assert column.cells is not None
        # The last row is among those counted, and so is the largest number, which "%f" writes longest.
        largest = int(np.where(np.isfinite(numbers), np.abs(numbers), 0).argmax())
        for cell in [*column.cells[::-stride].tolist(), column.cells[largest]]:
            digits = max(digits, len(re.sub(r"[eE].*|\D", "", cell).lstrip("0")))
    if digits == 0:
        return _DOUBLE
    written = 5 * 10.0**-digits if digits < 17 else 0.0
    with np.errstate(over="ignore"):
        from_single = (
            np.abs(finite.astype(np.float32) - finite) <= (written + 2 * _DOUBLE) * np.abs(finite)
        ).all()
    # Nine digits are the most that the shortest spelling of a float32 takes.
    return written + (_SINGLE if from_single or digits <= 9 else _DOUBLE)
