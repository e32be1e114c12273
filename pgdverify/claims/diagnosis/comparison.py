"""An observed path's steps against those that a rule takes from the same starts."""

import copy
import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from pgdverify import kernels
from pgdverify.arguments import Floats
from pgdverify.claims.diagnosis.rules import Rule, Slip
from pgdverify.claims.evidence import Evidence
from pgdverify.constants.allowance import Steps, weight_rounding
from pgdverify.constants.trace import norms
from pgdverify.kernels.jobs import History, Job, advance_online
from pgdverify.kernels.workers import perform
from pgdverify.problems.problem import Problem
from pgdverify.training.run import DOUBLE_ROUNDOFF
from pgdverify.training.stepping import block_steps

# Both the loop and this check round, and the loop may have rounded its data and constants too.
MARGIN = 2
# Roundings in η_n: a few for its closed form, and two more an epoch if it comes from the recursion (2.5).
STEP_SIZE_ROUNDINGS = 4
# Amplification is the largest that so many randomly disturbed copies of a step show.
TWINS = 4
# A disturbance of this relative size stands clear of the rounding of doubles.
FAINTEST_NOISE = 2.0**-44
# In units of Network.operations: a call, a number handled by NumPy, and a gradient of the user's own.
ARRAY_COST = 10
CALL_COST = 30_000
CALLBACK_COST = 300_000
FAR_OFF = 4
RATE_ITERATIONS = 10
RATE_GRID = 2.0 ** np.append(np.arange(-12, -4), np.arange(-4, 4, 0.25))


class Agreement(NamedTuple):
    """For each step, the distance between the two ends, and as much of the allowance as was needed."""

    misses: Floats
    allowances: Floats
    failure: int | None
    """The position of the first step that is beyond its allowance."""


