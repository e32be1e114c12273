"""All stationary points in a level set, and descent from a box of starts."""

import numpy as np
import pytest
from support.interrupts import assert_ctrl_c_stops
from support.proofs import case_r1, or_problem
from support.ticks import TICK

import pgdverify as pv
from pgdverify import kernels
from pgdverify.errors import InputError
from pgdverify.kernels.cpu import instruction_sets
from pgdverify.proofs.budget import Budget
from pgdverify.proofs.certificate import record_of
from pgdverify.proofs.intervals import Intervals
from pgdverify.proofs.records import problem_of
from pgdverify.proofs.subdivision import Neuron
from pgdverify.proofs.trial_runs import TrialRuns, run_trials
from pgdverify.verifier.document import serialise

BOTH = ["stationary-points", "descent-from-box"]
SERIES = pv.Dataset([[0.9], [-0.4], [0.2]], [0.8, 0.1, 0.5])
# E(w₀, w₁) = E(w₀, −w₁) nearly, so there are two basins and a saddle between them.
TWO_BASINS = pv.Problem(
    pv.RecurrentNeuron(pv.Identity(), False), pv.Dataset([[1], [0]], [0.02, 1]), pv.L2(0.05)
)


def run_of(problem, eta=0.5):
    return pv.train(problem, pv.Batch(eta), 10, seed=0)


def refusal(run, statement, **options):
    certificate = pv.prove(run, statements=statement, **options)
    assert certificate.verdict == "inconclusive"
    assert not certificate.statements
    assert not certificate.settled
    return certificate.explanation


@pytest.mark.parametrize(("eta", "slope", "lam"), [(0.5, 0.8, 0.01), (0.5, 0.8, 0.003), (0.8, 0.5, 0.001)])
def test_table_1_has_one_stationary_point_that_every_start_descends_to(eta, slope, lam):
    run = pv.train(or_problem(slope, lam), pv.Batch(eta), 50_000, seed=0)
    census, descent = pv.prove(run, statements=BOTH).statements
    (point,) = census.points
    assert point.nature == "strict local minimiser"
    assert run.error[0] <= census.level <= 1.002 * run.error[0]
    assert point.least_error <= run.error[-1] <= point.greatest_error
    np.testing.assert_allclose([point.centre, descent.trap.centre], [run.final] * 2, atol=1e-9)
    np.testing.assert_array_equal(descent.starts, [[-0.5] * 4, [0.5] * 4])


def test_the_level_set_with_three_stationary_points():
    run = run_of(or_problem(0.8, 0.001))
    (census,) = pv.prove(run, statements="stationary-points", level=0.69, time_limit=600).statements
    assert [(round(point.least_error, 4), point.index) for point in census.points] == [
        (0.0575, 0),
        (0.6434, 0),
        (0.6891, 1),
    ]
    assert "a saddle of index 1" in census.text()


def test_the_level_decides_which_points_count():
    run = run_of(TWO_BASINS)
    (census,) = pv.prove(run, statements="stationary-points", level=1).statements
    assert [point.index for point in census.points] == [0, 0, 1]
    errors = [point.least_error for point in census.points]
    for count, error in enumerate(errors):
        (lower,) = pv.prove(run, statements="stationary-points", level=error - 1e-6).statements
        assert len(lower.points) == count
    assert "too near the level" in refusal(
        run, "stationary-points", level=TWO_BASINS.error(census.points[0].centre)
    )


@pytest.mark.parametrize("activation", [pv.Logistic(2.0), pv.Tanh(), pv.Identity()], ids=lambda g: g.name)
@pytest.mark.parametrize(("bias", "penalised"), [(False, True), (True, True), (True, False)])
def test_every_activation_and_bias_option(activation, bias, penalised, tmp_path):
    problem = pv.Problem(pv.RecurrentNeuron(activation, bias), SERIES, pv.L2(0.3, penalised))
    run = pv.train(problem, pv.Batch(0.1), 3000, start=np.full(problem.size, 0.02))
    certificate = pv.prove(run, statements=BOTH, starts=0.05)
    census, descent = certificate.statements
    np.testing.assert_allclose([census.points[0].centre, descent.trap.centre], [run.final] * 2, atol=1e-9)
    assert record_of(problem_of(certificate.problem)).text() == certificate.problem.text()
    certificate.save(tmp_path / "proof.json")
    assert pv.verify(tmp_path / "proof.json", time_limit=600).complete


def test_a_box_that_spans_two_basins_is_refused_and_one_in_either_is_proved():
    run = run_of(TWO_BASINS, eta=0.2)
    assert "spans more than one basin" in refusal(run, "descent-from-box", starts=0.5)
    for lower, upper in (0.4, 0.6), (-0.6, -0.4):
        (descent,) = pv.prove(run, statements="descent-from-box", starts=(lower, upper)).statements
        assert np.all(descent.trap.centre * lower > 0)


@pytest.mark.parametrize("eta", [10.1, 15.0, 1e200])
def test_a_step_above_the_stability_limit_is_refused(eta):
    """The limit at the minimiser is 10.05."""
    assert "above the stability limit" in refusal(case_r1(eta, steps=1), "descent-from-box")


def test_a_step_that_converges_but_raises_e_on_the_way_is_refused():
    run = case_r1(eta=9.0)
    assert pv.prove(run).verdict == "proved"
    assert "E rises" in refusal(run, "descent-from-box")


