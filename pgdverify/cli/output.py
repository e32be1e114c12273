"""Where a command's results go."""

import argparse
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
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
        if fault := _fault(Path(name)):
            raise InputError(f"--{attribute} {name} {fault}; choose another path")
        path = Path(name).resolve()
        if path in taken:
            raise InputError(
                f"--{attribute} {name} would replace a file that this command uses; choose another path"
            )
        taken.add(path)


def _fault(path: Path) -> str | None:
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        mode = stat.S_IFREG
    except OSError as error:
        return f"cannot be written: {error.strerror}"
    if stat.S_ISDIR(mode):
        return "is a folder"
    folder = path.resolve().parent
    if not folder.is_dir():
        return "is in a folder that does not exist"
    # A device or a pipe is written in place, and a file beside the one that it replaces.
    return "is in a read-only folder" if stat.S_ISREG(mode) and not os.access(folder, os.W_OK) else None


def show_reports(reports: Sequence[Report], arguments: argparse.Namespace) -> int:
    """Print the reports, write their page if it is asked for, and return the exit status."""
    with then_write_page(arguments, reports):
        if arguments.json:
            print(json_report.dumps(json_report.document(reports)))
        else:
            terminal.print_reports(reports, brief=not getattr(arguments, "all", False))
    return 0 if all(report.ok for report in reports) else 1


@contextmanager
def then_write_page(arguments: argparse.Namespace, result: object, **details: Any) -> Iterator[None]:
    """Serve --html after the printing within. A full disk then loses no result, and a closed pipe no page."""
    try:
        yield
    except BrokenPipeError:
        _write_page(arguments.html, result, details)
        raise
    _write_page(arguments.html, result, details)


def _write_page(path: str | None, result: object, details: dict[str, Any]) -> None:
    if path is not None:
        from pgdverify.reports import html, pages

        html.write_page(pages.page_of(result, **details), path)
        # Standard output holds the results alone.
        print(f"Wrote {printable(path)}", file=sys.stderr)
