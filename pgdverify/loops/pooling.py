"""Errors that rounding hides in each step, but not over the run. docs/loops.md derives the tolerances."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.evidence.allowance import ROUNDINGS_IN_AN_UPDATE, Steps
from pgdverify.evidence.trace import norms
from pgdverify.loops.comparison import MARGIN, STEP_SIZE_ROUNDINGS, PathComparison
from pgdverify.problems.error_function import Positions

# A decay that is applied on its own has a rounded factor too.
MOST_ROUNDINGS = ROUNDINGS_IN_AN_UPDATE + 1
# The variance of an update's roundings, each uniform within its bound, in units of that bound's square.
VARIANCE = ROUNDINGS_IN_AN_UPDATE / 3
DEVIATIONS = 6
# Lasting errors in the gradient have at most this much along the weights, for each unit that they have across.
ALONG_FOR_ACROSS = 4
FEWEST_WEIGHTS_TO_LOOK_ACROSS = 8
MOST_POOLED_NUMBERS = 1 << 20
# A change of λ that moves the weights by this share stands clear of rounding, and acts linearly.
NUDGE = 2.0**-20


class Estimate(NamedTuple):
    """A factor of the rule, as the whole run shows it."""

    declared: float
    applied: float
    tolerance: float
    """How far rounding can put the two apart; ∞ where the run does not show the factor."""
    scatter: float
    """The part of the tolerance that even a loop without this term would show."""

    @property
    def differs(self) -> bool:
        return abs(self.applied - self.declared) > self.tolerance

    @property
    def significance(self) -> float:
        return abs(self.applied - self.declared) / self.scatter

    def could_be(self, value: float) -> bool:
        return abs(self.applied - value) <= self.scatter

    @property
    def confirmed(self) -> bool:
        """It agrees, and would not if the term were missing or doubled."""
        return not self.differs and self.tolerance + self.scatter < abs(self.declared)


class Drift(NamedTuple):
    """The sum of one weight's misses, and the most that rounding can add up to."""

    position: int
    total: float
    allowance: float


