"""Seeded runs of every kind that a correct program can produce, tame or wild."""

import numpy as np

import pgdverify as pv


def activation(rng):
    slope = 10 ** rng.uniform(-1, 1)
    return [pv.Logistic(), pv.Logistic(slope), pv.Tanh(), pv.Identity()][rng.integers(4)]


def magnitude(rng, usual, wild):
    """A power of ten from the `usual` range, or one time in six from the `wild` one."""
    return 10 ** rng.uniform(*(wild if rng.random() < 1 / 6 else usual))


def random_run(seed):
    rng = np.random.default_rng(seed)
    samples, inputs = rng.choice([1, 2, 3, 8, 40, 150]), rng.integers(1, 4)
    bias, recurrent = bool(rng.integers(2)), rng.random() < 0.45
    if recurrent:
        model = pv.RecurrentNeuron(activation(rng), bias)
    else:
        model = pv.FeedForward(int(rng.choice([1, 2, 9])), activation(rng), activation(rng), bias)
    rows = rng.uniform(-1, 1, (samples, inputs)) * magnitude(rng, (-1, 1), (-40, 8))
    if rng.random() < 0.2:
        rows = np.round(rows) if rng.integers(2) else np.repeat(rows[:1], samples, axis=0)
    targets = [rng.uniform(0, 1, samples), rng.integers(0, 2, samples), rng.normal(0, 5, samples)]
    lam = 0.0 if rng.random() < 0.25 else magnitude(rng, (-4, 0), (-20, 4))
    problem = pv.Problem(model, pv.Dataset(rows, targets[rng.integers(3)]), pv.L2(lam, rng.random() < 0.7))

    eta = magnitude(rng, (-2, 1), (-18, 3)) / samples ** rng.random()
    method = pv.Batch(eta)
    if not recurrent and rng.random() < 0.85:
        method = pv.Online(eta, 0.0 if rng.random() < 0.15 else magnitude(rng, (-3, 0.5), (-20, 10)))
    start = rng.uniform(-1, 1, problem.size) * magnitude(rng, (-1, 1), (-170, 5)) * (rng.random() > 0.05)
    steps = rng.choice([0, 1, 2, 30, 200, 1500 if samples < 10 else 10], p=[0.02, 0.05, 0.05, 0.4, 0.3, 0.18])
    run = pv.train(problem, method, int(steps), start=start)

    if rng.random() < 0.75 or not np.abs(run.weights).max() < 1e30:
        return run
    stored = run.weights.astype(np.float32) if rng.integers(2) else run.weights
    return pv.observe(problem, None if rng.random() < 0.3 else method, stored)
