"""A local file as a grid of cells. chardet, CleverCSV, calamine and NumPy know the formats."""

import csv
import io
import itertools
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgdverify.data.names import folded
from pgdverify.errors import InputError

MOST_BYTES = 500_000_000
MOST_CELLS = 25_000_000
TOP_ROWS = 200  # column names are looked for this far down
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TEXT = np.dtypes.StringDType()

type Texts = NDArray[Any]  # of dtype TEXT
type Integers = NDArray[np.int64]

_SEPARATORS = ",;\t| "
_NO_SEPARATOR = "\x1f"
_SAVE_AS = "save it as CSV, TSV, xlsx or .npy"
# Files that would be parsed as text, and then refused for a stray quote or their encoding.
_NO_TABLES = {
    ".json": f"JSON is not read as a table; {_SAVE_AS}, or give a certificate to `pgdverify verify`",
    ".npz": f"an .npz archive is not read as a table; {_SAVE_AS}, or give a saved run to `pgdverify check`",
    ".html": f"a page is not read as a table; {_SAVE_AS}",
    **dict.fromkeys([".gz", ".bz2", ".xz", ".zip"], "the file is packed; unpack it first"),
}


@dataclass(frozen=True)
class Cells:
    """The rows that are not blank, stripped and padded to one width."""

    text: Texts
    rows: Integers  # as an editor or a spreadsheet numbers them
    lengths: Integers  # before padding
    hollow: list[int]  # rows left out for holding only empty cells, as pandas writes a row of NaN
    comments: frozenset[int] = frozenset()  # rows that began with "# ", which is removed
    separator: str | None = None
    notes: tuple[str, ...] = ()


def read_array(path: Path) -> NDArray[Any]:
    """The array in a .npy file, mapped and not yet loaded."""
    try:
        array: NDArray[Any] = np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except OSError as error:
        raise InputError(f"{error.strerror}; check the path") from None
    except ValueError as error:
        raise InputError(f"not a whole .npy file of numbers ({error}); write it with numpy.save") from None
    _check_cells(array.size * len(array.dtype.names or "1"))
    return array


def read_cells(
    path: Path,
    *,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    wanted: str = "",
) -> Cells:
    """Without `sheet`, a workbook gives its first sheet that mentions `wanted`, or else its first."""
    try:
        _check_bytes(path.stat().st_size)
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)  # a pipe has no size to ask for
    except OSError as error:
        raise InputError(f"{error.strerror}; check the path") from None
    _check_bytes(len(content))
    ending = path.suffix.lower()
    if ending in _NO_TABLES:
        raise InputError(_NO_TABLES[ending])
    if ending in WORKBOOKS:
        refuse_options("a workbook", separator=separator, encoding=encoding)
        return _workbook(content, sheet, wanted)
    refuse_options("a text file", sheet=sheet)
    return _delimited(content, separator, encoding)


def refuse_options(kind: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"--{name} does not apply to {kind}; leave it out")


def _delimited(content: bytes, separator: str | None, encoding: str | None) -> Cells:
    encoding = encoding or _encoding(content)
    comments: set[int] = set()
    start = 1

    def lines() -> Iterator[str]:
        for number, line in enumerate(io.TextIOWrapper(io.BytesIO(content), encoding), 1):
            if line.startswith("# "):
                comments.add(number)
                line = line[2:]
            yield line.strip(" \n\0") + "\n"

    def records(delimiter: str) -> Iterator[tuple[int, list[str]]]:
        nonlocal start
        reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
        for record in reader:
            yield start, record
            start = reader.line_num + 1

    try:
        if separator is None:
            separator = _separator(line for n, line in enumerate(lines(), 1) if n not in comments)
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator, separator)
        if len(separator) != 1 or separator in '"\r\n':
            raise InputError(f"--separator is {separator!r}; use one character, or tab or space")
        if separator != " " and b'"' not in content:  # each mark then ends a cell: refuse before parsing
            _check_cells(content.count(separator.encode()) + content.count(b"\n"))
        return Cells(*_grid(records(separator)), frozenset(comments), separator)
    except (UnicodeError, LookupError) as error:
        raise InputError(f"cannot be read as {encoding} ({error}); name its --encoding") from None
    except csv.Error as error:
        raise InputError(f'row {start} has a stray or unclosed " ({error}); correct it') from None


