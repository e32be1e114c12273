"""A file as named columns, each known to hold numbers, text, dates, identifiers or nothing."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.data import spelling
from pgdverify.data.cells import TEXT, Cells, Integers, Texts, read_array
from pgdverify.data.layout import lay_out
from pgdverify.data.names import folded, shortened
from pgdverify.errors import InputError

_IDENTIFIER = re.compile(r"(.* )?(id|uuid)|id .*|index|idx|row|rownames|nr\.?|no\.|unnamed: \d+|")
_DATE = re.compile(r"(.* )?(date|datum|datetime|timestamp)|date .*")
_KIND_SAMPLE = 1000


class Kind(StrEnum):
    NUMBER = "numbers"
    COUNTER = "counter"
    IDENTIFIER = "identifier"
    DATE = "date"
    TEXT = "text"
    EMPTY = "empty"


@dataclass
class Column:
    """`values` is NaN where a cell is missing, and None if the cells are not numbers.

    `fault` says why a column of numbers cannot be read. It matters only if the column is used.
    """

    name: str
    kind: Kind
    values: Floats | None
    cells: Texts | None = None
    fault: str | None = None


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: Integers
    has_names: bool
    notes: tuple[str, ...] = ()
    hollow: tuple[int, ...] = ()  # rows of empty cells after the first sample


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Put the file's name before every complaint about it."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path is a {type(path).__name__}; give a file's path, or use Dataset for arrays")
    try:
        yield Path(path)
    except InputError as error:
        raise InputError(f"{os.fspath(path)}: {error}") from None


def place(row: int, name: str) -> str:
    return f"row {row}, {name}" if re.fullmatch(r"column \d+", name) else f"row {row}, column {name!r}"


def array_table(path: Path) -> Table:
    array = read_array(path)
    fields = array.dtype.names
    if array.ndim not in ((1,) if fields else (1, 2)) or array.size == 0:
        raise InputError(f"the array has shape {array.shape}; give one row a sample, shape (J, columns)")
    parts = [array[field] for field in fields] if fields else list(array.reshape(len(array), -1).T)
    columns = []
    for index, part in enumerate(parts):
        name = fields[index] if fields else f"column {index + 1}"
        if part.ndim == 1 and part.dtype.kind in "biuf":
            values = np.array(part, np.float64)
            columns.append(Column(name, _kind_of_numbers(name, values), values))
        elif fields and part.ndim == 1 and part.dtype.kind in "UM":
            kind = Kind.TEXT if part.dtype.kind == "U" else Kind.DATE
            columns.append(Column(name, kind, None, part.astype(str).astype(TEXT)))
        else:
            raise InputError(f"the array holds {array.dtype}; give real numbers")
    return Table(columns, np.arange(1, len(array) + 1), has_names=bool(fields))


def text_table(
    cells: Cells, *, header: int | None = None, decimal: str | None = None, wanted: str = ""
) -> Table:
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal is {decimal!r}; use '.' or ','")
    layout = lay_out(cells, header, wanted)
    readings = [_readings(column, decimal) for column in layout.body.T]
    # A column that fits only one decimal mark settles those, like 1,234, that fit both.
    marks = {mark for reading in readings if len(reading) == 1 for mark in reading}
    columns = []
    for index, (texts, reading) in enumerate(zip(layout.body.T, readings, strict=True)):
        given = layout.names[index] if layout.names else None
        column = Column(given or f"column {index + 1}", Kind.NUMBER, None, texts)
        if not reading:
            _explain(column, texts, layout.rows, decimal, bool(layout.names))
        elif (mark := _decimal_mark(texts, reading, marks, cells.separator)) is None:
            at = int(np.argmax(np.abs(reading["."] - reading[","]) > 0))
            column.fault = (
                f"{place(layout.rows[at], column.name)} holds {texts[at]!r}, which may be "
                f"{reading['.'][at]:.15g} or {reading[','][at]:.15g}; "
                "name the decimal mark with --decimal '.' or --decimal ','"
            )
        else:
            column.values = reading[mark]
            column.kind = _kind_of_numbers(column.name if given is None or index else given, column.values)
        if column.fault and given and _IDENTIFIER.fullmatch(_words(given)):
            column.kind = Kind.IDENTIFIER
        columns.append(column)
    notes = ("Commas in numbers were read as decimal marks.",) if "," in marks else ()
    below = np.array([row for row in cells.hollow if row > layout.rows[0]], np.int64)
    hollow = tuple(np.setdiff1d(below, layout.rows, assume_unique=True).tolist())
    return Table(columns, layout.rows, layout.names is not None, layout.notes + notes, hollow)


def _readings(texts: Texts, decimal: str | None) -> dict[str, Floats]:
    """The column's values under each decimal mark that fits all of its cells."""
    cells: list[str] = texts.tolist()
    lines = _lines(cells)
    readings = {}
    if decimal != "," and "_" not in lines:  # float() would read 2024_01 as a number
        with suppress(ValueError):
            readings["."] = np.fromiter(map(float, cells), np.float64, len(cells))
    unmarked = "." not in lines and "," not in lines
    for mark in decimal or ".,":
        if unmarked and readings:
            readings[mark] = next(iter(readings.values()))
        elif mark not in readings and not spelling.MISFIT[mark].search(lines):
            readings[mark] = np.array(spelling.to_floats(lines, mark))
    return readings


