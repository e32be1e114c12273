"""The reference cases, whose values come from 100-digit arithmetic."""

import numpy as np

import pgdverify as pv


def sine_start(size):
    return np.sin(np.arange(1, size + 1)) / 2


def r1(eta=0.5, steps=5000, lam=0.01):
    problem = pv.Problem(pv.RecurrentNeuron(pv.Logistic(0.8)), pv.datasets.logical_or(), pv.L2(lam))
    return pv.train(problem, pv.Batch(eta), steps, start=[0.1, -0.2, 0.3, -0.4])


def r2():
    return r1(eta=15)


def r3(steps=30):
    problem = pv.Problem(pv.RecurrentNeuron(bias=False), pv.Dataset([[1]], [1]), pv.L2(0.5))
    return pv.train(problem, pv.Batch(3), steps, start=[0, 0])


def f1(beta=1.0, steps=200, eta=0.8, lam=0.001):
    problem = pv.Problem(pv.FeedForward(3, bias=False), pv.datasets.parity(3), pv.L2(lam))
    return pv.train(problem, pv.Online(eta, beta), steps, start=sine_start(12))


def f2():
    return f1(beta=0.001)


def f3(steps=60):
    problem = pv.Problem(pv.FeedForward(1, bias=False), pv.Dataset([[1], [1]], [1, 0]), pv.L2(0.1))
    return pv.train(problem, pv.Online(0.5, 0.01), steps, start=[1, 0])