def test_a_singular_hessian_is_refused():
    """At w = 0 the Hessian is [[2λ, −y₂], [−y₂, 1 + 2λ]], which is singular for these numbers."""
    problem = pv.Problem(TWO_BASINS.model, pv.Dataset([[1], [0]], [0, 0.375]), pv.L2(0.0625))
    assert "singular" in refusal(run_of(problem), "stationary-points")


def test_an_unpenalised_bias_that_may_run_off_is_refused():
    problem = pv.Problem(pv.RecurrentNeuron(), pv.Dataset([[0], [1]], [1, 1]), pv.L2(0.1, biases=False))
    assert "arbitrarily large unpenalised bias" in refusal(run_of(problem), "stationary-points")


@pytest.mark.parametrize("statement", BOTH)
def test_what_cannot_be_searched_is_inconclusive(statement):
    wide = pv.Dataset(np.ones((2, 7)), [0, 1])
    long = pv.Dataset(np.ones((2001, 1)), np.zeros(2001))
    for problem, reason in [
        (or_problem(lam=0), "λ = 0"),
        (pv.Problem(pv.RecurrentNeuron(), wide, pv.L2(0.1)), "at most 8 weights"),
        (pv.Problem(pv.RecurrentNeuron(), long, pv.L2(0.1)), "2,000 samples"),
        (pv.Problem(pv.FeedForward(1), SERIES, pv.L2(0.1)), "need a recurrent neuron"),
    ]:
        assert reason in refusal(run_of(problem), statement)
    assert "time limit" in refusal(run_of(or_problem(0.8, 0.001)), statement, time_limit=3 * TICK)


@pytest.mark.parametrize(
    "option",
    [
        *(
            {"starts": value}
            for value in (-1, np.nan, "wide", None, 1e200, (1, 0), [1, 2, 3, 4], ([0, 0], [1, 1]))
        ),
        *({"level": value} for value in (0, np.inf, "high")),
        {"threads": 0},
    ],
    ids=str,
)
def test_bad_options_are_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        pv.prove(case_r1(steps=1), statements=BOTH, **option)


def test_a_minimum_of_zero_is_verified(tmp_path):
    problem = pv.Problem(pv.RecurrentNeuron(pv.Tanh(), False), pv.Dataset([[1]], [0]), pv.L2(0.1))
    pv.prove(run_of(problem), statements="stationary-points").save(tmp_path / "proof.json")
    assert pv.verify(tmp_path / "proof.json").complete


def test_far_starts_are_not_taken_for_another_basin():
    problem = pv.Problem(pv.RecurrentNeuron(bias=False), SERIES, pv.L2(0.3))
    neuron, box = Neuron(problem, Budget(600), 1), Intervals.around(np.zeros(2), 1e50)
    assert run_trials(neuron, pv.Batch(0.1), box).trap.radius > 0


def test_slow_starts_are_given_more_steps(monkeypatch):
    run = run_of(TWO_BASINS, eta=0.02)
    monkeypatch.setattr(TrialRuns, "steps_to", lambda self, level: 0)
    (descent,) = pv.prove(run, statements="descent-from-box", starts=(0.1, 0.2)).statements
    assert descent.steps > 32


def test_a_single_start_is_a_box():
    run = case_r1(steps=1)
    assert pv.prove(run, statements="descent-from-box", starts=(run.start, run.start)).verdict == "proved"


def test_claims_are_settled_only_for_a_run_that_the_statement_covers():
    run = case_r1(steps=50)
    assert set(pv.prove(run, statements="stationary-points").settled) == {"isolated-limit"}
    assert {"monotone", "weight-bound", "weights-converge"} <= set(pv.prove(run, statements=BOTH[1]).settled)
    observed = pv.observe(run.problem, run.method, run.weights)
    for uncovered in (
        pv.prove(run, statements=BOTH, level=0.3, starts=0.1),
        pv.prove(case_r1(eta=15, steps=50), statements="stationary-points"),
        pv.prove(observed, statements="descent-from-box"),
    ):
        assert uncovered.verdict == "proved"
        assert not uncovered.settled


def test_the_certificate_depends_on_neither_threads_nor_instruction_set(monkeypatch):
    run, files = run_of(or_problem(0.8, 0.006)), set()
    for name, threads in [*((name, 1) for name in instruction_sets()), (instruction_sets()[0], 3)]:
        monkeypatch.setattr(kernels, "instruction_set", name)
        certificate = pv.prove(run, statements=BOTH, threads=threads)
        assert certificate.verdict == "proved"
        files.add(serialise(certificate.problem, certificate.statements))
    assert len(files) == 1


ENDLESS = """
pv.prove(pv.train(pv.Problem(pv.RecurrentNeuron(), pv.datasets.logical_or(), pv.L2(1)), pv.Batch(0.1), 1),
         statements="stationary-points")
problem = pv.Problem(pv.RecurrentNeuron(pv.Tanh()), pv.datasets.parity(5), pv.L2(1e-4))
run = pv.train(problem, pv.Batch(0.01), 1, seed=0)
"""


def test_ctrl_c_stops_the_search():
    assert_ctrl_c_stops(ENDLESS, 'pv.prove(run, statements="stationary-points", time_limit=1e6, threads=2)')