def _encoding(content: bytes) -> str:
    import chardet

    # Tables hold too few letters to tell code pages apart, so the choice is among those Excel writes.
    usual = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=usual)["encoding"]
    if found is None:
        raise InputError(f"this is not text; {_SAVE_AS}, with that ending")
    return found


def _separator(lines: Iterable[str]) -> str:
    from clevercsv import Detector

    sample = ""
    for count, line in enumerate(itertools.islice(filter(str.strip, lines), 60)):
        if count >= 4 and len(sample) > 10_000:
            break
        # Padding would count as separators.
        sample += re.sub(r" ?([,;\t|]) ?", r"\1", re.sub(r" +", " ", line.replace("\0", "")))
    dialect = Detector().detect(sample, delimiters=_SEPARATORS)
    if dialect is None:
        raise InputError("more than one separator fits; name it with --separator")
    return dialect.delimiter or _NO_SEPARATOR


def _workbook(content: bytes, name: str | None, wanted: str) -> Cells:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            _check_archive(zipfile.ZipFile(io.BytesIO(content)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if name is not None and name not in book.sheet_names:
            raise InputError(f"there is no sheet {name!r}; give --sheet one of {book.sheet_names}")
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = (book.get_sheet_by_name(n, load_merged_cells=False) for n in ([name] if name else visible))
        sheet = None
        for candidate in (each for each in sheets if each.height):
            top = itertools.chain.from_iterable(candidate.to_python(nrows=TOP_ROWS))
            if not wanted or folded(wanted) in (folded(cell) for cell in top if isinstance(cell, str)):
                sheet = candidate
                break
            sheet = sheet or candidate
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot be read as a workbook ({error}); {_SAVE_AS}") from None
    if sheet is None:
        raise InputError("the sheet is empty; give a table of numbers")
    _check_cells(sheet.height * sheet.width)
    rows = sheet.to_python(skip_empty_area=False)
    note = f"Read sheet {sheet.name!r}, one of {len(visible)}; --sheet picks another."
    grid = _grid(enumerate(([_cell_text(cell) for cell in row] for row in rows), 1))
    return Cells(*grid, notes=(note,) if len(visible) > 1 else ())


def _check_archive(archive: zipfile.ZipFile) -> None:
    """calamine allocates a sheet's whole rectangle, so one far-off cell must be refused before it looks."""
    _check_bytes(sum(member.file_size for member in archive.infolist()))
    for member in archive.namelist():
        if member.startswith("xl/worksheets/"):
            with archive.open(member) as file:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096))
            if corner:
                width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                _check_cells(width * int(corner[2]))


def _cell_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    # A stored 1.234 is not open to being read as a thousand.
    return text + "e0" if text[-4:-3] == "." else text


def _grid(records: Iterator[tuple[int, Sequence[str]]]) -> tuple[Texts, Integers, Integers, list[int]]:
    """Rows are packed in batches, since a Python string takes four times the room of a NumPy one."""
    blocks: list[Texts] = []
    rows: list[int] = []
    lengths: list[int] = []
    hollow: list[int] = []
    batch: list[str] = []
    width = 0
    for row, record in records:
        if "".join(record).strip():
            rows.append(row)
            lengths.append(len(record))
            batch += record
            if len(batch) > 100_000:
                blocks.append(np.array(list(map(str.strip, batch)), TEXT))
                batch.clear()
                width = max(width, len(record))
                _check_cells(len(rows) * width)
        elif record:
            hollow.append(row)
    if not rows:
        raise InputError("the file is empty; give a table of numbers")
    blocks.append(np.array(list(map(str.strip, batch)), TEXT))
    sizes = np.array(lengths)
    _check_cells(len(rows) * int(sizes.max()))
    cells = np.concatenate(blocks)
    blocks.clear()
    if sizes.min() == sizes.max():
        return cells.reshape(len(rows), -1), np.array(rows), sizes, hollow
    text = np.zeros((len(rows), sizes.max()), TEXT)
    text[np.arange(sizes.max()) < sizes[:, None]] = cells
    return text, np.array(rows), sizes, hollow


def _check_bytes(count: int) -> None:
    if count > MOST_BYTES:
        raise InputError(f"larger than the limit of {MOST_BYTES // 10**6} MB; give a part of it")


def _check_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise InputError(
            f"spans more than the limit of {MOST_CELLS:,} cells, counting empty ones; give a part of it"
        )
