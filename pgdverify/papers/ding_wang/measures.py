"""What the lemmas measure on a run, each part once. Arrays have a value for each finite step."""

import math
from dataclasses import dataclass

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.bounds.activations import activation_bounds
from pgdverify.claims.evidence import Evidence
from pgdverify.evidence.trace import finite_entries, norms
from pgdverify.papers.ding_wang import bounds
from pgdverify.papers.ding_wang.moves import step_moves
from pgdverify.papers.ding_wang.terms import SequenceTerms, sequence_terms
from pgdverify.papers.lemmas.measured import once, problem_of
from pgdverify.papers.lemmas.passes import finite_blocks, without_overflows
from pgdverify.problems.models import RecurrentNeuron
from pgdverify.problems.problem import Problem
from pgdverify.training.run import Run


@dataclass(frozen=True, eq=False)
class BatchSteps:
    lengths: Floats
    """‖w^{m+1} − w^m‖ of the stored weights."""
    terms: SequenceTerms
    """NaN where a step overflows, and for the feed-forward network."""
    move_lengths: Floats
    """‖Δw‖ of the move that the terms belong to, which is the one that C is measured along."""
    linear: Floats
    """Δw·∇E."""
    penalty_remainder: Floats
    """λ‖Δw‖², over the penalised weights."""


def measure_batch_steps(run: Run) -> BatchSteps:
    problem = run.problem
    assert isinstance(problem, Problem)
    count = max(finite_entries(run) - 1, 0)
    rows = np.full((len(SequenceTerms._fields), count), math.nan)
    lengths, move_lengths, linear, penalty = np.full((4, count), math.nan)
    _, first, second = (bound.value.item() for bound in activation_bounds(problem.model.activation))
    for steps, block in finite_blocks(run, count):
        lengths[steps] = norms(np.diff(block, axis=0))
        if not isinstance(problem.model, RecurrentNeuron):
            continue
        moves, gradients = step_moves(run, steps.start, block), np.empty_like(block[:-1])
        problem.measure(block[:-1], gradients)
        rows[:, steps] = sequence_terms(problem.network, block[:-1], moves, first, second)
        move_lengths[steps] = norms(moves)
        with np.errstate(over="ignore", invalid="ignore"):
            linear[steps] = np.einsum("ij,ij->i", moves, gradients)
            penalty[steps] = problem.lam * norms(moves[:, problem.penalised]) ** 2
    return BatchSteps(lengths, SequenceTerms(*without_overflows(rows)), move_lengths, linear, penalty)


@once
def batch_steps(evidence: Evidence) -> BatchSteps:
    return measure_batch_steps(evidence.run)


@once
def neuron_bounds(evidence: Evidence) -> bounds.NeuronBounds:
    return bounds.neuron_bounds(problem_of(evidence), evidence.trace.extent)
