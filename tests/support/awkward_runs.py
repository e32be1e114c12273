"""Runs and sweeps that strain a plot, by name."""

import numpy as np
from support import cases, objectives

import pgdverify as pv


def parity(penalty, method, steps=50):
    return pv.train(pv.Problem(pv.FeedForward(2), pv.datasets.parity(3), penalty), method, steps, seed=0)


def function(value, gradient, eta, steps, start):
    return pv.train(pv.Objective(value, gradient, len(start), pv.L2(0.0)), pv.Batch(eta), steps, start=start)


def without_method():
    run = cases.r1(steps=40)
    return pv.observe(run.problem, None, run.weights)


def at_rest():
    problem = pv.Problem(pv.RecurrentNeuron(pv.Tanh()), pv.Dataset([[1]], [0]), pv.L2(0.1))
    return pv.train(problem, pv.Batch(0.1), 20, start=[0, 0, 0])


def loose_bound():
    inputs = np.sin(np.arange(300.0))[:, None]
    problem = pv.Problem(pv.RecurrentNeuron(pv.Tanh()), pv.Dataset(inputs, inputs[:, 0] / 2), pv.L2(0.01))
    return pv.train(problem, pv.Batch(1e-3), 60, start=[2, 1, 0])


RUNS = {
    "no steps": lambda: cases.r1(steps=0),
    "no epochs": lambda: cases.f1(steps=0),
    "overflow": lambda: cases.r3(steps=2000),
    "overflow at once": lambda: cases.r1(eta=1e300, steps=5),
    "infinite start": lambda: pv.train(objectives.network_problem(1.0), pv.Batch(1), 3, start=[1e200] * 4),
    "online overflow": lambda: parity(pv.L2(5.0), pv.Online(50, 0)),
    "no penalty": lambda: cases.r1(lam=0, steps=300),
    "free biases": lambda: parity(pv.L2(0.01, biases=False), pv.Online(0.5, 0)),
    "no method": without_method,
    "at rest": at_rest,
    "loose bound": loose_bound,
    "negative error": lambda: function(lambda w: -w @ w, lambda w: -2 * w, 0.1, 80, [1.0, 2.0]),
    "underflow": lambda: function(lambda w: w @ w, lambda w: 2 * w, 0.49, 220, [1.0]),
}


def batch_sweep(eta=(0.01, 1, 10, 100), lam=(0.0, 0.01), seeds=4):
    return pv.sweep(objectives.network_problem(), pv.Batch(1), 40, eta=eta, lam=lam, seeds=seeds)


def online_sweep(eta=0.8, lam=0.01, beta=0.001):
    problem = pv.Problem(pv.FeedForward(3), pv.datasets.parity(3), pv.L2(0.01))
    return pv.sweep(problem, pv.Online(0.8), 60, eta=eta, lam=lam, beta=beta, seeds=4)


SWEEPS = {
    "eta and lambda": batch_sweep,
    "eta": lambda: batch_sweep(lam=0.01),
    "lambda": lambda: batch_sweep(eta=10, lam=[0.1, 0, 0.001, 0.01]),
    "one cell": lambda: batch_sweep(eta=1, lam=0),
    "extreme eta": lambda: batch_sweep(eta=[1e-300, 1e300]),
    "beta": lambda: online_sweep(beta=[0, 0.01, 1]),
    "lambda and beta": lambda: online_sweep(lam=[0.001, 0.01], beta=[0, 1]),
    "all three": lambda: online_sweep([0.1, 0.8], [0.001, 0.01], [0, 1]),
}
