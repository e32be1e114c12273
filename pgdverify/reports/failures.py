"""The message of a failed assertion: the step, both sides, and how to replay the run."""

import re
from collections.abc import Iterable

from pgdverify.findings import Finding
from pgdverify.problems.problem import Problem
from pgdverify.training.run import Run

# Longer arrays would bury the message, so the replay names them instead.
MOST_SHOWN_NUMBERS = 120


def failure_message(findings: Iterable[Finding], run: Run) -> str:
    lines = []
    for finding in findings:
        where = "" if finding.step is None else f" at step {finding.step}"
        lines.append(f"{finding.claim} is {finding.verdict}{where} ({finding.source}: {finding.statement})")
        if finding.lhs is not None and finding.rhs is not None:
            lines += [f"  left side:  {finding.lhs!r}", f"  right side: {finding.rhs!r}"]
        lines.append(f"  {finding.explanation}")
    return "\n".join([*lines, "Replay:", *(f"  {line}" for line in replay_code(run))])


def replay_code(run: Run) -> list[str]:
    """Python that gives the run again. What is too long to print is taken from `run` itself."""
    problem = run.problem
    lines = ["import pgdverify as pv"]
    if isinstance(problem, Problem):
        data = problem.data
        samples = f"pv.Dataset({data.inputs.tolist()}, {data.targets.tolist()})"
        if data.inputs.size + len(data) > MOST_SHOWN_NUMBERS:
            samples = "run.problem.data"
        lines.append(f"problem = pv.Problem({_code(problem.model)}, {samples}, {_code(problem.penalty)})")
    else:
        lines.append("problem = run.problem")
    if run.observed:
        lines.append(
            f"run = pv.observe(problem, {_code(run.method)}, run.weights, precision={run.precision!r})"
        )
    else:
        start = f"start={run.start.tolist() if problem.size <= MOST_SHOWN_NUMBERS else 'run.start'}"
        origin = start if run.seed is None else f"seed={run.seed}"
        lines.append(f"run = pv.train(problem, {_code(run.method)}, steps={run.steps}, {origin})")
    return [*lines, "print(pv.check(run))"]


def _code(value: object) -> str:
    """A dataclass's repr, with `pv.` before each class."""
    return re.sub(r"\b(?=[A-Z]\w*\()", "pv.", repr(value))
