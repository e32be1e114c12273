"""The user's table as a data set, with notes on everything that was taken, left or changed."""

import os
from collections.abc import Iterable, Sequence

import numpy as np

from pgdverify.arguments import Floats, whole_number
from pgdverify.data import spelling
from pgdverify.data.cells import read_cells, refuse_options
from pgdverify.data.columns import Column, Kind, Table, array_table, place, reading, text_table
from pgdverify.data.dataset import LARGEST_VALUE, Dataset
from pgdverify.data.names import find_column, folded, listed
from pgdverify.data.scaling import rescale
from pgdverify.data.series import lagged, time_jumps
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
    """Read samples from a CSV, TSV, xlsx or .npy file, one a row.

    Columns go by name, in any case, or by position from 1. `inputs` defaults to every column of
    numbers except counters, identifiers and those in `ignore`. With `lags=K` the inputs are the last
    K values of the target and of any `inputs`. `scale` applies `rescale` with `output_range`.

    `header` (the row of names, 0 for none), `separator`, `decimal`, `encoding` and `sheet` are needed
    only where the file is ambiguous, and the error then says so.
    """
    if lags is not None:
        lags = whole_number("lags", lags, 1)
    if header is not None:
        header = whole_number("header", header, 0)
    with reading(path) as file:
        if file.suffix.lower() == ".npy":
            refuse_options(
                "an array",
                header=header,
                separator=separator,
                decimal=decimal,
                encoding=encoding,
                sheet=sheet,
            )
            table = array_table(file)
        else:
            wanted = target if isinstance(target, str) else ""
            cells = read_cells(file, separator=separator, encoding=encoding, sheet=sheet, wanted=wanted)
            table = text_table(cells, header=header, decimal=decimal, wanted=wanted)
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
        self.others = [i for i in range(len(self.names)) if i != self.target and i not in self.ignored]
        if inputs is not None:
            self.inputs = [i for i in self._find(inputs, "--inputs") if i not in self.ignored]
            if self.target in self.inputs and not lags:
                raise InputError(
                    f"{self.names[self.target]!r} is the target and an input; take it out of --inputs, "
                    "or use --lags K to predict it from its own past"
                )
            self.inputs = [i for i in self.inputs if i != self.target]
        else:
            self.inputs = [] if lags else self._of_kind(Kind.NUMBER) or self._of_kind(Kind.COUNTER)
        if not self.inputs and not lags:
            raise InputError(
                f"no column of numbers is left as an input{self._left(' (', ')')}; name some with --inputs, "
                f"or use --lags K to predict {self.names[self.target]!r} from its own past"
            )
        self._describe(chosen=inputs is not None)

    def samples(self, drop_missing: bool) -> tuple[Floats, Floats]:
        rows, used = self.table.rows, [self.target, *self.inputs]
        values = np.stack([self._numbers(i) for i in used], axis=1)
        self._refuse_totals(values)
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
            clocks = [self.columns[i] for i in self.others]
            inputs, targets = lagged(values, self.lags, time_jumps(self.table, clocks, allowed=drop_missing))
            if lost := len(rows) - self.lags - len(targets):
                where = f" (missing values in rows {which})" if which else ""
                self.notes.append(f"Dropped {counted(lost, 'sample')} that would span a gap{where}.")
        else:
            inputs, targets = values[~incomplete, 1:], values[~incomplete, 0]
            if lost := int(incomplete.sum()):
                self.notes.append(
                    f"Dropped {counted(lost, 'row')} of {len(rows):,} for missing values: {which}."
                )
        if not len(targets):
            worst = self.names[used[int(missing.sum(axis=0).argmax())]]
            remedy = "use fewer --lags" if self.lags else "leave it out with --ignore"
            raise InputError(f"no complete sample is left, and {worst!r} misses the most values; {remedy}")
        return inputs, targets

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
        candidates = [i for i, column in enumerate(self.columns) if column.kind in (Kind.NUMBER, Kind.TEXT)]
        if len(candidates) != 1:
            raise InputError(f"name the column to predict with --target: {listed(self.names, 12)}")
        return candidates[0]

    def _of_kind(self, kind: Kind) -> list[int]:
        return [i for i in self.others if self.columns[i].kind == kind]

    def _listed(self, indices: Sequence[int]) -> str:
        return listed([self.names[i] for i in indices])

    def _describe(self, *, chosen: bool) -> None:
        target = self.names[self.target]
        if self.lags:
            self.notes.append(
                f"Target: {target}, one step ahead. Inputs: the last {counted(self.lags, 'value')}, "
                f"newest first, of {self._listed([self.target, *self.inputs])}."
            )
        else:
            self.notes.append(
                f"Target: {target}. Inputs ({len(self.inputs):,}): {self._listed(self.inputs)}."
            )
            if not chosen and self.columns[self.inputs[0]].kind == Kind.COUNTER:
                self.notes.append(
                    f"{self._listed(self.inputs)} looks like a counter and was used as the only input; "
                    f"--lags K predicts {target} from its own last K values instead."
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
        if (huge := np.abs(column.values) > LARGEST_VALUE).any():
            at = int(huge.argmax())
            raise InputError(
                f"{place(self.table.rows[at], column.name)} is {column.values[at]:g}; "
                f"empty the cell or give a finite number within ±{LARGEST_VALUE:g}"
            )
        return column.values

    def _two_classes(self, column: Column) -> Floats:
        assert column.cells is not None
        if column.kind == Kind.DATE:
            raise InputError(
                f"column {column.name!r} holds dates; choose a column of numbers or of two classes"
            )
        cells: list[str] = column.cells.tolist()
        # "None" is missing among numbers, but a class beside "Mild".
        keys = {
            c: folded(c)
            for c in dict.fromkeys(cells)
            if c.lower() == "none" or not spelling.MISSING.fullmatch(c)
        }
        classes = {key: cell for cell, key in reversed(keys.items())}
        if len(classes) == 3 and "none" in classes:
            del classes["none"]
        if len(classes) != 2:
            firsts = [classes[key] for key in sorted(classes)[:5]]
            shown = [f"{listed([cell])!r} from row {self.table.rows[cells.index(cell)]}" for cell in firsts]
            raise InputError(
                f"column {column.name!r} is text with {counted(len(classes), 'distinct value')} "
                f"({', '.join(shown + ['…'] * (len(classes) > 5))}), and only two classes can be encoded; "
                "keep two, or choose a column of numbers"
            )
        zero, one = sorted(classes)
        self.notes.append(
            f"Encoded {column.name}: {listed([classes[zero]])} = 0, {listed([classes[one]])} = 1."
        )
        codes = {cell: {zero: 0.0, one: 1.0}.get(key, np.nan) for cell, key in keys.items()}
        return np.array([codes.get(cell, np.nan) for cell in cells])

    def _refuse_totals(self, values: Floats) -> None:
        """Catch a row of totals whose label, if it has one, was not recognised."""
        above, last = values[:-1], values[-1]
        is_sum = np.isclose(np.nansum(above, axis=0), last, rtol=1e-9, atol=0) & (last != 0)
        # Few terms, or terms that cancel, add up to the last row by chance.
        is_sum &= (np.count_nonzero(above, axis=0) >= 3) & (
            np.abs(last) > np.fmax.reduce(np.abs(above), initial=0)
        )
        if 2 * is_sum.sum() > len(last) or (
            is_sum.any() and len(above) >= 10 and np.isnan(last[~is_sum]).all()
        ):
            raise InputError(
                f"row {self.table.rows[-1]} is the sum of the rows above it; delete it if it holds totals, "
                "or move it up if it is a sample"
            )
