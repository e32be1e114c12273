"""A sweep's rows are what `check` finds on the same runs."""

import tracemalloc

import numpy as np
import pytest
from support import cases
from support.sweeps import OR, PARITY, assert_equals_check, assert_row_is_checks, assert_same_rows

import pgdverify as pv
from pgdverify import kernels
from pgdverify.evidence import dynamics
from pgdverify.kernels.cpu import instruction_sets
from pgdverify.methods.parameters import parameters
from pgdverify.sweeps import judging, quick_verdicts
from pgdverify.sweeps.judging import judge_trials
from pgdverify.sweeps.plan import random_starts
from pgdverify.sweeps.trials import Trials
from pgdverify.training.train import random_start

ACTIVATIONS = (pv.Logistic(), pv.Logistic(4.0), pv.Tanh(), pv.Identity())


def random_data(samples, inputs, scale=1.0, seed=0):
    random = np.random.default_rng(seed)
    return pv.Dataset(scale * random.normal(size=(samples, inputs)), random.random(samples))


def with_data(model, samples, inputs, scale=1.0, biases=True):
    return pv.Problem(model, random_data(samples, inputs, scale), pv.L2(0.01, biases))


def chaotic_problem():
    random = np.random.default_rng(0)
    data = pv.Dataset(random.normal(size=(1000, 2)), random.uniform(-1, 1, 1000))
    return pv.Problem(pv.FeedForward(4, pv.Tanh()), data, pv.L2(1))


EXACT_FIT = pv.Problem(pv.RecurrentNeuron(), pv.Dataset([[1.0]], [0.7]), pv.L2(0))
# A problem, a method, the steps, and the other arguments of the sweep.
SWEEPS = {
    "each side of every limit on eta": (OR, pv.Batch(1), 300, {"eta": [0.05, 0.5, 9, 10.1, 15, 300]}),
    "down to the floor": (OR, pv.Batch(5), 1500, {"lam": [0.01, 0.05]}),
    "steps too short for the difference form": (OR, pv.Batch(1), 70, {"eta": [1e-9, 1e-7, 1e-5]}),
    "short steps of a network with free biases": (
        with_data(pv.FeedForward(2, pv.Tanh()), 5, 2, biases=False),
        pv.Batch(0.2),
        3000,
        {"lam": [0.05]},
    ),
    "an exact fit": (EXACT_FIT, pv.Batch(5), 400, {}),
    "weights that underflow": (
        pv.Problem(pv.RecurrentNeuron(pv.Tanh()), pv.Dataset([[1.0]], [0.0]), pv.L2(0.4)),
        pv.Batch(0.6),
        1300,
        {},
    ),
    "a penalty that is lost in rounding": (OR, pv.Batch(1), 20, {"lam": [1e-30, 1e-12]}),
    "each side of where the bound lets E rise": (OR, pv.Batch(1), 50, {"eta": [0.5, 1.2, 1.6, 3]}),
    "the same online": (
        cases.f3().problem,
        pv.Online(0.5, 0.01),
        3,
        {"eta": [0.01, 0.5, 1], "start_scale": 2},
    ),
    "frozen": (OR, pv.Batch(1), 40, {"eta": [1e-300, 1e-17, 1e-15]}),
    "overflow": (OR, pv.Batch(1), 400, {"eta": [30, 1e80, 1e300], "lam": [0, 1]}),
    "an overflow after steps that meet (24)": (
        pv.Problem(
            pv.RecurrentNeuron(pv.Identity(), bias=False),
            pv.Dataset(np.full((3000, 1), 1e-3), np.ones(3000)),
            pv.L2(0),
        ),
        pv.Batch(20),
        5,
        {"start_scale": 0},
    ),
    "a start that overflows": (OR, pv.Batch(1), 5, {"start_scale": 1e200}),
    "a start at zero": (PARITY, pv.Online(0.5), 20, {"start_scale": 0, "lam": [0, 0.1]}),
    "no steps": (OR, pv.Batch(1), 0, {"eta": [0.01, 50]}),
    "no epochs": (PARITY, pv.Online(1), 0, {"eta": [0.5, 2]}),
    "one epoch": (PARITY, pv.Online(1), 1, {"eta": [0.5, 20]}),
    "schedules": (PARITY, pv.Online(1), 150, {"eta": [0.8, 4], "beta": [0, 0.001, 1, 2]}),
    "a constant that creeps up": (PARITY, pv.Online(0.8, 1), 2000, {}),
    "online overflow": (PARITY, pv.Online(50, 0), 200, {"lam": [0, 1]}),
    "free biases": (
        with_data(pv.FeedForward(2), 6, 2, biases=False),
        pv.Batch(1),
        200,
        {"eta": [1, 90, 300]},
    ),
    "saturated": (with_data(pv.FeedForward(2), 9, 2, scale=1e4), pv.Online(0.5, 0.1), 50, {}),
    "a wide network": (with_data(pv.FeedForward(70), 10, 9), pv.Online(0.1), 10, {}),
    "a long sequence": (with_data(pv.RecurrentNeuron(), 3000, 2), pv.Batch(1), 12, {"eta": [0.002, 0.1]}),
    # Rounding changes where an epoch ends, so the largest γ is right only if the audit turns the estimate off.
    "chaotic epochs": (chaotic_problem(), pv.Online(2, 0.001), 30, {}),
}


