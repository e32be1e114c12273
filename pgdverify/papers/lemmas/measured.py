"""What the lemmas about one run share, beyond its `Evidence`. Each part is computed once."""

from collections.abc import Callable
from functools import wraps
from weakref import WeakKeyDictionary

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.bounds.a_priori import Extent
from pgdverify.bounds.samples import Region
from pgdverify.bounds.upper import Upper
from pgdverify.claims.evidence import Evidence
from pgdverify.methods import Online
from pgdverify.problems.problem import Problem


def once[Part](compute: Callable[[Evidence], Part]) -> Callable[[Evidence], Part]:
    """The result lives as long as the evidence, and so must not refer to it."""
    results: WeakKeyDictionary[Evidence, Part] = WeakKeyDictionary()

    @wraps(compute)
    def cached(evidence: Evidence) -> Part:
        if evidence not in results:
            results[evidence] = compute(evidence)
        return results[evidence]

    return cached


def problem_of(evidence: Evidence) -> Problem:
    assert isinstance(evidence.run.problem, Problem)
    return evidence.run.problem


def schedule_of(evidence: Evidence) -> Online:
    assert isinstance(evidence.run.method, Online)
    return evidence.run.method


def step_numbers(evidence: Evidence) -> Floats:
    """n for each step between finite entries."""
    return np.arange(evidence.entries - 1, dtype=np.float64)


@once
def step_sizes(evidence: Evidence) -> Floats:
    assert evidence.run.method is not None
    return evidence.run.method.step_sizes(step_numbers(evidence))


def region_of(problem: Problem, extent: Extent) -> Region:
    return Region(*(Upper.of(norm, roundings=problem.size + 2) for norm in extent))


def largest(bounds: Upper) -> Upper:
    return Upper(np.max(bounds.value, keepdims=True))