class Pool:
    """The declared rule's residuals at the steps that plain rounding explains."""

    def __init__(self, comparison: PathComparison, residuals: Floats) -> None:
        self._comparison, self._all_residuals = comparison, residuals
        steps, probes = np.arange(comparison.steps), comparison.probes()
        # Each bound costs several gradients, so a step takes the larger of the two nearest probes'.
        probed, after = comparison.move_rounding(probes), np.searchsorted(probes, steps)
        self._move_rounding = np.maximum(probed[after], probed[np.maximum(after - 1, 0)])
        self._plain = norms(residuals) <= comparison.stored_rounding(steps) + self._move_rounding

        plain = steps[self._plain]
        stride = math.ceil(max(len(plain), 1) / max(MOST_POOLED_NUMBERS // comparison.problem.size, 1))
        self._steps: Steps = plain[::stride]
        self._residuals = residuals[self._steps]
        self._moves = comparison.moves(self._steps) - self._residuals
        self._places = comparison.last_places(self._steps)
        self._counts = _independent_shares(self._moves, 2 * self._places)

    @cached_property
    def step_size(self) -> Estimate:
        """The factor on the whole declared move."""
        return self._estimate(1.0, self._moves, slice(None))

    @cached_property
    def decays(self) -> dict[str, Estimate]:
        """λ on the penalised weights, under the name "", on the biases, and on each named part of the model."""
        problem, rule = self._comparison.problem, self._comparison.declared
        effect = self._effect_of_lambda()
        groups = {"": np.flatnonzero(problem.penalised), "the biases": np.flatnonzero(problem.biases)}
        return {
            name: self._estimate(rule.lam * problem.penalised[group].all(), effect, group)
            for name, group in (groups | problem.parts()).items()
            if len(set(problem.penalised[group].tolist())) == 1
        }

    def worst_drift(self) -> Drift:
        """Rounding to nearest errs by no more than the move itself, and rounding a record does not add up."""
        comparison, rule = self._comparison, self._comparison.declared
        total, allowance, largest = np.zeros((3, comparison.problem.size))
        shared = MARGIN * math.sqrt(comparison.problem.size) * comparison.run.resolution
        for rows in comparison.blocks(comparison.steps):
            steps, residuals = np.arange(comparison.steps)[rows], self._all_residuals[rows]
            places = comparison.last_places(steps)
            bounds = MOST_ROUNDINGS * rule.updates(comparison.problem) * places
            if not rule.online:
                decay = np.minimum(2 * rule.eta * rule.lam * np.abs(comparison.path[steps]), places)
                bounds = np.minimum(
                    bounds, np.abs(comparison.moves(steps) - residuals) + MOST_ROUNDINGS * decay
                )
            bounds += self._move_rounding[rows, None] + shared
            total += residuals.sum(axis=0)
            allowance += np.where(self._plain[rows, None], bounds, np.abs(residuals) + 2 * places).sum(axis=0)
            largest = np.maximum(largest, places.max(axis=0))
        allowance += MARGIN * 2 * ROUNDINGS_IN_AN_UPDATE * largest
        worst = int(np.argmax(np.nan_to_num(np.abs(total) / allowance)))
        return Drift(worst, abs(total[worst]), allowance[worst])

    def _effect_of_lambda(self) -> Floats:
        """How each step's end moves with λ. Within an epoch, the later samples answer the decay."""
        comparison, rule, steps = self._comparison, self._comparison.declared, self._steps
        effect: Floats = -2 * rule.step_sizes(comparison.problem, steps)[:, None] * comparison.path[steps]
        if rule.online and steps.size:
            nudged = comparison.residuals(replace(rule, lam=rule.lam + NUDGE / rule.eta), steps)
            effect = np.where(
                comparison.problem.penalised, (self._residuals - nudged) * rule.eta / NUDGE, effect
            )
        return effect

    def _estimate(self, declared: float, effect: Floats, group: Positions | slice) -> Estimate:
        """Least squares of the group's misses on the effect that the factor has on each."""
        counts, places, residuals = (rows[:, group] for rows in (self._counts, self._places, self._residuals))
        effect = effect[:, group] / (scale := np.abs(effect[:, group]).max(initial=0))
        counted = counts * effect
        if not (weight := np.vdot(counted, effect) * scale) > 0:
            return Estimate(declared, declared, math.inf, math.inf)
        shift = np.vdot(counted, residuals) / weight
        left = residuals - shift * scale * effect

        updates = self._comparison.declared.updates(self._comparison.problem)
        variances = np.maximum(VARIANCE * updates * places**2, left**2)
        chance = DEVIATIONS * math.sqrt(np.vdot(counted * effect, variances)) / weight
        worst = MOST_ROUNDINGS * updates * np.vdot(np.abs(counted), places) / weight
        errors = np.minimum(self._move_rounding[self._steps], self._lasting_error(group, left))
        in_gradient = errors @ norms(counted) / weight
        # Rounding that is biased enough to take away half of a term has changed the rule, like any other fault.
        biased = min(worst, abs(declared) / 2) if declared else worst
        return Estimate(declared, declared + shift, chance + biased + in_gradient, chance + in_gradient)

    def _lasting_error(self, group: Positions | slice, left: Floats) -> Floats | float:
        """The rounding in each move that does not average out, judged by what the factor leaves unexplained."""
        if self._residuals.shape[1] < FEWEST_WEIGHTS_TO_LOOK_ACROSS:
            return math.inf
        across = self._residuals.copy()
        across[:, group] = left
        means = np.nan_to_num((self._counts * across).sum(axis=0) / self._counts.sum(axis=0))
        of_step_size = STEP_SIZE_ROUNDINGS * self._comparison.run.precision * norms(self._moves)
        errors: Floats = ALONG_FOR_ACROSS * np.linalg.norm(means) + of_step_size
        return errors


def _independent_shares(moves: Floats, spacings: Floats) -> Floats:
    """How much of a fresh rounding error each weight has in each step.

    The same move is rounded the same way again, so the moves within one last place of each other count once.
    A move below the last place is simply lost, and does not count.
    """
    order = np.argsort(moves, axis=0)
    gaps = np.empty_like(moves)
    np.put_along_axis(gaps, order, np.diff(np.take_along_axis(moves, order, 0), axis=0, prepend=-np.inf), 0)
    return np.where(np.abs(moves) > spacings, np.fmin(gaps / spacings, 1), 0)
