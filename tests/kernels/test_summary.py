"""The sweep's compiled summary of a run, against NumPy on the run's whole history."""

import numpy as np
import pytest

import pgdverify as pv
from pgdverify import kernels
from pgdverify.kernels.cpu import instruction_sets
from pgdverify.kernels.summary import summarise

RUNS = 70


def largest_climb(errors):
    return np.max(errors[1:] - np.minimum.accumulate(errors)[:-1], initial=-np.inf)


@pytest.mark.parametrize("steps", [0, 1, 150])
@pytest.mark.parametrize(
    ("model", "method"),
    [
        (pv.RecurrentNeuron(), pv.Batch(1)),
        (pv.FeedForward(3), pv.Batch(1)),
        (pv.FeedForward(3), pv.Online(1, 1e-8)),
    ],
)
def test_the_largest_climb(model, method, steps, monkeypatch):
    problem = pv.Problem(model, pv.datasets.logical_or(), pv.L2(0.01))
    starts = np.random.default_rng(0).uniform(-1, 1, (RUNS, problem.size))
    # Runs that descend, oscillate and overflow, and one whose start is not finite.
    eta, lam = np.geomspace(0.01, 1e5, RUNS), np.full(RUNS, 0.01)
    starts[5] = 1e200
    runs = pv.train_many(problem, method, steps, starts, eta=eta, lam=lam)
    finite = np.isfinite([runs.error, runs.gradient_norm, runs.weight_norm]).all(axis=0)
    expected = [
        largest_climb(errors[kept])
        for errors, kept in zip(runs.error, np.logical_and.accumulate(finite, axis=1), strict=True)
    ]
    online = isinstance(method, pv.Online)
    settings = np.c_[eta, lam, np.full(RUNS, method.beta if online else 0), np.full(RUNS, np.inf)]
    for name in instruction_sets():
        monkeypatch.setattr(kernels, "instruction_set", name)
        summary = summarise(problem.network, starts.copy(), settings, steps, online, np.zeros(1))
        np.testing.assert_array_equal(summary.largest_climb, expected)
    if steps > 1:
        assert (summary.largest_climb > np.maximum(summary.largest_rise, 0)).any()
        assert (summary.largest_climb[:5] < 0).all()
        assert 1 < summary.entries[-1] <= steps
