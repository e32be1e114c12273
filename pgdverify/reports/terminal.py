"""Reports in the terminal. Everything is printed as Text, so nothing in a name is taken for markup."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from pgdverify.claims.report import Report
from pgdverify.findings import Finding, Verdict
from pgdverify.reports.text import (
    MARKS,
    conclusion,
    constant_line,
    number,
    own_explanation,
    printable,
    settings_line,
)
from pgdverify.symbolic.registry import AUTHORS

STYLES = {
    Verdict.PROVED: "bold green",
    Verdict.HOLDS: "green",
    Verdict.VIOLATED: "bold red",
    Verdict.UNMET: "yellow",
    Verdict.INCONCLUSIVE: "cyan",
    Verdict.NOT_APPLICABLE: "dim",
}
WIDEST = 120


def console() -> Console:
    terminal = Console(highlight=False)
    terminal.width = min(terminal.width, WIDEST)
    return terminal


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def verdict_text(verdict: Verdict) -> Text:
    return Text(f"{MARKS[verdict]} {verdict}", STYLES[verdict])


def findings_table(findings: Iterable[Finding]) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for finding in findings:
        source = finding.source
        for authors in AUTHORS.values():
            source = source.removeprefix(f"{authors} ")
        explanation = Text.assemble(
            plain(f"{source}: " if source else "", "dim"), plain(own_explanation(finding))
        )
        table.add_row(plain(finding.claim, "bold"), verdict_text(finding.verdict), explanation)
    return table


def print_reports(reports: Sequence[Report]) -> None:
    terminal = console()
    for report in reports:
        _print_report(terminal, report)
        terminal.print()
    terminal.print(plain(conclusion(reports), "bold" if all(report.ok for report in reports) else "bold red"))


def _print_report(terminal: Console, report: Report) -> None:
    terminal.print(plain(report.title, "bold underline"))
    for line in filter(None, [settings_line(report.settings), *report.notes]):
        terminal.print(plain(line))
    if report.settings:
        terminal.print()
    terminal.print(findings_table(report))
    if report.constants or report.advice:
        terminal.print()
    for constant in report.constants.values():
        terminal.print(plain(constant_line(constant)))
    if report.advice:
        terminal.print(_advice_table(report))
    if report.replay:
        # Unbroken, so that it can be copied.
        terminal.print(plain(f"Replay: {report.replay}", "dim"), soft_wrap=True)


def _advice_table(report: Report) -> Table:
    """Two figures to a row."""
    table = Table.grid(padding=(0, 1))
    cells = [
        cell
        for figure in report.advice.values()
        for cell in (plain(f"{figure.label}:"), plain(f"{number(figure.value)} ", "bold"))
    ]
    for first in range(0, len(cells), 4):
        table.add_row(*cells[first : first + 4])
    return table
