"""Hill climbing with restarts, towards runs that violate a claim, steered by how close each run comes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.claims.claim import Claim
from pgdverify.claims.step_size import STEP_SIZE
from pgdverify.data.dataset import Dataset
from pgdverify.kernels.workers import perform
from pgdverify.methods import Method
from pgdverify.problems.problem import Problem
from pgdverify.sweeps.case import LIMITS, Case
from pgdverify.sweeps.judging import replay_doubtful, summarise_trials
from pgdverify.sweeps.quick_verdicts import weight_bounds
from pgdverify.sweeps.rows import Rows, failing
from pgdverify.sweeps.trials import Trials

GENERATION_OPERATIONS = 200_000_000
FEWEST_RUNS, MOST_RUNS = 32, 128
# A climb starts afresh after so many generations that gain less than this share of its margin.
STALLS = 3
LEAST_GAIN = 0.03
# A child lies between these powers of 10 from its parent, in a space whose every side is 1 long.
NEAREST, FARTHEST = -2.5, -0.3
MOST_INVENTED_SAMPLES = 4
INVENTED_INPUTS = 3.0
SUSPECTS = 2


class Span(NamedTuple):
    """A setting's range, which is searched on a logarithmic scale. Equal ends fix it."""

    low: float
    high: float

    def at(self, places: Floats) -> Floats:
        if self.low == self.high:
            return np.full(len(places), self.low)
        low, high = math.log(self.low), math.log(self.high)
        return np.clip(np.exp(low + places * (high - low)), self.low, self.high)

    def __str__(self) -> str:
        return f"{self.low:g}" if self.low == self.high else f"from {self.low:g} to {self.high:g}"


@dataclass(frozen=True, eq=False)
class Space:
    """Where the search looks. A point of the unit cube gives η, λ, β and the start."""

    problem: Problem
    method: Method
    steps: int
    eta: Span
    lam: Span
    beta: Span
    start_scale: float
    vary_data: bool

    def trials(self, data: Dataset, points: Floats) -> Trials:
        problem = self.problem
        if data is not problem.data:
            problem = Problem(problem.model, data, problem.penalty)
        settings = (span.at(points[:, i]) for i, span in enumerate((self.eta, self.lam, self.beta)))
        return Trials(problem, self.method, self.steps, (2 * points[:, 3:] - 1) * self.start_scale, *settings)


class Generation(NamedTuple):
    runs: int
    suspects: list[Case]
    """The runs most likely to be counterexamples, best first."""


class _Parent(NamedTuple):
    score: float
    data: Dataset
    point: Floats
    stalls: int = 0


def generations(space: Space, claim: Claim, runs: int, seed: int) -> Iterator[Generation]:
    """Until `runs` runs are spent."""
    random = np.random.default_rng(seed)
    problem = space.problem
    operations = problem.network.operations * (space.steps + 1)
    affordable = max(GENERATION_OPERATIONS // (operations * FEWEST_RUNS), 1) * FEWEST_RUNS
    size = min(affordable, MOST_RUNS // (2 if space.vary_data else 1))
    # One climb for each of the two scores; they take turns.
    parents: list[_Parent | None] = [None, None]
    for turn, spent in enumerate(range(0, runs, size)):
        count, climb = min(size, runs - spent), turn % len(parents)
        parent = parents[climb]
        if parent is None:
            points = random.random((count, 3 + problem.size))
        else:
            reach = 10 ** random.uniform(NEAREST, FARTHEST, (count, 1))
            points = np.clip(parent.point + reach * random.standard_normal((count, len(parent.point))), 0, 1)
        data = problem.data
        if space.vary_data and turn:
            data = (
                _invented_data(problem, random)
                if parent is None
                else _nearby_data(problem, parent.data, random)
            )
        trials = space.trials(data, points)
        rows = _judged(trials, operations * count)
        scores = np.nan_to_num(_scores(claim, trials, rows)[climb], nan=np.inf)
        parents[climb] = _successor(parent, _Parent(float(scores.min()), data, points[scores.argmin()]))
        suspects = [
            Case(trials.problem.with_lam(trials.lam[i]), trials.method_of(i), space.steps, trials.starts[i])
            for i in _suspects(claim, trials, rows)
        ]
        yield Generation(count, suspects)


def _successor(parent: _Parent | None, child: _Parent) -> _Parent | None:
    if parent is None or child.score < parent.score - LEAST_GAIN * abs(parent.score):
        return child
    better = child if child.score < parent.score else parent
    return better._replace(stalls=parent.stalls + 1) if parent.stalls + 1 < STALLS else None


def _judged(trials: Trials, operations: int) -> Rows:
    results: list[Rows] = []
    perform([lambda stop: results.append(summarise_trials(trials, stop))], operations)
    return replay_doubtful(trials, results[0])


@np.errstate(all="ignore")
def _scores(claim: Claim, trials: Trials, rows: Rows) -> tuple[Floats, Floats]:
    """The claim's own margin and the step size's, each without its units. Lower is closer to failing.

    The first alone would favour runs that stand still, whose E comes closest to rising.
    """
    if claim.name == "monotone":
        own = rows["margin"][claim.name] / rows["start_error"]
    elif claim.name == "weight-bound":
        own = rows["margin"][claim.name] / weight_bounds(rows["start_error"], trials.lam)
    elif claim.name == "descent":
        own = 1 - rows["constant"] / rows["constant_bound"]
    else:
        own = -np.nan_to_num(rows["final_gradient_norm"], nan=np.inf)
    if not trials.online:
        return own, 1 - trials.eta * (rows["constant"] + trials.lam)
    return own, rows["margin"][STEP_SIZE] / np.abs(rows["constant"])


def _suspects(claim: Claim, trials: Trials, rows: Rows) -> list[int]:
    if claim.name in LIMITS:
        # A sweep does not judge limits. A run that diverges or cycles has a rise, and ends with a large gradient.
        fails = failing(rows, "monotone")
        order = -np.nan_to_num(rows["final_gradient_norm"], nan=np.inf)
    else:
        fails, order = failing(rows, claim.name), rows["step"][claim.name]
    starts_badly = trials.online & (rows["step"][STEP_SIZE] == 0)
    ranked = np.lexsort((trials.eta, order, starts_badly))
    suspects: list[int] = ranked[fails[ranked]][:SUSPECTS].tolist()
    return suspects


def _target_range(problem: Problem) -> tuple[float, float]:
    low, high = problem.model.output_activation.output_range
    return max(low, -1.0), min(high, 1.0)


def _invented_data(problem: Problem, random: np.random.Generator) -> Dataset:
    samples = int(random.integers(1, MOST_INVENTED_SAMPLES + 1))
    inputs = random.uniform(-INVENTED_INPUTS, INVENTED_INPUTS, (samples, problem.data.inputs.shape[1]))
    return Dataset(inputs, random.uniform(*_target_range(problem), samples), name="invented samples")


def _nearby_data(problem: Problem, data: Dataset, random: np.random.Generator) -> Dataset:
    if data is problem.data:
        return data
    reach = 10 ** random.uniform(NEAREST, FARTHEST)
    inputs = random.normal(data.inputs, 2 * INVENTED_INPUTS * reach).clip(-INVENTED_INPUTS, INVENTED_INPUTS)
    return Dataset(inputs, random.normal(data.targets, reach).clip(*_target_range(problem)), name=data.name)
