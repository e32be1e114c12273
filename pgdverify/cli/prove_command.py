"""`pgdverify prove`."""

import argparse
from pathlib import Path

from pgdverify.claims.check import TIME_LIMIT, title_of
from pgdverify.claims.claim import is_recurrent_paper
from pgdverify.claims.evidence import Evidence
from pgdverify.claims.report import Report
from pgdverify.cli.output import add_output_options, require_writable, show_reports
from pgdverify.cli.problem_options import refuse
from pgdverify.cli.runs import Subject, add_run_options, is_bare, paper_subjects, subject_from
from pgdverify.symbolic.registry import AUTHORS
from pgdverify.training.train import START_SCALE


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
    everywhere = parser.add_argument_group("further statements, for a recurrent neuron with few weights")
    everywhere.add_argument(
        "--stationary-points", action="store_true", help="find and classify all of them in the level set"
    )
    everywhere.add_argument(
        "--level", type=float, metavar="X", help="that set is E ≤ X (default: E at the start)"
    )
    everywhere.add_argument(
        "--starts", type=float, metavar="X", help="show that every start in ±X descends to one minimiser"
    )
    group = add_output_options(parser)
    add_time_limit(group)
    group.add_argument("--save", metavar="CERT.json", help="write the certificate, for `pgdverify verify`")


def run(arguments: argparse.Namespace) -> int:
    require_writable(arguments, ["save", "html"])
    path = None if arguments.save is None else Path(arguments.save)
    if is_bare(arguments):
        refuse(arguments, ["--level", "--starts"], "needs data; add FILE with --target COL, or --data or")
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
    from pgdverify.proofs.proving import convergence_statement, prove

    run = subject.run
    statements, options = [convergence_statement(run)], {}
    # The recurrent paper's experiment is small enough for every statement.
    everything = is_bare(arguments) and is_recurrent_paper(run)
    if everything or arguments.stationary_points or arguments.level is not None:
        statements.append("stationary-points")
        options["level"] = arguments.level
    if everything or arguments.starts is not None:
        statements.append("descent-from-box")
        options["starts"] = START_SCALE if arguments.starts is None else arguments.starts
    certificate = prove(run, time_limit=arguments.time_limit, statements=statements, **options)
    if path is not None:
        certificate.save(path)
    asked = [f"--{name} {value}" for name, value in options.items() if value is not None]
    replay = " ".join([subject.replay, *["--stationary-points"] * ("level" in options), *asked])
    return Report(
        heading + title_of(run),
        certificate.findings,
        run.settings(),
        notes=subject.notes,
        evidence=Evidence(run),
        replay=replay,
    )
