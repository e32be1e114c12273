"""Seeded random problems over every option, and runs of them that meet the theorems' hypotheses."""

import dataclasses

import numpy as np
from hypothesis import strategies

import pgdverify as pv
from pgdverify.evidence.constant import proved_safe_step_size

seeds = strategies.integers(0, 2**32 - 1)


def random_activation(rng, linear=False):
    choices = [pv.Logistic(), pv.Logistic(rng.uniform(0.3, 2)), pv.Tanh()] + [pv.Identity()] * linear
    return choices[rng.integers(len(choices))]


def random_problem(rng, recurrent, samples=None, lam=None, linear=False, free_biases=None):
    samples = samples or int(rng.integers(1, 9))
    bias = bool(rng.integers(2))
    if recurrent:
        model = pv.RecurrentNeuron(random_activation(rng, linear), bias)
    else:
        hidden = int(rng.integers(1, 5))
        model = pv.FeedForward(hidden, random_activation(rng, linear), random_activation(rng, linear), bias)
    data = pv.Dataset(rng.uniform(-1, 1, (samples, rng.integers(1, 4))), rng.uniform(0, 1, samples))
    lam = 10 ** rng.uniform(-2, -0.5) if lam is None else lam
    free_biases = rng.random() < 0.3 if free_biases is None else free_biases
    return pv.Problem(model, data, pv.L2(lam, biases=not free_biases))


def safe_batch_run(seed, steps=300):
    """A recurrent run at a step size that is proved safe."""
    rng = np.random.default_rng(seed)
    problem = random_problem(rng, recurrent=True, samples=int(rng.integers(1, 5)), lam=rng.uniform(0.05, 0.5))
    start = rng.uniform(-0.5, 0.5, problem.size)
    eta = 0.99 * proved_safe_step_size(pv.train(problem, pv.Batch(1), 0, start))
    return pv.train(problem, pv.Batch(eta), steps, start)


def converged_batch_run(seed):
    """A recurrent run whose penalty makes E strongly convex, so that it reaches its floor quickly."""
    rng = np.random.default_rng(seed)
    problem = random_problem(rng, recurrent=True, samples=3, lam=3.0, free_biases=False)
    return pv.train(problem, pv.Batch(0.03), 1000, seed=seed)


def online_run(seed, steps=100):
    """An online run with the step size lowered until (A3) holds."""
    problem = random_problem(np.random.default_rng(seed), recurrent=False)
    for eta in 0.5 ** np.arange(1, 20):
        run = pv.train(problem, pv.Online(eta, 0.9 / eta), steps, seed=seed)
        if pv.check(run)["step-size"].verdict == "holds":
            return run
    raise AssertionError("no step size meets (A3)")


def corrupted(run, field, entry, value):
    values = getattr(run, field).copy()
    values[entry] = value
    return dataclasses.replace(run, **{field: values})


def verdicts(run, *claims):
    report = pv.check(run)
    return [report[claim].verdict for claim in claims]