class PathComparison:
    """Call its methods with NumPy's floating-point warnings off: a wrong rule may overflow.

    A rule with momentum needs `steps` to be 0, 1, 2, …, since the velocity is carried along them.
    """

    def __init__(self, evidence: Evidence) -> None:
        run = evidence.run
        assert run.method is not None
        self.run, self.problem, self.path = run, run.problem, run.weights
        self.declared = Rule.declared(run.problem, run.method)
        self.steps = max(evidence.entries - 1, 0)
        self.step_cost = run.problem.network.operations if isinstance(run.problem, Problem) else CALLBACK_COST
        self.spent = 0
        """The work done so far. Searches stop by this and not by the clock, so their results repeat."""
        self._allowance = evidence.allowance
        self._last_gradients = (b"", np.empty(0))

    def until(self, steps: int) -> PathComparison:
        """The comparison of the first `steps` steps alone."""
        opening = copy.copy(self)
        opening.steps = steps
        return opening

    def moves(self, steps: Steps) -> Floats:
        moves: Floats = self.path[steps + 1] - self.path[steps]
        return moves

    def residuals(self, rule: Rule, steps: Steps, velocity: Floats | None = None) -> Floats:
        """The observed end of each step less the rule's."""
        if rule.free_rate:
            return self.fitted_step_sizes(rule, steps)[1]
        step_sizes = rule.step_sizes(self.problem, steps)
        residuals: Floats = self.path[steps + 1] - self._ends(rule, self.path[steps], step_sizes, velocity)
        if rule.excused is not None:
            residuals[:, rule.excused] = 0
        return residuals

    def fitted_step_sizes(self, rule: Rule, steps: Steps) -> tuple[Floats, Floats]:
        """The step size that brings each step nearest to its observed end, and the residuals with it."""
        starts, ends = self.path[steps], self.path[steps + 1]
        declared = rule.step_sizes(self.problem, steps)
        sizes = declared
        if rule.online:
            # An epoch is far from linear in its step size, so the secant method needs a start nearby.
            distances = [norms(ends - self._ends(rule, starts, declared * factor)) for factor in RATE_GRID]
            sizes = declared * RATE_GRID[np.nan_to_num(distances, nan=np.inf).argmin(axis=0)]
        before = sizes * (0.99 if rule.online else 0)
        reached_before, reached = self._ends(rule, starts, before), self._ends(rule, starts, sizes)
        for _ in range(RATE_ITERATIONS if rule.online else 1):
            change = reached - reached_before
            share = np.einsum("ij,ij->i", ends - reached, change) / norms(change) ** 2
            settled = norms(change) <= 4 * DOUBLE_ROUNDOFF * rule.updates(self.problem) * norms(reached)
            correction = np.where(settled, 0, share * (sizes - before))
            before, reached_before, sizes = sizes, reached, sizes + correction
            reached = self._ends(rule, starts, sizes)
        return sizes, ends - reached

    def rounding(self, steps: Steps) -> Floats:
        """The allowance of each declared step, before any amplification."""
        roundings = STEP_SIZE_ROUNDINGS + (2 * steps if self.declared.beta else 0)
        lengths = np.concatenate([norms(self.moves(block)) for block in self._blocks(steps)])
        drift = self._allowance.drift(steps)
        if self.declared.online:
            # The drift has the gradient's error at the epoch's start, and it may grow towards the end.
            at_start, at_end = self._allowance.at_entries(np.stack([steps, steps + 1]))[1]
            drift = drift * np.fmax(1.0, np.nan_to_num(at_end / at_start, posinf=1.0))
        return MARGIN * drift + roundings * self.run.precision * lengths

    def agreement(self, rule: Rule, steps: Steps) -> Agreement:
        """The allowance grows in three stages, each paid for only by the steps that the last one failed."""
        velocity = np.zeros(self.problem.size)
        misses = np.concatenate(
            [norms(self.residuals(rule, block, velocity)) for block in self._blocks(steps)]
        )
        misses[np.isnan(misses)] = np.inf
        allowances = rule.gain * MARGIN * weight_rounding(self.run, steps)
        suspects = np.flatnonzero(misses > allowances)
        done = 0
        while done < len(suspects):
            chosen = suspects[done : done + min(3 * done + 1, block_steps(self.problem.size))]
            done += len(chosen)
            allowances[chosen] = rule.gain * self.rounding(steps[chosen])
            chosen = chosen[misses[chosen] > allowances[chosen]]
            if chosen.size:
                allowances[chosen] *= self.amplification(rule, steps[chosen])
                if (failing := chosen[misses[chosen] > allowances[chosen]]).size:
                    return Agreement(misses, allowances, int(failing[0]))
        return Agreement(misses, allowances, None)

    def amplification(self, rule: Rule, steps: Steps) -> Floats:
        """How much each step magnifies errors of rounding's size, made at its start and after each sample."""
        run, starts, root_size = self.run, self.path[steps], math.sqrt(self.problem.size)
        noise = max(run.precision, FAINTEST_NOISE)
        step_sizes = (
            self.fitted_step_sizes(rule, steps)[0] if rule.free_rate else rule.step_sizes(self.problem, steps)
        )
        ends = self._ends(rule, starts, step_sizes)
        random = np.random.default_rng(0)
        spread = np.zeros(len(steps))
        for twin in range(TWINS):
            signs = random.choice([-1.0, 1.0], starts.shape)
            disturbed = starts + (noise * np.abs(starts) + run.resolution) * signs
            spread = np.fmax(spread, norms(self._ends(rule, disturbed, step_sizes, None, noise, twin) - ends))
        size = np.maximum(run.weight_norm[steps], run.weight_norm[steps + 1])
        unamplified = noise * size * math.sqrt(rule.updates(self.problem)) + root_size * run.resolution
        # A rule that flies off is far from the path, and its own instability must not excuse that.
        return np.where(norms(ends) <= FAR_OFF * size, np.fmax(1.0, spread / unamplified), 1.0)

    def data_gradients(self, states: Floats) -> Floats:
        """∇F. A fit asks for it at the same states again and again."""
        problem, key = self.problem, states.tobytes()
        if key != self._last_gradients[0]:
            self.spent += len(states) * self.step_cost
            gradients = np.empty_like(states)
            problem.measure(states, gradients)
            self._last_gradients = key, gradients - 2 * self.declared.lam * problem.penalised * states
        return self._last_gradients[1]

    def _blocks(self, steps: Steps) -> Iterator[Steps]:
        length = block_steps(self.problem.size)
        return (steps[first : first + length] for first in range(0, len(steps), length))

    def _ends(
        self,
        rule: Rule,
        starts: Floats,
        step_sizes: Floats,
        velocity: Floats | None = None,
        noise: float = 0.0,
        seed: int = 0,
    ) -> Floats:
        problem, ends, cost = self.problem, starts.copy(), len(starts) * self.step_cost
        velocity = np.zeros(problem.size) if velocity is None else velocity
        self.spent += CALL_COST + ARRAY_COST * ends.size
        if not rule.online:
            gradients = self._gradients(rule, starts)
            kernels.variants.batch_steps(rule, rule.terms(problem), ends, gradients, step_sizes, velocity)
            return ends
        assert isinstance(problem, Problem)
        self.spent += cost
        if rule is self.declared and not noise:
            history = (np.empty((len(ends), 1)), *[None] * (len(History._fields) - 1))
            job = Job(ends, step_sizes, np.full(len(ends), rule.lam), history, steps=1)
            perform([partial(advance_online, problem.network, job)], cost)
            return ends
        arguments = (rule, rule.terms(problem), ends, step_sizes, velocity, noise, seed)
        perform([partial(kernels.variants.epochs, problem.network, *arguments)], cost)
        return ends

    def _gradients(self, rule: Rule, states: Floats) -> Floats:
        if rule.slip is Slip.NONE and rule.feedback == 1:
            return self.data_gradients(states)
        assert isinstance(self.problem, Problem)
        gradients, cost = np.zeros_like(states), len(states) * self.step_cost
        self.spent += cost
        perform(
            [partial(kernels.variants.data_gradients, self.problem.network, rule, states, gradients)], cost
        )
        return gradients
