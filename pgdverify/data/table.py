"""The user's table as a data set, with notes on everything that was taken, left or changed."""

import os
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from pgdverify.arguments import Floats, whole_number
from pgdverify.data import spelling
from pgdverify.data.columns import Column, Kind, Table, place, reading
from pgdverify.data.dataset import LARGEST_VALUE, Dataset
from pgdverify.data.formats import load
from pgdverify.data.names import find_column, listed
from pgdverify.data.scaling import rescale
from pgdverify.data.series import lagged
from pgdverify.errors import InputError
from pgdverify.wording import counted

type Selection = str | int | Iterable[str | int]


def read_table(
    path: str | os.PathLike[str],
    target: str | int | None = None,
    *,
    inputs: Selection | None = None,
    ignore: Selection | None = None,
    drop_missing: bool = False,
    lags: int | None = None,
    scale: bool = False,
    output_range: tuple[float, float] = (0.0, 1.0),
    header: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Read samples from a CSV, TSV, xlsx, Parquet or .npy file, one a row.

    Columns go by name, in any case, or by position from 1. `inputs` defaults to every column of
    numbers except identifiers and those in `ignore`. With `lags=K` the inputs are the last
    K values of the target and of any `inputs`. `scale` applies `rescale` with `output_range`.

    `header` (the row of names, 0 for none), `separator`, `decimal`, `encoding` and `sheet` are needed
    only where the file is ambiguous, and the error then says so.
    """
    if lags is not None:
        lags = whole_number("lags", lags, 1)
    if header is not None:
        header = whole_number("header", header, 0)
    with reading(path) as file:
        wanted = target if isinstance(target, str) else ""
        table = load(
            file, wanted, header=header, separator=separator, decimal=decimal, encoding=encoding, sheet=sheet
        )
        choice = _Choice(table, target, inputs, ignore, lags)
        dataset = Dataset(*choice.samples(drop_missing), name=file.name, notes=tuple(choice.notes))
    return rescale(dataset, output_range) if scale else dataset


class _Choice:
    """The columns to use, by index, and the notes that account for all the others."""

    def __init__(
        self,
        table: Table,
        target: str | int | None,
        inputs: Selection | None,
        ignore: Selection | None,
        lags: int | None,
    ) -> None:
        self.table, self.columns, self.lags = table, table.columns, lags
        self.names = [column.name for column in table.columns]
        self.notes = list(table.notes)
        if not table.has_names:
            self.notes.append("The file has no column names; columns are numbered from 1.")
        self.ignored = set() if ignore is None else set(self._find(ignore, "--ignore"))
        self.target = (
            self._default_target() if target is None else find_column(self.names, target, "--target")
        )
        others = [i for i in range(len(self.names)) if i != self.target and i not in self.ignored]
        if inputs is not None:
            self.inputs = [i for i in self._find(inputs, "--inputs") if i not in self.ignored]
            if self.target in self.inputs and not lags:
                raise InputError(
                    f"{self.names[self.target]!r} is the target and an input; take it out of --inputs, "
                    "or use --lags K to predict it from its own past"
                )
            self.inputs = [i for i in self.inputs if i != self.target]
        else:
            self.inputs = [] if lags else [i for i in others if self.columns[i].kind == Kind.NUMBER]
        if not self.inputs and not lags:
            raise InputError(
                f"no column of numbers is left as an input{self._left(' (', ')')}; name some with --inputs, "
                f"or use --lags K to predict {self.names[self.target]!r} from its own past"
            )
        self._describe()

    def samples(self, drop_missing: bool) -> tuple[Floats, Floats]:
        rows, used = self.table.rows, [self.target, *self.inputs]
        values = np.stack([self._numbers(i) for i in used]).T
        missing = np.isnan(values)
        incomplete = missing.any(axis=1)
        if incomplete.any() and not drop_missing:
            cells = [place(rows[i], self.names[used[j]]) for i, j in np.argwhere(missing)[:3]]
            more = f"; and {missing.sum() - 3:,} more" if missing.sum() > 3 else ""
            raise InputError(
                f"no value in {'; '.join(cells)}{more}. Fill the cells, or use --drop-missing to leave out "
                f"{counted(int(incomplete.sum()), 'row')} of {len(rows):,}"
            )
        which = listed(rows[incomplete].tolist(), 12)
        if self.lags:
            inputs, targets = lagged(values, self.lags, self._gaps(drop_missing))
            if lost := len(rows) - self.lags - len(targets):
                where = f" (missing values in rows {which})" if which else ""
                self.notes.append(f"Dropped {counted(lost, 'sample')} that would span a gap{where}.")
        else:
            if lost := int(incomplete.sum()):
                values = values[~incomplete]
                self.notes.append(
                    f"Dropped {counted(lost, 'row')} of {len(rows):,} for missing values: {which}."
                )
            inputs, targets = values[:, 1:], values[:, 0]
        if not len(targets):
            worst = self.names[used[int(missing.sum(axis=0).argmax())]]
            remedy = "use fewer --lags" if self.lags else "leave it out with --ignore"
            raise InputError(f"no complete sample is left, and {worst!r} misses the most values; {remedy}")
        return inputs, targets

    def _gaps(self, allowed: bool) -> NDArray[np.bool_]:
        rows = self.table.rows
        empty = [row for row in self.table.empty_rows if row < rows[-1]]
        if empty and not allowed:
            raise InputError(f"row {empty[0]} is empty; delete it, or use --drop-missing if it is a gap")
        return np.isin(np.arange(1, len(rows) + 1), np.searchsorted(rows, empty))

    def _find(self, selection: Selection, option: str) -> list[int]:
        if isinstance(selection, str) and selection not in self.names:
            selection = selection.split(",")
        items = (
            [selection] if isinstance(selection, str) or not isinstance(selection, Iterable) else selection
        )
        found = [find_column(self.names, item, option) for item in items]
        if len(set(found)) < len(found):
            twice = next(i for i in found if found.count(i) > 1)
            raise InputError(f"{option} has {self.names[twice]!r} twice; name it once")
        return found

    def _default_target(self) -> int:
        if not self.table.has_names or len(self.names) == 1:
            return len(self.names) - 1
        candidates = [
            i
            for i, column in enumerate(self.columns)
            if column.kind in (Kind.NUMBER, Kind.TEXT) and not _counts_up(column.values)
        ]
        if len(candidates) != 1:
            raise InputError(f"name the column to predict with --target: {listed(self.names, 12)}")
        return candidates[0]

    def _listed(self, indices: Sequence[int]) -> str:
        return listed([self.names[i] for i in indices])

    def _describe(self) -> None:
        target = self.names[self.target]
        if self.lags:
            self.notes.append(
                f"Target: {target}, one step ahead. Inputs: the last {counted(self.lags, 'value')}, "
                f"newest first, of {self._listed([self.target, *self.inputs])}. "
                "The rows are taken as even steps in time, oldest first."
            )
        else:
            self.notes.append(
                f"Target: {target}. Inputs ({len(self.inputs):,}): {self._listed(self.inputs)}."
            )
        if left := self._left("Left out: ", "."):
            self.notes.append(left)

    def _left(self, before: str, after: str) -> str:
        groups: dict[str, list[int]] = {}
        for i in sorted(set(range(len(self.names))) - {self.target, *self.inputs}):
            kind = self.columns[i].kind
            reason = "ignored" if i in self.ignored else "not in --inputs" if kind == Kind.NUMBER else kind
            groups.setdefault(reason, []).append(i)
        parts = [
            f"{self._listed(group)} ({reason}{f', {len(group):,} columns' if len(group) > 8 else ''})"
            for reason, group in groups.items()
        ]
        return before + "; ".join(parts) + after if parts else ""

    def _numbers(self, index: int) -> Floats:
        column = self.columns[index]
        if column.fault:
            aside = "" if index == self.target else ". --ignore leaves a column out"
            raise InputError(column.fault + aside)
        if column.kind == Kind.EMPTY:
            raise InputError(f"column {column.name!r} has no values; choose another")
        if column.values is None:
            return self._two_classes(column)
        if (huge := (column.values > LARGEST_VALUE) | (column.values < -LARGEST_VALUE)).any():
            at = int(huge.argmax())
            raise InputError(
                f"{place(self.table.rows[at], column.name)} is {column.values[at]:g}; "
                f"empty the cell or give a finite number within ±{LARGEST_VALUE:g}"
            )
        return column.values

    def _two_classes(self, column: Column) -> Floats:
        if column.kind == Kind.DATE:
            raise InputError(
                f"column {column.name!r} holds dates; choose a column of numbers or of two classes"
            )
        cells = [unicodedata.normalize("NFC", cell) for cell in column.cells]
        distinct = set(cells)
        classes = [cell for cell in distinct if not spelling.is_missing(cell)]
        if len(classes) == 1:  # "None" is missing among numbers, but a class beside "Mild"
            classes += [cell for cell in distinct if cell.lower() == "none"]
        classes.sort(key=lambda cell: (cell.casefold(), cell))
        if len(classes) != 2:
            rows = self.table.rows
            shown = [f"{listed([cell])!r} from row {rows[cells.index(cell)]}" for cell in classes[:5]]
            raise InputError(
                f"column {column.name!r} is text with {counted(len(classes), 'distinct value')} "
                f"({', '.join(shown + ['…'] * (len(classes) > 5))}), and only two classes can be encoded; "
                "keep two, each in one spelling, or choose a column of numbers"
            )
        self.notes.append(f"Encoded {column.name}: {listed(classes[:1])} = 0, {listed(classes[1:])} = 1.")
        codes = {classes[0]: 0.0, classes[1]: 1.0}
        return np.array([codes.get(cell, np.nan) for cell in cells])


def _counts_up(values: Floats | None) -> bool:
    """Years or row numbers are an input like any other, but nobody means to predict them."""
    return values is not None and len(values) >= 5 and np.array_equal(values[1:], values[:-1] + 1)
