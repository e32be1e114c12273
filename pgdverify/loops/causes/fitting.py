"""Fitting a rule's numbers to a few telling steps of the path, and testing the result."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.evidence.allowance import Steps
from pgdverify.evidence.trace import norms
from pgdverify.loops.comparison import ARRAY_COST, MOST_KEPT_NUMBERS, PathComparison
from pgdverify.loops.rules import Rule

# In units of Network.operations, about a nanosecond each: a rule's trial, its final test, and everything.
TRIAL_WORK = 2_000_000
TEST_WORK = 300_000_000
MOST_WORK = 3_000_000_000
MOST_TRIAL_STEPS = 12
# A cause must remove this much of the declared rule's miss, or a wide allowance would let anything pass.
LEAST_IMPROVEMENT = 5
# Rounding typically uses this share of its allowance, so lower scores are all as good.
ROUNDING_SCORE = 0.02
# A step that magnifies rounding more than this cannot confirm a cause.
MOST_AMPLIFICATION = 1e9
ITERATIONS = 20
HALVINGS = 5
DIFFERENCE = 1e-7


class Cause(NamedTuple):
    text: str
    rule: Rule
    score: float
    """The root mean square of the miss, in allowances."""
    complexity: int = 1


class Fitter:
    """`failure` is the first step that breaks the declared rule."""

    def __init__(self, comparison: PathComparison, failure: int) -> None:
        self.comparison, self.failure = comparison, failure
        self.problem, self.declared = comparison.problem, comparison.declared
        self._last_work = comparison.spent + MOST_WORK
        count = max(2, min(TRIAL_WORK // comparison.step_cost, MOST_TRIAL_STEPS))
        self.opening = np.arange(min(count, comparison.steps))
        self.steps = np.union1d(self.opening, self._spread(count - 2))
        self._rounding = comparison.rounding(self.steps)
        self._tried: dict[tuple[object, ...], Floats] = {}
        self._declared_misses = self.weighted(self.declared)

    @property
    def exhausted(self) -> bool:
        return self.comparison.spent > self._last_work

    def affords(self, trials: int) -> bool:
        work = trials * len(self.steps) * self.comparison.step_cost * self.declared.online
        return self.comparison.spent + work <= self._last_work

    def weighted(self, rule: Rule) -> Floats:
        """The residuals in allowances, one row a step. Fits and scores return to the same few rules."""
        plain = rule.distortion is None
        key = tuple(vars(rule).values()) if plain else None
        if key in self._tried:
            return self._tried[key]
        steps = self.opening if rule.momentum else self.steps
        weighted: Floats = self.comparison.residuals(rule, steps) / self._rounding[: len(steps), None]
        if key is not None:
            if len(self._tried) * weighted.size > MOST_KEPT_NUMBERS:
                self._tried.clear()
            self._tried[key] = weighted
        return weighted

    def in_allowances(self, rows: Floats) -> Floats:
        return rows / self._rounding[:, None]

    def score(self, rule: Rule) -> float:
        return _score(self.weighted(rule))

    def best(self, rules: Sequence[Rule]) -> Rule:
        return min(rules, key=self.score)

    def fit(self, rule: Rule, *names: str) -> Rule:
        """The rule with the best values of the named fields."""
        start = np.array([getattr(rule, name) for name in names])
        # λ and β act in proportion to the weights and the epoch, whatever their own size.
        scales = np.where(start == 0, 1.0, np.maximum(np.abs(start), 1e-3))

        def built(values: Floats) -> Rule:
            fields: dict[str, Any] = dict(zip(names, values.tolist(), strict=True))
            return replace(rule, **fields)

        return built(self.solve(built, start, scales)[0]) if names else rule

    def solve(self, built: Callable[[Floats], Rule], values: Floats, scales: Floats) -> tuple[Floats, Floats]:
        """Damped Gauss–Newton: the values and their standard errors.

        A right rule leaves only rounding, so it converges fast, and a search that stalls is dropped early.
        """
        residuals = self.weighted(built(values))
        errors = np.full(len(values), np.inf)
        stalls = 0
        for _ in range(ITERATIONS):
            if stalls == 2 or self.exhausted:
                break
            nudges = np.diag(DIFFERENCE * scales)
            columns = [self.weighted(built(values + nudge)) for nudge in nudges]
            if any(column.shape != residuals.shape for column in columns):
                break
            jacobian = np.stack([(column - residuals).ravel() for column in columns], axis=1)
            if not np.isfinite(jacobian).all():
                break
            self.comparison.spent += jacobian.size * (len(values) + ARRAY_COST)
            inverse = np.linalg.pinv(jacobian, 1e-9)
            errors = DIFFERENCE * scales * np.linalg.norm(inverse, axis=1)
            move = -nudges @ (inverse @ residuals.ravel())
            for halving in range(HALVINGS):
                trial = self.weighted(built(values + move / 2**halving))
                if _score(trial) < _score(residuals):
                    break
            else:
                break
            stalls = stalls + 1 if _score(trial) > 0.9 * _score(residuals) else 0
            values, residuals = values + move / 2**halving, trial
        return values, errors * max(_score(residuals), ROUNDING_SCORE)

    def passing_score(self, rule: Rule, numbers: int = 0) -> float | None:
        """The score, if the rule explains the chosen steps, and they hold more values than it has `numbers`."""
        weighted = self.weighted(rule)
        steps = self.steps[: len(weighted)]
        improved = LEAST_IMPROVEMENT * _score(weighted) <= _score(self._declared_misses[: len(steps)])
        if not improved or numbers >= weighted.size or _score(weighted) > MOST_AMPLIFICATION:
            return None
        if _score(weighted) > ROUNDING_SCORE:
            weighted = weighted / self.comparison.amplification(rule, steps)[:, None]
        return _score(weighted) if (norms(weighted) <= rule.gain).all() else None

    def test_steps(self, rule: Rule) -> Steps:
        """Every step, or as many as the work allows."""
        count = max(len(self.steps), TEST_WORK // self.comparison.step_cost // (64 if rule.free_rate else 1))
        if rule.momentum or count >= self.comparison.steps:
            return np.arange(min(count, self.comparison.steps))
        return np.union1d(self.steps, self._spread(count))

    def _spread(self, count: int) -> Steps:
        """The first failure and steps at growing distances from it, since moves shrink as a run settles."""
        later = np.geomspace(1, self.comparison.steps - self.failure, count).astype(np.intp)
        return np.union1d([self.failure], self.failure - 1 + later)


def _score(weighted: Floats) -> float:
    score = math.sqrt(np.vdot(weighted, weighted) / len(weighted))
    return math.inf if math.isnan(score) else score
