"""Where a command's results go."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

from pgdverify.claims.report import Report
from pgdverify.errors import InputError
from pgdverify.reports import json_report, terminal

# The attributes that name files which a command reads.
READ = ("file", "start", "weights")


def add_output_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("report")
    group.add_argument("--json", action="store_true", help="print strict JSON and nothing else")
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
    """Print the reports, and return the exit status."""
    if arguments.json:
        print(json_report.dumps(json_report.document(reports)))
    else:
        terminal.print_reports(reports)
    return 0 if all(report.ok for report in reports) else 1
