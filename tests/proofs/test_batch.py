"""`prove` on batch runs: what it proves is true, and what is false it refuses."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_iris
from support.proofs import case_r1, or_problem, random_problem

import pgdverify as pv
from pgdverify.proofs.budget import Budget
from pgdverify.proofs.recheck_path import recheck
from pgdverify.symbolic.precise import PreciseProblem
from pgdverify.verifier.document import serialise
from pgdverify.verifier.verification import verify as verify_in_arb

LIMITS = {"bounded-weights", "isolated-limit", "error-converges", "gradient-vanishes", "weights-converge"}


def saddle_problem(lam=0.001):
    """W = 0 is a saddle."""
    data = pv.Dataset([[1.0], [-1.0]], [1.0, 0.0])
    return pv.Problem(pv.FeedForward(1, bias=False), data, pv.L2(lam))


def iris():
    inputs, species = load_iris(return_X_y=True)
    return pv.Dataset((inputs - inputs.mean(axis=0)) / inputs.std(axis=0), species == 1)


def refusal(run, **options):
    certificate = pv.prove(run, **options)
    assert certificate.verdict == "inconclusive"
    assert not certificate.statements
    assert not certificate.settled
    return certificate.explanation


@pytest.mark.parametrize(("eta", "slope"), [(0.5, 0.8), (0.8, 0.5)])
@pytest.mark.parametrize("lam", np.arange(1, 11) / 1000)
def test_table_1(eta, slope, lam, tmp_path):
    run = pv.train(or_problem(slope, lam), pv.Batch(eta), 5000, seed=0)
    certificate = pv.prove(run)
    (statement,) = certificate.statements
    assert certificate.verdict == "proved"
    assert set(certificate.settled) == LIMITS
    assert statement.trap.minimiser_within <= 1e-10
    assert statement.distance <= 1e-11
    np.testing.assert_array_equal(statement.path, run.weights[: statement.entries[-1] + 1])
    certificate.save(tmp_path / "proof.json")
    assert pv.verify(tmp_path / "proof.json").complete


def test_the_statement_is_true_in_high_precision():
    run = case_r1()
    (statement,) = pv.prove(run).statements
    trap, precise = statement.trap, PreciseProblem.of(run.problem)
    assert trap.centre @ trap.centre == pytest.approx(6.857689297069354, abs=1e-12)
    w = run.start.tolist()
    for computed in statement.path[1:]:
        w = precise.batch_step(w, 0.5)
        assert precise.norm([a - b for a, b in zip(w, computed.tolist(), strict=True)]) <= statement.distance
    distances = np.linalg.norm(run.weights[statement.entries[-1] :][:1000] - trap.centre, axis=1)
    assert distances[0] < trap.radius
    assert np.all(distances[1:] <= statement.rate * distances[:-1])
    for corner in np.random.default_rng(0).choice([-1, 1], (20, 4)):
        values = np.linalg.eigvalsh(run.problem.hessian(trap.centre + trap.radius * corner))
        assert trap.least_curvature < values[0] < values[-1] < trap.greatest_curvature


def test_the_verifier_accepts_what_the_search_proves(tmp_path):
    rng = np.random.default_rng(0)
    for case in range(10):
        problem = random_problem(rng, recurrent=case % 2, lam=0.3)
        certificate = pv.prove(pv.train(problem, pv.Batch(0.05), 10, seed=case))
        certificate.save(tmp_path / "proof.json")
        in_arb = verify_in_arb(tmp_path / "proof.json", time_limit=0.02)
        # Arb follows only the first steps of a long path, and `recheck` follows it all.
        assert in_arb.ok or in_arb.undecided, in_arb.explanation
        recheck(problem, certificate.statements[0], Budget(60))


@pytest.mark.parametrize(("seed", "samples"), [(3, None), (129, 1), (192, 1)])
def test_a_wide_trap_is_one_that_arb_confirms(seed, samples, tmp_path):
    rng = np.random.default_rng(seed)
    problem = random_problem(rng, True, samples, lam=rng.choice([0.003, 0.01, 0.03, 0.1]))
    run = pv.train(problem, pv.Batch(rng.choice([0.03, 0.1, 0.3])), 10, seed=seed)
    pv.prove(run).save(tmp_path / "proof.json")
    assert pv.verify(tmp_path / "proof.json").ok


def test_real_data(tmp_path):
    certificate = pv.prove(pv.train(pv.Problem(pv.FeedForward(3), iris(), pv.L2(0.1)), pv.Batch(0.08), 500))
    (statement,) = certificate.statements
    assert statement.entries[0] == 0
    assert statement.trap.minimiser_within <= 1e-10
    certificate.save(tmp_path / "proof.json")
    result = pv.verify(tmp_path / "proof.json", time_limit=0.1)
    assert result.ok
    assert not result.complete
    assert "rests on the compiled intervals alone" in result.explanation

    # A late entry, far beyond what Arb follows, in a file whose checksum is made to match.
    path = statement.path.copy()
    path[-2] += 1e-6
    forged = serialise(certificate.problem, [replace(statement, path=path)])
    (tmp_path / "proof.json").write_text(forged, encoding="utf-8")
    assert "Rejected" in pv.verify(tmp_path / "proof.json", time_limit=0.1).explanation


@pytest.mark.parametrize("steps", [0, 1, 20])
def test_a_short_run_is_continued(steps):
    certificate = pv.prove(case_r1(steps=steps))
    assert certificate.verdict == "proved"
    assert certificate.statements[0].entries[0] == 0
    assert "past the run's end" in certificate.explanation
    assert "extra_steps" in refusal(case_r1(steps=steps), extra_steps=5)


def test_a_start_inside_the_trap_needs_no_path(tmp_path):
    certificate = pv.prove(pv.train(or_problem(), pv.Batch(0.5), 3, start=case_r1().final))
    assert certificate.statements[0].entries == (0,)
    certificate.save(tmp_path / "proof.json")
    assert pv.verify(tmp_path / "proof.json").complete


def test_the_stability_limit_divides_proof_from_refusal(tmp_path):
    limit, near = 10.0536879025, case_r1().final + 1e-4
    certificate = pv.prove(pv.train(or_problem(), pv.Batch(0.999 * limit), 100, start=near))
    certificate.save(tmp_path / "proof.json")
    assert pv.verify(tmp_path / "proof.json").ok
    for start in (near, case_r1().final):
        assert "stability limit" in refusal(pv.train(or_problem(), pv.Batch(1.001 * limit), 100, start=start))


def test_oscillation_and_overflow_are_refused():
    assert "stability limit" in refusal(case_r1(eta=15))
    problem = pv.Problem(pv.RecurrentNeuron(bias=False), pv.Dataset([[1]], [1]), pv.L2(0.5))
    assert "overflow" in refusal(pv.train(problem, pv.Batch(3), 2000, start=[0, 0]))


def test_instability_that_comes_in_bursts_is_refused_early():
    rng = np.random.default_rng(0)
    data = pv.Dataset(rng.uniform(-1, 1, (60, 1)), rng.uniform(0, 1, 60))
    problem = pv.Problem(pv.FeedForward(9, output=pv.Tanh(), bias=False), data, pv.L2(0.003))
    run = pv.train(problem, pv.Batch(0.13), 30, seed=0)
    explanation = refusal(run, extra_steps=50_000)
    assert "E keeps rising" in explanation
    assert "extra_steps" not in explanation


def test_a_cycle_is_not_taken_for_a_frozen_run():
    run = pv.train(pv.Problem(pv.FeedForward(3), iris(), pv.L2(0.01)), pv.Batch(0.5), 5000, seed=0)
    assert "stability limit" in refusal(run)


def test_a_saddle_is_refused():
    assert "saddle" in refusal(pv.train(saddle_problem(), pv.Batch(0.5), 10, start=[0, 0]))


def test_a_start_within_rounding_of_a_saddle_is_proved_only_from_a_later_entry(tmp_path):
    run = pv.train(saddle_problem(), pv.Batch(2.0), 2000, start=[1e-15, 0])
    certificate = pv.prove(run)
    (statement,) = certificate.statements
    first = statement.entries[0]
    assert first > 0
    np.testing.assert_array_equal(statement.path[0], run.weights[first])
    assert all(f"entry {first}" in text for text in (certificate.explanation, *certificate.settled.values()))
    certificate.save(tmp_path / "proof.json")
    assert pv.verify(tmp_path / "proof.json").complete


def test_no_minimiser_and_a_singular_hessian_are_refused():
    assert "no minimiser" in refusal(pv.train(or_problem(lam=0), pv.Batch(0.5), 5000))
    underdetermined = pv.Problem(pv.RecurrentNeuron(), pv.Dataset([[1.0]], [0.7]), pv.L2(0))
    assert "singular" in refusal(pv.train(underdetermined, pv.Batch(2), 5000))


def test_a_frozen_run_is_refused():
    assert "barely moves" in refusal(pv.train(or_problem(), pv.Batch(1e-12), 10, seed=0))
    assert "more steps" in refusal(pv.train(or_problem(), pv.Batch(1e-12), 10, start=case_r1().final + 0.1))


def test_an_exhausted_budget_is_inconclusive():
    assert "time limit" in refusal(case_r1(), time_limit=1e-9)


def test_an_objective_has_no_interval_form(tmp_path):
    objective = pv.Objective(lambda w: w @ w, lambda w: 2 * w, size=2, penalty=pv.L2(0.01))
    run = pv.train(objective, pv.Batch(0.1), 10)
    assert "interval arithmetic" in refusal(run)
    with pytest.raises(pv.InputError, match="no certificate"):
        pv.prove(run).save(tmp_path / "proof.json")


def test_an_observed_path_must_follow_the_method():
    run = case_r1(steps=600)
    (statement,) = pv.prove(pv.observe(run.problem, run.method, run.weights)).statements
    assert statement.entries[0] == 0
    assert statement.entries[-1] >= 600
    for wrong in (case_r1(eta=1.0, steps=600).weights, np.vstack([run.weights, run.weights[-1] + 0.05])):
        assert "does not follow" in refusal(pv.observe(run.problem, run.method, wrong))


@pytest.mark.parametrize(
    "options",
    [{"time_limit": 0}, {"statements": "riemann"}, {"statements": []}, {"extra_steps": -1}, {"colour": 1}],
)
def test_bad_options_are_named(options):
    with pytest.raises(pv.InputError, match=next(iter(options))):
        pv.prove(case_r1(steps=1), **options)


def test_a_run_whose_end_is_not_its_replays_gets_no_false_distance(tmp_path):
    run = case_r1(steps=20)
    certificate = pv.prove(replace(run, final=run.final + 1e-7))
    certificate.save(tmp_path / "proof.json")
    assert pv.verify(tmp_path / "proof.json").complete
