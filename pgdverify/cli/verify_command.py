"""`pgdverify verify`."""

import argparse
from dataclasses import asdict

from pgdverify.claims.check import TIME_LIMIT
from pgdverify.proofs.rechecking import verify
from pgdverify.reports import json_report, terminal
from pgdverify.verifier.verification import Verification


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Exit status: 0 every statement stands, 1 one is rejected or there is none, 2 unreadable file."
    )
    parser.add_argument("certificate", metavar="CERT.json", help="from `pgdverify prove --save`")
    parser.add_argument(
        "--time-limit",
        type=float,
        default=TIME_LIMIT,
        metavar="SECONDS",
        help="for the slow parts of each statement; what is left out is named (default: %(default)g)",
    )
    parser.add_argument("--json", action="store_true", help="print strict JSON and nothing else")


def run(arguments: argparse.Namespace) -> int:
    result = verify(arguments.certificate, time_limit=arguments.time_limit)
    if arguments.json:
        print(json_report.dumps({"ok": result.ok, "complete": result.complete, **asdict(result)}))
    else:
        _print(result)
    return 0 if result.ok else 1


def _print(result: Verification) -> None:
    console = terminal.console()
    console.print(terminal.plain(result.problem))
    for statement in result.statements:
        mark, style = ("✓", "bold green") if statement.ok else ("✗", "bold red")
        console.print()
        console.print(terminal.plain(f"{mark} {statement.kind}: {statement.explanation}", style))
        console.print(terminal.plain(statement.text))
    if not result.statements:
        console.print(terminal.plain(result.explanation, "bold red"))
