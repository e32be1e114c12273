"""What the lemmas about one run share, beyond its `Evidence`. Each part is computed once."""

import math
from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.bounds import lemmas as lemma_bounds
from pgdverify.claims.boundedness import weight_bound_allowance
from pgdverify.claims.evidence import Evidence
from pgdverify.evidence import lemma_measures
from pgdverify.methods import Online
from pgdverify.problems.problem import Problem

Part = TypeVar("Part")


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


def start_radius(evidence: Evidence) -> float:
    """M₀ of (5.13), with the allowance that `weight-bound` gives it; ∞ at λ = 0."""
    run = evidence.run
    bound = run.problem.weight_bound(run.error[0])
    if bound is None:
        return math.inf
    return bound + weight_bound_allowance(run, bound)


@once
def epochs(evidence: Evidence) -> lemma_measures.Epochs:
    return lemma_measures.measure_epochs(evidence.run, evidence.trace.extent, start_radius(evidence))


@once
def batch_steps(evidence: Evidence) -> lemma_measures.BatchSteps:
    return lemma_measures.measure_batch_steps(evidence.run)


@once
def network_bounds(evidence: Evidence) -> lemma_bounds.NetworkBounds:
    return lemma_bounds.network_bounds(
        problem_of(evidence), schedule_of(evidence).eta, epochs(evidence).reach
    )


@once
def neuron_bounds(evidence: Evidence) -> lemma_bounds.NeuronBounds:
    return lemma_bounds.neuron_bounds(problem_of(evidence), evidence.trace.extent)
