"""`pgdverify prove`."""

import argparse
from pathlib import Path

from pgdverify.claims.check import TIME_LIMIT, title_of
from pgdverify.claims.report import Report
from pgdverify.cli.output import add_output_options, require_writable, show_reports
from pgdverify.cli.runs import Subject, add_run_options, is_bare, paper_subjects, subject_from
from pgdverify.symbolic.registry import AUTHORS


def add_time_limit(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--time-limit",
        type=float,
        default=TIME_LIMIT,
        metavar="SECONDS",
        help="give up a proof after this long (default: %(default)g)",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [FILE --target COL | --data NAME | RUN.npz] [options]"
    parser.epilog = (
        "With no arguments, it proves that both papers' experiments converge; "
        "--save CERT.json then writes CERT-online.json and CERT-recurrent.json."
    )
    add_run_options(parser)
    group = add_output_options(parser)
    add_time_limit(group)
    group.add_argument("--save", metavar="CERT.json", help="write the certificate, for `pgdverify verify`")


def run(arguments: argparse.Namespace) -> int:
    require_writable(arguments, ["save"])
    path = None if arguments.save is None else Path(arguments.save)
    if is_bare(arguments):
        reports = [
            _report(
                subject, arguments, f"{AUTHORS[paper]}: ", path and path.with_stem(f"{path.stem}-{paper}")
            )
            for paper, subject in paper_subjects("prove")
        ]
    else:
        reports = [_report(subject_from(arguments, "prove"), arguments, "", path)]
    return show_reports(reports, arguments)


def _report(subject: Subject, arguments: argparse.Namespace, heading: str, path: Path | None) -> Report:
    from pgdverify.proofs.proving import prove

    run = subject.run
    certificate = prove(run, time_limit=arguments.time_limit)
    if path is not None:
        certificate.save(path)
    return Report(
        heading + title_of(run),
        certificate.findings,
        run.settings(),
        notes=subject.notes,
        replay=subject.replay,
    )
