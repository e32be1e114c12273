"""Seeded random problems at safe step sizes, run to their rounding floor."""

import numpy as np
import pytest
from support.problems import corrupted, random_problem

import pgdverify as pv

FAMILIES = ("plain", "exact fit", "no penalty", "free biases", "long sequence")


def outputs(problem, weights):
    """Each sample's output, recovered from E over ever longer prefixes with targets far below it."""
    inputs = problem.data.inputs
    errors = [
        pv.Problem(problem.model, pv.Dataset(inputs[:j], np.full(j, -2.0)), pv.L2(0)).error(weights)
        for j in range(1, len(inputs) + 1)
    ]
    return np.sqrt(2 * np.diff(errors, prepend=0)) - 2


def run_to_the_floor(seed):
    rng = np.random.default_rng(seed)
    family = FAMILIES[seed % len(FAMILIES)]
    long = family == "long sequence"
    problem = random_problem(
        rng,
        recurrent=long or bool(rng.integers(2)),
        samples=int(rng.integers(400, 1500)) if long else int(rng.integers(1, 6)),
        lam={"exact fit": 0, "no penalty": 0, "long sequence": rng.uniform(20, 50)}.get(family),
        free_biases=family == "free biases",
    )
    start = rng.uniform(-0.5, 0.5, problem.size)
    if family == "exact fit":
        data = pv.Dataset(problem.data.inputs, outputs(problem, start + rng.uniform(-0.1, 0.1, problem.size)))
        problem = pv.Problem(problem.model, data, problem.penalty)
    # (24) is checked without cancellation and apart from E, so where it holds no rise of E is real.
    eta = 1 / np.abs(np.linalg.eigvalsh(problem.hessian(start))).max()
    while True:
        run = pv.train(problem, pv.Batch(eta), 200 if long else 4000, start=start)
        report = pv.check(run)
        if report["step-size"].verdict != "unmet" and report["finite"].verdict == "holds":
            return run, report
        eta /= 3


@pytest.mark.parametrize("first", range(0, 1000, 250))
def test_batch_runs(first):
    rising = 0
    for seed in range(first, first + 250):
        run, report = run_to_the_floor(seed)
        assert report.ok, (seed, report)
        assert report["monotone"].verdict == "holds", (seed, report)
        rising += (np.diff(run.error) > 0).any()
    assert rising > 100, "too few runs reach the floor for this to test the allowance"


@pytest.mark.parametrize("seed", range(40))
def test_online_runs_whose_steps_are_lost_in_rounding(seed):
    rng = np.random.default_rng(seed)
    problem = random_problem(rng, recurrent=False, samples=int(rng.integers(1, 200)))
    report = pv.check(pv.train(problem, pv.Online(10 ** rng.uniform(-18, -14), 1), 300, seed=seed))
    assert report.ok
    assert report["monotone"].verdict == "holds"


def test_the_allowance_still_sees_a_small_rise_on_a_long_sequence():
    problem = random_problem(np.random.default_rng(0), recurrent=True, samples=100_000, lam=3000)
    run = pv.train(problem, pv.Batch(1e-5), 4)
    risen = corrupted(run, "error", 4, run.error[3] * (1 + 2e-12))
    assert pv.check(risen)["monotone"].step == 3


def test_a_visible_rise_that_amplified_rounding_could_explain_is_inconclusive():
    # Each input cancels the feedback, which holds the state at a fixed point that repels threefold a sample.
    inputs = np.r_[0.5, np.full(99, 0.5 - 4 * np.tanh(0.5))][:, None]
    problem = pv.Problem(
        pv.RecurrentNeuron(pv.Tanh(), bias=False), pv.Dataset(inputs, np.zeros(100)), pv.L2(0)
    )
    run = pv.train(problem, pv.Batch(1e-300), 1, start=[4, 1])
    assert pv.check(corrupted(run, "error", 1, run.error[0] * 1.001))["monotone"].verdict == "inconclusive"
