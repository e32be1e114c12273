"""Weights that a loop leaves behind, although moving them would lower E."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.evidence.allowance import Allowance, least_visible
from pgdverify.loops.audit import Audit
from pgdverify.loops.comparison import measure_or_nan
from pgdverify.problems.error_function import Positions
from pgdverify.training.run import Run

# Weights at their rounding floor stand still too. They are far from it if E falls over this share of their norm.
FAR = 0.01
SHORTER_PROBES = np.array([1, 1 / 4, 1 / 16])


class Loss(NamedTuple):
    """The declared moves of a run, summed for each weight."""

    declared: Floats
    lost: Floats
    """What was not carried out of those that are below the weight's last place."""
    hidden: Floats
    """The most that rounding the record, and not the loop, could take from a sum."""

    def is_certain(self, moves: Floats, group: Positions) -> bool:
        return bool(np.linalg.norm(moves[group]) > np.linalg.norm(self.hidden[group]))

    def share(self, group: Positions) -> float:
        return float(np.linalg.norm(self.lost[group]) / np.linalg.norm(self.declared[group]))


def groups(run: Run) -> Iterator[tuple[str, Positions]]:
    """All weights, under the name "", and then each named part."""
    yield "", np.arange(run.problem.size)
    yield from run.problem.parts().items()


def lost_moves(audit: Audit) -> Loss:
    comparison = audit.comparison
    declared, lost, places = np.zeros((3, comparison.problem.size))
    for rows in comparison.blocks(comparison.steps):
        steps, residuals = np.arange(comparison.steps)[rows], audit.residuals[rows]
        due, spacings = comparison.moves(steps) - residuals, 2 * comparison.last_places(steps)
        declared += due.sum(axis=0)
        lost -= np.where(np.abs(due) < spacings, residuals, 0).sum(axis=0)
        places = np.maximum(places, spacings.max(axis=0))
    return Loss(declared, lost, places)


def lowers_error(run: Run, allowance: Allowance, entry: int, move: Floats, group: Positions) -> bool:
    """Whether E visibly falls when the group's weights go a long way from this entry in the direction of `move`."""
    direction = np.zeros(run.problem.size)
    direction[group] = move[group] / np.linalg.norm(move[group])
    size = run.weight_norm[: entry + 1].max() or abs(run.error[entry]) / run.gradient_norm[entry]
    probes = run.weights[entry] + FAR * size * SHORTER_PROBES[:, None] * direction
    if not np.isfinite(probes).all():
        return False
    visible = least_visible(run.error[0]) + 2 * allowance.at_entries(np.array([entry]))[0, 0]
    return bool((measure_or_nan(run.problem, probes) < run.error[entry] - visible).any())
