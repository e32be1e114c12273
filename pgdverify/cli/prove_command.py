"""`pgdverify prove`."""

import argparse
import os

from pgdverify.arguments import non_negative
from pgdverify.checking.catalogue import evidence_for
from pgdverify.checking.check import title_of
from pgdverify.claims.proving import prove
from pgdverify.claims.report import Report
from pgdverify.cli.output import add_output_options, require_writable, show_reports
from pgdverify.cli.problem_options import changed, refuse
from pgdverify.cli.runs import (
    Subject,
    add_run_options,
    add_time_limit,
    is_bare,
    paper_subjects,
    subject_from,
    time_limit_from,
)
from pgdverify.errors import InputError
from pgdverify.papers.authors import AUTHORS
from pgdverify.papers.experiments import EXPERIMENTS
from pgdverify.proofs.certificate import Certificate
from pgdverify.proofs.proving import convergence_statement
from pgdverify.training.train import START_SCALE

FURTHER_OPTIONS = ["--stationary-points", "--level", "--starts"]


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
    bare = is_bare(arguments)
    paths = _paper_paths(arguments.save) if bare else [arguments.save]
    require_writable(arguments, "--save", paths, [".json"])
    if bare:
        refuse(arguments, ["--level", "--starts"], "needs data; add FILE with --target COL, or --data or")
        # The recurrent paper's experiment is small enough for every statement.
        asked = {
            "online": changed(arguments, stationary_points=False),
            "recurrent": changed(arguments, stationary_points=True, starts=START_SCALE),
        }
        proofs = [
            _prove(subject, asked[paper], f"{AUTHORS[paper]}: ") for paper, subject in paper_subjects("prove")
        ]
    else:
        proofs = [_prove(subject_from(arguments, "prove"), arguments, "")]
    files = [(path, certificate.save) for path, (_, certificate) in zip(paths, proofs, strict=True)]
    return show_reports([report for report, _ in proofs], arguments, *files)


def _paper_paths(save: str | None) -> list[str | None]:
    if save is None:
        return [None] * len(EXPERIMENTS)
    stem, ending = os.path.splitext(save)
    if not os.path.basename(save) or (os.path.exists(save) and not os.path.isfile(save)):
        raise InputError(f"--save {save} is no file's name, and each paper's is made from it; give CERT.json")
    return [f"{stem}-{experiment.paper}{ending}" for experiment in EXPERIMENTS]


def _prove(subject: Subject, arguments: argparse.Namespace, heading: str) -> tuple[Report, Certificate]:
    run = subject.run
    statements, options = [convergence_statement(run)], {}
    if arguments.stationary_points or arguments.level is not None:
        statements.append("stationary-points")
        options["level"] = arguments.level
    if arguments.starts is not None:
        statements.append("descent-from-box")
        options["starts"] = non_negative("--starts", arguments.starts)
    certificate = prove(run, time_limit=time_limit_from(arguments), statements=statements, **options)
    report = Report(
        heading + title_of(run),
        certificate.findings,
        run.settings(),
        notes=subject.notes,
        evidence=evidence_for(run),
        replay=subject.replay_with(arguments, [*FURTHER_OPTIONS, "--time-limit"]),
    )
    return report, certificate
