"""The message of a failed assertion: the step, both sides, and how to replay the run."""

from collections.abc import Iterable

from pgdverify.findings import Finding
from pgdverify.parts import python_code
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
    numbers = 0 if (defined := problem.definition()) is None else defined[1].inputs.size + problem.samples
    code = problem.python_code("run.problem.data" if numbers > MOST_SHOWN_NUMBERS else None)
    lines = ["import pgdverify as pv", f"problem = {code or 'run.problem'}"]
    if run.observed:
        lines.append(
            f"run = pv.observe(problem, {python_code(run.method)}, run.weights, precision={run.precision!r})"
        )
    else:
        start = f"start={run.start.tolist() if problem.size <= MOST_SHOWN_NUMBERS else 'run.start'}"
        origin = start if run.seed is None else f"seed={run.seed}"
        lines.append(f"run = pv.train(problem, {python_code(run.method)}, steps={run.steps}, {origin})")
    return [*lines, "print(pv.check(run))"]