def _decimal_mark(
    texts: Texts, reading: dict[str, Floats], marks: set[str], separator: str | None
) -> str | None:
    """The mark to read this column with, or None if the file does not say."""
    if len(reading) == 1 or np.array_equal(reading["."], reading[","], equal_nan=True):
        return next(iter(reading))
    lines = _lines(texts.tolist())
    # Between commas, a quoted "1,2" elsewhere is too little to turn 1.234 into a thousand.
    if len(marks) == 1 and not ("," in marks and separator == "," and "." in lines):
        return next(iter(marks))
    # No program writes decimals as 950 beside 3.750, but thousands are written so.
    like_thousands = re.search(r"(?m)^-?\d+$", lines) and re.search(r"(?m)\.\d\d0$", lines)
    return None if "," in lines or "," in marks or (like_thousands and separator != ",") else "."


def _explain(column: Column, texts: Texts, rows: Integers, decimal: str | None, has_names: bool) -> None:
    """Tell text and dates from numbers with a stray cell among them."""
    cells: list[str] = texts.tolist()
    present = [cell for cell in cells if not spelling.MISSING.fullmatch(cell)]
    sample = present[:: len(present) // _KIND_SAMPLE + 1]
    if 2 * sum(bool(spelling.NUMBER_LIKE.fullmatch(cell)) for cell in sample) < len(sample):
        dates = sum(bool(spelling.DATE.fullmatch(cell)) for cell in sample)
        several = list(filter(spelling.SEVERAL_NUMBERS.fullmatch, sample))
        if unit := _shared_unit(sample):
            column.fault = (
                f"{place(rows[cells.index(sample[0])], column.name)} holds {shortened(sample[0])!r}, "
                f"a number with a unit; take {unit!r} out of the column's cells"
            )
        elif 2 * len(several) <= len(sample):
            column.kind = Kind.DATE if 2 * dates > len(sample) else Kind.TEXT
        else:
            column.fault = (
                f"{place(rows[cells.index(several[0])], column.name)} holds several numbers, "
                f"{shortened(several[0])!r}; name what parts the columns with --separator"
            )
        return
    lines = _lines(cells)
    misfits = [[match.start() for match in spelling.MISFIT[mark].finditer(lines)] for mark in decimal or ".,"]
    fewest = min(misfits, key=len)
    at = lines.count("\n", 0, fewest[0])
    cause = "has another decimal mark" if spelling.NUMBER.fullmatch(cells[at]) else "is not a plain number"
    column.fault = (
        f"{place(rows[at], column.name)} holds {shortened(cells[at])!r}, which {cause}"
        + (f", like {len(fewest) - 1:,} more" if len(fewest) > 1 else "")
        + "; correct or empty the cell"
        + (f", or use --header {rows[at]} if that row names the columns" if at == 0 or not has_names else "")
    )


def _shared_unit(cells: list[str]) -> str | None:
    """Two values, such as "36 months" and "60 months", are classes and not measurements."""
    units = {match and match[1] for match in map(spelling.WITH_UNIT.fullmatch, cells)}
    return units.pop() if len(units) == 1 and len(set(cells)) > 2 else None


def _kind_of_numbers(name: str, values: Floats) -> Kind:
    present = values[np.isfinite(values)]
    if np.isnan(values).all():
        return Kind.EMPTY
    if _DATE.fullmatch(_words(name)) and (present > 10_000).all():  # serial days, Unix time or 20240131
        return Kind.DATE
    if (present != np.round(present)).any():
        return Kind.NUMBER
    if _IDENTIFIER.fullmatch(_words(name)):
        return Kind.IDENTIFIER
    if len(present) == len(values) >= 5 and (np.diff(present) == 1).all():
        return Kind.COUNTER
    return Kind.NUMBER


def _words(name: str) -> str:
    return folded(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\w)[.-](?=\w)", " ", name))


def _lines(cells: list[str]) -> str:
    lines = "\n".join(cells)
    if lines.count("\n") == len(cells) - 1:
        return lines
    return "\n".join(cell.replace("\n", "¶") for cell in cells)
