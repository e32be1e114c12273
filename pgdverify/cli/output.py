"""Where a command's results go."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pgdverify.claims.report import Report
from pgdverify.errors import InputError
from pgdverify.reports import json_report, terminal
from pgdverify.reports.text import printable

# The attributes that name files which a command reads.
READ = ("file", "start", "weights")


def add_output_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("report")
    group.add_argument("--json", action="store_true", help="print strict JSON and nothing else")
    group.add_argument("--html", metavar="PATH", help="write the report with its plots as one page")
    return group


def require_writable(arguments: argparse.Namespace, attributes: Iterable[str]) -> None:
    """Refuse, before any work, an output that cannot be written or would replace another file in use."""
    taken = {Path(name).resolve() for attribute in READ if (name := getattr(arguments, attribute, None))}
    for attribute in attributes:
        if (name := getattr(arguments, attribute)) is None:
            continue
        path = Path(name).resolve()
        if path.is_dir() or not path.parent.is_dir():
            fault = "is a folder" if path.is_dir() else "is in a folder that does not exist"
            raise InputError(f"--{attribute} {name} {fault}; choose another path")
        if path in taken:
            raise InputError(
                f"--{attribute} {name} would replace a file that this command uses; choose another path"
            )
        taken.add(path)


def show_reports(reports: Sequence[Report], arguments: argparse.Namespace) -> int:
    """Print the reports, write their page if it is asked for, and return the exit status."""
    if arguments.json:
        print(json_report.dumps(json_report.document(reports)))
    else:
        terminal.print_reports(reports, brief=not getattr(arguments, "all", False))
    write_page(arguments, reports)
    return 0 if all(report.ok for report in reports) else 1


def write_page(arguments: argparse.Namespace, result: object, **details: Any) -> None:
    """Serve --html. It comes after the printing, so that a full disk does not lose the result."""
    if arguments.html is not None:
        from pgdverify.reports import html, pages

        html.write_page(pages.page_of(result, **details), arguments.html)
        # Standard output holds the results alone.
        print(f"Wrote {printable(arguments.html)}", file=sys.stderr)
