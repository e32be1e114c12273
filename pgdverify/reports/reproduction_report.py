"""The papers' tables and errata in the terminal."""

from collections.abc import Iterable

from rich.console import Console
from rich.table import Table as Grid

from pgdverify.papers.authors import AUTHORS
from pgdverify.papers.results import Block, Erratum, Reproduction, Table
from pgdverify.reports.terminal import columns, console, plain

# Three values for each of so many printed columns fill 80 characters.
COLUMNS_ABREAST = 2
MISSED = "✗"


def print_reproduction(reproduction: Reproduction) -> None:
    terminal = console()
    terminal.print(plain(reproduction.note))
    for table in reproduction.tables:
        _print_table(terminal, table)
    _heading(terminal, "Errata")
    for number, erratum in enumerate(reproduction.errata, start=1):
        _print_erratum(terminal, number, erratum)
    terminal.print()
    terminal.print(plain(reproduction.summary(), "bold" if reproduction.ok else "bold red"))


def _heading(terminal: Console, text: str) -> None:
    terminal.print()
    terminal.print(plain(text, "bold underline"))


def _labelled(pairs: Iterable[tuple[str, str]]) -> Grid:
    return columns((plain(label, "dim"), plain(text)) for label, text in pairs)


def _print_table(terminal: Console, table: Table) -> None:
    _heading(terminal, f"{AUTHORS[table.paper]}, {table.name}")
    missed = f"Not reproduced: more than {table.tolerance:g} from the printed value."
    terms = {"stated": table.stated, "matching": table.matching, "start": table.start, MISSED: missed}
    terminal.print(_labelled(terms.items()))
    for block in table.blocks:
        for first in range(0, len(table.columns), COLUMNS_ABREAST):
            terminal.print()
            for line in _lines(table, block, slice(first, first + COLUMNS_ABREAST)):
                terminal.print(plain(line.rstrip()), soft_wrap=True)
        terminal.print(
            _labelled((f"{MISSED} λ = {r.lam:.3f}", r.reason) for r in block.rows if not r.reproduced)
        )


def _lines(table: Table, block: Block, shown: slice) -> list[str]:
    """Of fixed width, so that a narrow terminal never cuts a digit off."""
    names = [plain(name) for name in table.columns[shown]]
    lines = [
        block.heading,
        f"{'':5}" + "".join(f"  {f' {name} ':─^28}  " for name in names),
        f"{plain('λ').plain.center(5):7}"
        + (f"{'printed':>10}{'stated':>10}{'matching':>10}  " * len(names))[2:],
    ]
    for row in block.rows:
        cells = (
            "".join(f"{cell.text(value):>10}" for value in (cell.printed, cell.stated, cell.matching))
            + ("  " if cell.reproduced else f" {MISSED}")
            for cell in row.cells[shown]
        )
        lines.append(f"{row.lam:.3f}{''.join(cells)}")
    return lines


def _print_erratum(terminal: Console, number: int, erratum: Erratum) -> None:
    status, style = ("confirmed", "bold") if erratum.confirmed else ("NOT confirmed", "bold red")
    terminal.print()
    terminal.print(plain(f"{number}. {AUTHORS[erratum.paper]}, {erratum.source}: {status}", style))
    parts = {"paper": erratum.printed, "correction": erratum.correction, "run": erratum.counterexample}
    terminal.print(_labelled(parts.items()))