@pytest.mark.parametrize("name", SWEEPS)
def test_rows_equal_check(name, monkeypatch):
    monkeypatch.setattr(judging, "FEWEST_PACKED_RUNS", 1)
    problem, method, steps, options = SWEEPS[name]
    result = pv.sweep(problem, method, steps, seeds=4, **options)
    assert_equals_check(result)
    assert not result.rows["replayed"].all(), "the compiled loop should settle these"


@pytest.mark.parametrize("seed", range(24))
def test_rows_equal_check_on_random_problems(seed):
    random = np.random.default_rng(seed)
    hidden, output = (ACTIVATIONS[i] for i in random.choice(4, 2, p=[0.4, 0.2, 0.3, 0.1]))
    bias, penalised = random.random(2) < 0.7
    model = (
        pv.FeedForward(1 + seed % 4, hidden, output, bias) if seed % 3 else pv.RecurrentNeuron(hidden, bias)
    )
    data = random_data(random.choice([1, 3, 8, 70]), random.integers(1, 4), random.choice([1, 1, 20]), seed)
    online = seed % 3 == 1
    result = pv.sweep(
        pv.Problem(model, data, pv.L2(0, penalised)),
        pv.Online(1, random.choice([0, 0.01, 1])) if online else pv.Batch(1),
        int(random.choice([33, 250])),
        eta=10 ** random.uniform(-2.5, 1.3, 3),
        lam=[0, 10 ** random.uniform(-3, 0)],
        seeds=[seed],
        start_scale=random.choice([0.5, 3]),
    )
    assert_equals_check(result)


@pytest.mark.parametrize("case", [cases.r1, cases.r2, cases.r3, cases.f1, cases.f2, cases.f3])
def test_reference_cases(case):
    run = case()
    values = {name: np.array([value]) for name, value in parameters(run.problem, run.method).items()}
    (row,) = judge_trials(Trials(run.problem, run.method, run.steps, run.start[None], values))
    assert not row["replayed"]
    assert_row_is_checks(row, run)


def test_few_runs_of_a_large_problem_go_one_by_one():
    problem = with_data(pv.RecurrentNeuron(), 3000, 2)
    few, many = (pv.sweep(problem, pv.Batch(0.1), 5, seeds=seeds) for seeds in (2, 8))
    assert few.rows["replayed"].all()
    for field in ("verdict", "step", "constant", "final", "safe_eta"):
        np.testing.assert_array_equal(few.rows[field], many.rows[field][:2])


def test_a_wrong_a_priori_bound_is_caught(monkeypatch):
    true_bound = dynamics.curvature_bound
    for module in (dynamics, quick_verdicts):
        monkeypatch.setattr(module, "curvature_bound", lambda *arguments: true_bound(*arguments) / 50)
    result = pv.sweep(OR, pv.Batch(0.5), 50, seeds=3)
    assert result.count("descent", "violated") == 3
    assert_equals_check(result)


def test_a_seed_starts_where_train_does():
    result = pv.sweep(OR, pv.Batch(0.5), 10, seeds=[7, 2**40])
    for row, seed in enumerate([7, 2**40]):
        np.testing.assert_array_equal(
            result.rows["final"][row], pv.train(OR, pv.Batch(0.5), 10, seed=seed).final
        )
        assert result.run(row).seed == seed


@pytest.mark.parametrize("scale", [0.5, 3.0, 0.1, 0.0])
def test_starts_are_numpys(scale):
    seeds = np.array([*range(50), 2**32 - 1, 2**32, 2**63 - 1, 123456789012345])
    expected = [random_start(19, seed, scale) for seed in seeds.tolist()]
    assert random_starts(19, seeds, scale).tobytes() == np.array(expected).tobytes()


@pytest.mark.parametrize(("problem", "method"), [(OR, pv.Batch(1)), (PARITY, pv.Online(1, 0.01))])
def test_every_instruction_set_gives_the_same_rows(problem, method, monkeypatch):
    results = []
    for name in instruction_sets():
        monkeypatch.setattr(kernels, "instruction_set", name)
        results.append(pv.sweep(problem, method, 150, eta=[0.5, 8, 300], seeds=7))
    for result in results:
        assert_same_rows(result, results[0])


@pytest.mark.parametrize(("problem", "method"), [(OR, pv.Batch(0.5)), (PARITY, pv.Online(0.5))])
def test_memory_does_not_grow_with_the_steps(problem, method):
    peaks = []
    for steps in (20_000, 100, 20_000):  # The first also pays for imports.
        tracemalloc.start()
        pv.sweep(problem, method, steps, seeds=2)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 20_000
