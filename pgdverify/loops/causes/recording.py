"""Faults in how a path was recorded, and not in the loop that made it."""

from dataclasses import replace

import numpy as np

from pgdverify.evidence.trace import norms
from pgdverify.loops.causes.fitting import LEAST_IMPROVEMENT, TEST_WORK
from pgdverify.loops.comparison import PathComparison
from pgdverify.training.train import train

ROWS_TRIED = 4
LONGEST_STRIDE = 1000


def recording_fault(comparison: PathComparison) -> str | None:
    if (comparison.path == comparison.path[0]).all():
        return "every row is the same, so the loop never updates, or it recorded one array without copying it"
    if (comparison.path[0] == comparison.path[1]).all() and _follows_from_row_1(comparison):
        return "the start is recorded twice; record it once, and then after each step"
    if _has_a_row_per_sample(comparison):
        samples = comparison.declared.updates(comparison.problem)
        return (
            f"the path has one row per sample, but a step of Online is an epoch; pass weights[::{samples}], "
            "or record once an epoch"
        )
    return None


def skipped_steps(comparison: PathComparison) -> str | None:
    """Several short steps resemble one with a larger η, so this is tried after the rules that fit every row."""
    stride = _stride(comparison)
    return f"each row is {stride} steps after the one before; record every step" if stride else None


def _follows_from_row_1(comparison: PathComparison) -> bool:
    steps = np.arange(1, min(ROWS_TRIED, comparison.steps))
    return bool(steps.size) and comparison.follows(replace(comparison.declared, shift=-1), steps)


def _has_a_row_per_sample(comparison: PathComparison) -> bool:
    problem, method, path = comparison.problem, comparison.run.method, comparison.path
    samples = comparison.declared.updates(problem)
    if samples == 1:
        return False
    assert method is not None
    steps = np.arange(min(ROWS_TRIED, samples, comparison.steps))
    misses = np.empty(len(steps))
    for j in steps:
        sample = problem.on_samples(slice(j, j + 1)).with_lam(problem.lam / samples)
        end = train(sample, method, 1, start=path[j]).final
        misses[j] = np.linalg.norm(end - path[j + 1])
    clear = LEAST_IMPROVEMENT * misses.sum() < norms(comparison.moves(steps)).sum()
    return bool(clear and (misses <= comparison.rounding(steps)).all())


def _stride(comparison: PathComparison) -> int:
    """How many declared steps lead from each of the first rows to the next, if that is more than one."""
    run, path = comparison.run, comparison.path
    assert run.method is not None
    rows = min(ROWS_TRIED, comparison.steps)
    longest = min(LONGEST_STRIDE, TEST_WORK // (rows * comparison.step_cost))
    if longest < 2:
        return 0
    declared = train(run.problem, run.method, longest, start=path[0]).weights
    distances = np.nan_to_num(norms(declared - path[1]), nan=np.inf)
    stride = int(distances.argmin())
    allowances = stride * np.cumsum(comparison.rounding(np.arange(rows)))
    # Near a limit, every long stride ends at the same weights.
    if stride < 2 or distances[stride] > min(allowances[0], distances[stride - 1] / LEAST_IMPROVEMENT):
        return 0
    ends = train(run.problem, run.method, rows * stride, start=path[0]).weights[stride::stride]
    return stride if (norms(ends - path[1 : rows + 1]) <= allowances).all() else 0
