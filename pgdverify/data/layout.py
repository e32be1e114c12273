"""Which rows of a grid are samples: those from the first row of numbers on, named by a row above."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pgdverify.data.cells import TOP_ROWS, Cells, Integers, Texts
from pgdverify.data.names import folded, shortened
from pgdverify.data.spelling import MISSING, NUMBER_LIKE
from pgdverify.errors import InputError
from pgdverify.wording import counted

_SUMMARY = re.compile(r"(?i:(grand )?totals?|sum|summe|gesamt|mean|average|median):?")


@dataclass(frozen=True)
class Layout:
    names: list[str] | None
    body: Texts
    rows: Integers
    notes: tuple[str, ...]


def lay_out(cells: Cells, header: int | None, wanted: str = "") -> Layout:
    """`header` is the row of names, or 0 for none; if None, the name `wanted` helps to find it."""
    keep = ~np.isin(cells.rows, list(cells.comments))
    if header is None:
        names_at, start = _Top(cells, keep).split(wanted)
    elif header == 0:
        names_at, start = None, 0
    elif header in cells.rows:
        names_at = int(np.searchsorted(cells.rows, header))
        start = names_at + 1
    else:
        raise InputError(f"--header is {header}, and that row is empty; give the row of names, or 0 for none")
    keep[:start] = False
    if not keep.any():
        raise InputError("there are no rows of data under the column names; give at least one")
    used = (cells.text != "")[keep].any(axis=0)
    _drop_footer(cells, keep, used)
    if names_at is not None:
        used |= cells.text[names_at] != ""
    _check_lengths(cells, keep, names_at, used)
    if used.sum() == 1 and keep.sum() > 1:
        body, rows = _with_gaps(cells, keep, used, names_at)
    elif used.all() and keep[start:].all():
        body, rows = cells.text[start:], cells.rows[start:]
    else:
        body, rows = cells.text[np.ix_(keep, used)], cells.rows[keep]
    notes = list(cells.notes)
    if skipped := [i for i in np.flatnonzero(~keep).tolist() if i != names_at]:
        shown = [f"{cells.rows[i]} ({_row_text(cells, i)!r})" for i in skipped[:4]] + ["…"] * (
            len(skipped) > 4
        )
        notes.append(f"Skipped {counted(len(skipped), 'row')} outside the data: {', '.join(shown)}.")
    names = None if names_at is None else cells.text[names_at, used].tolist()
    return Layout(names, body, rows, tuple(notes))


class _Top:
    """The first rows, each measured by what it holds in the columns of numbers."""

    def __init__(self, cells: Cells, keep: NDArray[np.bool_]) -> None:
        self.cells = cells
        first = int(keep.argmax())
        self.text: list[list[str]] = cells.text[: first + TOP_ROWS].tolist()
        self.keep = keep[: len(self.text)]
        number = np.array([[bool(NUMBER_LIKE.fullmatch(cell)) for cell in row] for row in self.text])
        word = ~number & np.array([[not MISSING.fullmatch(cell) for cell in row] for row in self.text])
        filled = cells.text[: len(self.text)] != ""
        lower = slice((first + len(self.text)) // 2, None)
        self.numeric = number.any(axis=0) & (number[lower].sum(axis=0) >= word[lower].sum(axis=0))
        self.has_words = bool(word.any())
        self.numbers = number[:, self.numeric].sum(axis=1)
        self.words = word[:, self.numeric].sum(axis=1)
        self.used = 2 * filled[lower].sum(axis=0) >= len(filled[lower])
        self.filled = filled[:, self.used].sum(axis=1)
        lengths = cells.lengths[: len(self.text)]
        self.aligned = (lengths >= self.used.sum()) & ~filled[:, lengths[lower].max() :].any(axis=1)

    def split(self, wanted: str) -> tuple[int | None, int]:
        """The index of the names, if any, and of the first sample."""
        if not self.numeric.any() and self.has_words:
            return int(self.filled.argmax()), int(self.filled.argmax()) + 1
        share = self.numbers * self.keep
        first = int((share >= min(share.max(), self.numeric.sum() // 2 + 1)).argmax())
        # A small number is a column's position, which says nothing about the row that holds it.
        is_position = re.fullmatch(r"-?\d{1,9}", wanted) and abs(int(wanted)) <= len(self.used)
        key = "" if is_position else folded(wanted)
        ranks: dict[int, tuple[int, ...]] = {}
        for i in range(first + 1):
            named = bool(key) and key in map(folded, self.text[i])
            if named or self._reads_as_names(i, first) or (not ranks and self._numbers_columns(i, first)):
                ranks[i] = (named, self.keep[i], self.filled[i], -i if self.keep[i] else i)
        if not ranks:
            is_full = self.aligned & (2 * self.filled > self.used.sum())
            is_data = np.where(self.numbers > 0, self.aligned | (self.words == 0), is_full)
            is_data[first] = True
            return None, int((self.keep & is_data).argmax())
        names_at = max(ranks, key=ranks.__getitem__)
        return names_at, names_at + 1 + (names_at + 1 < first and self._holds_units(names_at + 1))

    def _reads_as_names(self, i: int, first: int) -> bool:
        if self.numbers[i] or not self.words[i]:
            return False
        if self.aligned[i]:
            return bool(2 * self.filled[i] > self.used.sum() or not self.text[i][0])
        # One name over "1,5" is more likely a decimal comma than a title; the lengths will then disagree.
        pair = re.fullmatch(r"-?\d+,\d+", (self.cells.separator or "").join(self.text[first]))
        return bool(pair and self.keep[i] and self.cells.rows[i] + 1 == self.cells.rows[first])

    def _holds_units(self, i: int) -> bool:
        return bool(self.words[i] > 1) and not any(re.match(r"\W*\d", cell) for cell in self.text[i])

    def _numbers_columns(self, i: int, first: int) -> bool:
        """pandas calls unnamed columns 0, 1, 2, …, which can also be a sample."""
        row = self.text[i][: self.cells.lengths[i]]
        labels = [cell for cell in row if NUMBER_LIKE.fullmatch(cell)]
        below = self.text[i + 1 :]
        if not labels or not below or labels != [str(n) for n in range(len(labels))]:
            return False
        if len(labels) >= 5 or (not row[0] and all(row[1:])) or (self.words[i] and len(labels) > 1):
            return True
        if i < first or len(labels) < len(row) or (len(row) == 1 and not all("." in r[0] for r in below)):
            return False
        if (self.words[:i] > 0).any():
            return False
        number = self.cells.rows[i]
        raise InputError(
            f"row {number} ({_row_text(self.cells, i)}) may be column names or numbers; "
            f"add a row of names in words, or use --header {number} for names and --header 0 for numbers"
        )


def _drop_footer(cells: Cells, keep: NDArray[np.bool_], used: NDArray[np.bool_]) -> None:
    """Totals and remarks under the table are not samples."""
    indices = np.flatnonzero(keep)
    for i in indices[:0:-1][:TOP_ROWS]:
        filled = [cell for cell in cells.text[i].tolist() if cell]
        if used.sum() == 1 or NUMBER_LIKE.fullmatch(filled[0]) or MISSING.fullmatch(filled[0]):
            return
        apart = cells.lengths[i] == 1 or cells.rows[i] > cells.rows[i - 1] + 1
        summary = _SUMMARY.fullmatch(filled[0]) and not (cells.text[indices[0] : i] == filled[0]).any()
        if not (summary or (apart and len(filled) == 1)):
            return
        keep[i] = False


def _check_lengths(
    cells: Cells, keep: NDArray[np.bool_], names_at: int | None, used: NDArray[np.bool_]
) -> None:
    """A row with a separator too many or too few would put its numbers in the wrong columns."""
    model = int(keep.argmax()) if names_at is None else names_at
    length = int(cells.lengths[model])
    needed = int(np.flatnonzero(used[:length])[-1]) + 1
    wrong = keep & ((cells.lengths < needed) | (cells.text[:, length:] != "").any(axis=1))
    if wrong.any():
        i = int(wrong.argmax())
        raise InputError(
            f"row {cells.rows[i]} ({_row_text(cells, i)}) has {counted(int(cells.lengths[i]), 'cell')} "
            f"and row {cells.rows[model]} has {length}, split at {cells.separator!r}; "
            "give every row the same cells, or set --separator or --header"
        )


def _with_gaps(
    cells: Cells, keep: NDArray[np.bool_], used: NDArray[np.bool_], names_at: int | None
) -> tuple[Texts, Integers]:
    """In a lone column an empty row is a missing value, unless the whole file is double-spaced."""
    column, rows = cells.text[np.ix_(keep, used)], cells.rows[keep]
    if np.diff(rows).min() > 1:
        return column, rows
    top = rows[0] if names_at is None else cells.rows[names_at]
    every = np.setdiff1d(np.arange(top, rows[-1] + 1), cells.rows[~keep], assume_unique=True)
    body = np.zeros((len(every), 1), column.dtype)
    body[np.searchsorted(every, rows)] = column
    return body, every


def _row_text(cells: Cells, i: int) -> str:
    return shortened(" ".join(cells.text[i, :40].tolist()))
