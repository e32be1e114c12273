"""Problems and comparisons for the tests of proofs."""

import json

import numpy as np
from flint import arb

import pgdverify as pv
from pgdverify.proofs.certificate import record_of
from pgdverify.verifier.network import network_of

ACTIVATIONS = [pv.Logistic(), pv.Logistic(0.8), pv.Tanh(), pv.Identity()]


def or_problem(slope=0.8, lam=0.01):
    return pv.Problem(pv.RecurrentNeuron(pv.Logistic(slope)), pv.datasets.logical_or(), pv.L2(lam))


def case_r1(eta=0.5, steps=5000):
    return pv.train(or_problem(), pv.Batch(eta), steps, start=[0.1, -0.2, 0.3, -0.4])


def random_problem(rng, recurrent, samples=None, lam=None):
    """Any shape, activation and penalty option."""
    samples, inputs = samples or int(rng.integers(1, 12)), int(rng.integers(1, 4))
    activation, output = (ACTIVATIONS[i] for i in rng.integers(len(ACTIVATIONS), size=2))
    bias, biases = (bool(flag) for flag in rng.integers(2, size=2))
    if recurrent:
        model = pv.RecurrentNeuron(activation, bias)
    else:
        model = pv.FeedForward(int(rng.choice([1, 2, 3, 9])), activation, output, bias)
    data = pv.Dataset(rng.uniform(-1, 1, (samples, inputs)), rng.uniform(0, 1, samples))
    return pv.Problem(model, data, pv.L2(rng.choice([0, 0.003, 0.1]) if lam is None else lam, biases))


def arb_network(problem):
    return network_of(record_of(problem))


def encloses(intervals, values):
    """Whether each interval certainly holds its Arb ball."""
    ends = zip(intervals.lower.ravel().tolist(), intervals.upper.ravel().tolist(), strict=True)
    pairs = zip(ends, np.array(values, dtype=object).ravel(), strict=True)
    return all(arb(lower) <= value <= arb(upper) for (lower, upper), value in pairs)


def edited(source, target, edit):
    """Write a copy of a certificate after `edit` has changed its JSON."""
    content = json.loads(source.read_text(encoding="utf-8"))
    edit(content)
    target.write_text(json.dumps(content), encoding="utf-8")
    return target
