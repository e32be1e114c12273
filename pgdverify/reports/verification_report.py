"""A re-checked certificate in the terminal, and as JSON."""

from dataclasses import asdict

from pgdverify.reports.terminal import console, plain
from pgdverify.verifier.verification import Verification


def document(result: Verification) -> dict[str, object]:
    return {"ok": result.ok, "complete": result.complete, "undecided": result.undecided, **asdict(result)}


def print_verification(result: Verification) -> None:
    terminal = console()
    terminal.print(plain(result.problem))
    for statement in result.statements:
        failure = ("?", "bold yellow") if statement.undecided else ("✗", "bold red")
        mark, style = ("✓", "bold green") if statement.ok else failure
        terminal.print()
        terminal.print(plain(f"{mark} {statement.kind}: {statement.explanation}", style))
        terminal.print(plain(statement.text))
    if not result.statements:
        terminal.print(plain(result.explanation, "bold red"))
