"""Checking every claim on a run."""

from collections.abc import Sequence
from dataclasses import replace

from pgdverify.claims.catalogue import HYPOTHESES, claims
from pgdverify.claims.claim import Claim
from pgdverify.claims.convergence import ISOLATED_LIMIT, WEIGHTS_CONVERGE
from pgdverify.claims.evidence import Evidence
from pgdverify.claims.report import Report
from pgdverify.findings import Finding, Verdict
from pgdverify.problems.problem import Problem
from pgdverify.training.run import Run

UNMET_HYPOTHESIS = "Unmet hypothesis"


def check(run: Run, lemmas: bool = False) -> Report:
    """The verdict on each hypothesis and conclusion of the run's paper; with `lemmas`, on its lemmas too."""
    evidence = Evidence(run)
    findings = judge(evidence, [claim for claim in claims(lemmas) if claim.statement(run)])
    method = run.settings()["method"]
    return Report(
        title=f"{f'{method} training'.capitalize() if method else 'Training'} of the {run.problem.describe()}",
        findings=findings,
        settings=run.settings(),
        constants={evidence.constant.name: evidence.constant},
        notes=run.problem.data.notes if isinstance(run.problem, Problem) else (),
        evidence=evidence,
    )


def judge(evidence: Evidence, chosen: Sequence[Claim]) -> tuple[Finding, ...]:
    """The claims' findings, with each violation traced to the hypotheses that the run does not meet."""
    findings = [claim.finding(evidence) for claim in chosen]
    if all(finding.verdict is not Verdict.VIOLATED for finding in findings):
        return tuple(findings)
    hypotheses = (claim.finding(evidence) for claim in HYPOTHESES)
    unmet = [finding for finding in hypotheses if finding.verdict is Verdict.UNMET]
    return tuple(_traced(f, unmet) if f.verdict is Verdict.VIOLATED else f for f in findings)


def _traced(violation: Finding, unmet: Sequence[Finding]) -> Finding:
    if violation.claim != WEIGHTS_CONVERGE.name:
        unmet = [hypothesis for hypothesis in unmet if hypothesis.claim != ISOLATED_LIMIT.name]
    causes = [f"{UNMET_HYPOTHESIS} {hypothesis.claim}: {hypothesis.explanation}" for hypothesis in unmet]
    return replace(
        violation,
        explanation=" ".join([violation.explanation, *causes]),
        unmet=tuple(hypothesis.claim for hypothesis in unmet),
    )
