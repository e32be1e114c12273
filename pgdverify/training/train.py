"""Training one run."""

import math

import numpy as np
from numpy.typing import ArrayLike

from pgdverify import progress
from pgdverify.arguments import Floats, non_negative, require_memory, whole_number
from pgdverify.engines.tuned import advance
from pgdverify.errors import InputError
from pgdverify.kernels.jobs import History, Job
from pgdverify.methods import Batch, Method, Online
from pgdverify.problems.error_function import ErrorFunction
from pgdverify.problems.models import FeedForward
from pgdverify.problems.problem import Problem
from pgdverify.training.run import Run

START_SCALE = 0.5


def train(
    problem: ErrorFunction,
    method: Method,
    steps: int,
    start: ArrayLike | None = None,
    seed: int | None = None,
) -> Run:
    """Take `steps` steps from `start`, or from weights drawn uniformly in ±0.5 with `seed` (0 if neither is given).

    A run that overflows is returned like any other, and `check` finds the claim `finite` violated.
    """
    require_method(problem, method)
    steps = require_steps(steps)
    if start is None:
        seed = 0 if seed is None else seed
        start = random_start(problem.size, seed)
    elif seed is not None:
        raise InputError("start and seed are both given; give one of them")
    start = problem.weight_vector("start", start)

    history = np.empty((len(History._fields), steps + 1))
    path = None
    if isinstance(problem, Problem):
        final = start.copy()
        eta, lam = np.array([[method.eta], [problem.lam]])
        job = Job(final[None], eta, lam, tuple(history[:, None]), steps + 1, steps, beta=beta_of(method))
        advance(problem.network, method, job, threads=1)
    else:
        path = _descend(problem, method.eta, start, history)
        final = path[-1]
    history.flags.writeable = final.flags.writeable = False
    precision = problem.precision_at(start)
    return Run(problem, method, start, final, *History(*history), path=path, precision=precision, seed=seed)


def random_start(size: int, seed: int, scale: float = START_SCALE) -> Floats:
    """Weights drawn uniformly in ±scale."""
    scale = require_scale(scale)
    return np.random.default_rng(whole_number("seed", seed, least=0)).uniform(-scale, scale, size)


def require_scale(scale: float, name: str = "start_scale") -> float:
    if math.isinf(2 * non_negative(name, scale)):
        raise InputError(f"{name} is {scale:g}, which overflows; use a smaller one")
    return float(scale)


def beta_of(method: Method) -> float:
    return method.beta if isinstance(method, Online) else 0.0


def require_steps(steps: int) -> int:
    steps = whole_number("steps", steps, least=0)
    require_memory(f"the history of steps={steps}", len(History._fields) * (steps + 1), "lower steps")
    return steps


def require_method(problem: ErrorFunction, method: Method) -> None:
    if not isinstance(problem, ErrorFunction):
        raise InputError(f"problem is a {type(problem).__name__}; use Problem(model, data, penalty)")
    if not isinstance(method, Batch | Online):
        raise InputError(f"method is {method!r}; use Batch(eta) or Online(eta, beta)")
    if isinstance(method, Online) and not (
        isinstance(problem, Problem) and isinstance(problem.model, FeedForward)
    ):
        raise InputError(
            f"method is Online, which is defined for the feed-forward network only, not for the "
            f"{problem.describe()}; use Batch"
        )


def _descend(problem: ErrorFunction, eta: float, start: Floats, history: Floats) -> Floats:
    """Batch descent on the user's own error function, which only Python can call."""
    entries = history.shape[1]
    require_memory(f"the weights of steps={entries - 1}", entries * problem.size, "lower steps")
    path = np.empty((entries, problem.size))
    path[0] = start
    gradient = np.empty((1, problem.size))
    with np.errstate(all="ignore"), progress.task("training", entries) as report:
        for entry in range(entries):
            history[:, entry, None] = problem.measure(path[entry, None], gradient)
            path[entry + 1 : entry + 2] = path[entry] - eta * gradient
            report(1)
    path.flags.writeable = False
    return path
