"""The claim that a gradient which the user's code supplies is the gradient of the user's function."""

from collections.abc import Iterator

import numpy as np

from pgdverify import progress
from pgdverify.arguments import Floats
from pgdverify.claims.claim import ARITHMETIC, Claim, Outcome, Role, Statement
from pgdverify.claims.evidence import Evidence
from pgdverify.claims.inequality import told_apart
from pgdverify.findings import Verdict
from pgdverify.objectives.function import Function, scales
from pgdverify.objectives.noise import generic_direction
from pgdverify.objectives.objective import Objective
from pgdverify.objectives.taylor import Fault, taylor_test
from pgdverify.training.run import Run
from pgdverify.wording import counted

# A coordinate counts as tested once an error of this share of it would have shown.
TESTED = 0.05
# A run may keep to weights that hide a fault, such as 0 or 1, so one point lies this far beside the start.
ASIDE = 2.0**-3


def has_supplied_gradient(run: Run) -> bool:
    return isinstance(run.problem, Objective) and any(part.supplied for part in run.problem.functions)


def judge_gradient_correct(evidence: Evidence) -> Outcome:
    objective = evidence.run.problem
    assert isinstance(objective, Objective)
    points = list(_points(evidence))
    functions = [function for function in objective.functions if function.supplied]
    accuracy = np.full((len(functions), objective.size), np.inf)
    silent = np.ones(accuracy.shape, dtype=bool)
    tested = np.zeros(len(functions), dtype=bool)
    with progress.task("testing the gradient", len(points)) as report:
        for entry, weights in points:
            for row, function in enumerate(functions):
                test = taylor_test(function, weights)
                if test.faults:
                    return _violation(objective, function, entry, test.faults)
                if test.silent.any() or np.isfinite(test.accuracy).any():
                    accuracy[row] = np.minimum(accuracy[row], test.accuracy)
                    silent[row] &= test.silent
                    tested[row] = True
            report(1)
    if not tested.all():
        return Outcome(
            Verdict.INCONCLUSIVE, "The function is not finite around the run; start inside its domain."
        )
    untested = np.flatnonzero(((accuracy > TESTED) & ~silent).any(axis=0))
    if untested.size:
        return Outcome(
            Verdict.INCONCLUSIVE,
            f"No fault is certain, but noise or roughness hides {counted(untested.size, 'coordinate')}, "
            f"such as {objective.label(int(untested[0]))}. Higher precision or rescaled weights would decide.",
        )
    explanation = f"The value changes as the gradient says at {counted(len(points), 'point')}"
    if not silent.all():
        explanation += f", in every coordinate to a share of {accuracy[~silent].max():.1g} or better"
    return Outcome(Verdict.HOLDS, f"{explanation}.")


def _points(evidence: Evidence) -> Iterator[tuple[int | None, Floats]]:
    """The start, the end, two entries between them, and a point beside the start, which has no entry."""
    run, last = evidence.run, max(evidence.entries - 1, 0)
    for entry in sorted({0, round(last ** (1 / 3)), round(last ** (2 / 3)), last}):
        yield entry, run.weights[entry]
    yield None, run.start + ASIDE * scales(run.start) * generic_direction(len(run.start), seed=2)


def _violation(
    objective: Objective, function: Function, entry: int | None, faults: tuple[Fault, ...]
) -> Outcome:
    (coordinate, supplied, measured), *others = faults
    place = "Beside the start" if entry is None else f"At entry {entry}"
    given, true = told_apart(supplied, measured)
    explanation = (
        f"{place}, the gradient of {function.name} is {given} in {objective.label(coordinate)}, "
        f"but the value changes at the rate {true}"
    )
    if supplied and measured:
        explanation += f", {told_apart(measured / supplied, 1)[0]} times that"
    if others:
        explanation += f". It is also wrong in {', '.join(objective.label(f.coordinate) for f in others)}"
    return Outcome(Verdict.VIOLATED, f"{explanation}.", entry, supplied, measured, -abs(supplied - measured))


GRADIENT_CORRECT = Claim(
    "gradient-correct",
    Role.CONCLUSION,
    judge_gradient_correct,
    batch=Statement(
        ARITHMETIC,
        "the supplied gradient is the derivative of the function",
        r"F(w + h) - F(w) = \nabla F(w) \cdot h + O(\|h\|^2)",
    ),
    concerns=has_supplied_gradient,
)
