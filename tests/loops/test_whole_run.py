"""What rounding hides in each step is still judged over the whole run."""

from unittest import SkipTest

import numpy as np
import pytest
from support.cases import r1
from support.loops import data_gradient, random_case, run_loop, update_rule

import pgdverify as pv
from pgdverify.sweeps.judging import judge_trials
from pgdverify.sweeps.rows import code
from pgdverify.sweeps.trials import Trials
from pgdverify.testing import (
    assert_monotone,
    assert_update_rule,
    assert_weight_bound,
    assert_weights_converge,
)

PROBLEM = r1(steps=0).problem
START = np.array([0.1, -0.2, 0.3, -0.4])


def faint_decay(kind, share, biases=True):
    """A case in which an update's decay is this many float32 roundings of each weight."""
    problem, _, start = random_case(5, kind, samples=7, biases=biases)
    method = pv.Online(2e-3, 0.0) if kind == "online" else pv.Batch(2e-3)
    return problem.with_lam(share * 2.0**-24 * (7 if kind == "online" else 1) / (2 * 2e-3)), method, start


@pytest.mark.parametrize(("share", "steps"), [(0.4, 3000), (1.0, 800), (3.0, 300)])
@pytest.mark.parametrize("kind", ["batch", "online"])
def test_a_decay_below_each_steps_rounding_is_confirmed_or_refuted(kind, share, steps):
    problem, method, start = faint_decay(kind, share)
    found = {
        factor: update_rule(
            problem, method, run_loop(problem, method, start, steps, np.float32, penalty=factor)
        )
        for factor in (1, 0, 2, 0.5)
    }
    halved = "violated" if share >= 1 else "inconclusive"
    assert [finding.verdict for finding in found.values()] == ["holds", "violated", "violated", halved]
    assert "the penalty is missing" in found[0].explanation


@pytest.mark.parametrize(("factor", "verdict"), [(1, "holds"), (0, "violated"), (2, "violated")])
def test_so_is_any_other_penalty(factor, verdict):
    rates, method = np.linspace(1, 2, 12), pv.Batch(1e-3)
    penalty = (lambda w: 1e-4 * np.hypot(w, 0.1).sum(), lambda w: 1e-4 * w / np.hypot(w, 0.1))
    objective = pv.Objective(lambda w: rates @ np.cosh(w - 2), lambda w: rates * np.sinh(w - 2), 12, penalty)
    path = [np.linspace(0.9, 1.1, 12, dtype=np.float32)]
    for _ in range(300):
        w = path[-1].astype(float)
        path.append((w - 1e-3 * (rates * np.sinh(w - 2) + factor * penalty[1](w))).astype(np.float32))
    assert update_rule(objective, method, path).verdict == verdict


def test_a_faint_decay_that_is_not_declared_is_found():
    problem, method, start = faint_decay("batch", 1.0)
    finding = update_rule(problem.with_lam(0), method, run_loop(problem, method, start, 800, np.float32))
    assert finding.verdict == "violated"
    assert "none is declared" in finding.explanation


@pytest.mark.parametrize("factor", [False, True])
@pytest.mark.parametrize("share", [0.2, 1.0, 1.5, 2.4, 3.4, 8.0])
def test_a_decay_on_its_own_is_violated_only_if_rounding_removes_it(share, factor):
    problem, method, start = faint_decay("batch", share)
    path, decay = [start.astype(np.float32)], 2 * method.eta * problem.lam
    for _ in range(3000 if share < 1 else 600):
        w = path[-1]
        step = (method.eta * problem.with_lam(0).gradient(w)).astype(np.float32)
        path.append((w * np.float32(1 - decay) if factor else w - np.float32(decay) * w) - step)
    report = pv.check(pv.observe(problem, method, path))
    assert [finding.claim for finding in report.violations] == ["update-rule", "weights-move"] * (share < 1)
    assert share < 8 or report["update-rule"].verdict == "holds"


def test_a_decay_after_the_step_is_named():
    problem, method, start = random_case(1, "batch")
    path = [start]
    for _ in range(5):
        step = method.eta * problem.with_lam(0).gradient(path[-1])
        path.append((path[-1] - step) * (1 - 2 * method.eta * problem.lam))
    assert "the decay is applied after the gradient's step" in update_rule(problem, method, path).explanation


def test_a_faint_decay_that_only_the_biases_lack_is_found():
    problem, method, start = faint_decay("batch", 2.0)
    path = run_loop(problem, method, start, 800, np.float32, flip_biases=True)
    finding = update_rule(problem, method, path)
    assert finding.verdict == "violated"
    assert "bias" in finding.explanation


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("eta", [1e-6, 1e-4, 0.1])
def test_pooling_raises_no_alarm_however_slowly_the_moves_change(seed, eta):
    problem, _, start = random_case(seed, "batch", samples=5, lam=10.0 ** (-seed - 1))
    run = pv.observe(problem, pv.Batch(eta), run_loop(problem, pv.Batch(eta), start, 600, np.float32))
    assert pv.check(run)["update-rule"].verdict != "violated"


@pytest.mark.parametrize("eta", [1e-9, 1e-7, 2e-7])
def test_an_ascent_in_steps_within_rounding_is_violated(eta):
    path = [START]
    for _ in range(3000):
        path.append(path[-1] + eta * PROBLEM.gradient(path[-1]))
    report = pv.check(pv.observe(PROBLEM, pv.Batch(eta), np.array(path, np.float32)))
    assert report["monotone"].verdict == report["update-rule"].verdict == "violated"
    assert report["descent"].verdict != "holds"
    assert "no counterexample" in report["monotone"].explanation or eta < 1e-8


@pytest.mark.parametrize("eta", [1e-9, 1e-7])
def test_a_descent_in_such_steps_is_not(eta):
    path = pv.train(PROBLEM, pv.Batch(eta), 3000, START).weights.astype(np.float32)
    report = pv.check(pv.observe(PROBLEM, pv.Batch(eta), path))
    assert report.ok, report
    assert report["update-rule"].verdict == "inconclusive"


def test_a_sweep_sees_a_slow_climb_as_check_does():
    minimum = r1().final
    values, vectors = np.linalg.eigh(PROBLEM.hessian(minimum))
    method, start = pv.Batch(2.0002 / values[-1]), minimum + 1e-6 * vectors[:, -1]
    finding = pv.check(pv.train(PROBLEM, method, 2000, start))["monotone"]
    assert finding.verdict == "violated"
    assert "not their sum" in finding.explanation
    values = {"eta": np.full(8, method.eta), "lam": np.full(8, PROBLEM.lam)}
    trials = Trials(PROBLEM, method, 2000, np.tile(start, (8, 1)), values)
    assert (judge_trials(trials)["verdict"]["monotone"] == code(pv.Verdict.VIOLATED)).all()


def test_a_large_weights_rounding_does_not_excuse_a_small_weights_step():
    objective = pv.Objective(lambda w: (w[1] - 1e-3) ** 2 / 2 + 1e-9 * w[0], lambda w: [1e-9, w[1] - 1e-3], 2)
    path = pv.train(objective, pv.Batch(0.1), 5, [1e6 + 0.1, 3e-3]).weights.astype(np.float32)
    assert update_rule(objective, pv.Batch(0.1), path).verdict != "violated"
    assert update_rule(objective, pv.Batch(0.2), path).verdict == "violated"


def test_a_file_of_zeros_asks_for_more_digits(tmp_path):
    data = pv.Dataset(np.random.default_rng(0).uniform(1e4, 1e5, (20, 2)), np.ones(20))
    problem, method = pv.Problem(pv.RecurrentNeuron(), data, pv.L2(0.01)), pv.Batch(1e-12)
    run = pv.train(problem, method, 20, np.zeros(4))
    assert run.error[-1] < 0.9 * run.error[0]
    np.savetxt(tmp_path / "path.csv", run.weights, fmt="%.4f", delimiter=",")
    for declared in (method, None):
        report = pv.check(pv.observe(problem, declared, pv.read_numbers(tmp_path / "path.csv")))
        assert report.ok, report
        assert report["weights-move"].verdict == "inconclusive"
        assert "more digits" in report["weights-move"].explanation


def test_no_theorem_covers_a_run_without_a_method():
    path = run_loop(PROBLEM, pv.Batch(0.5), START, 400, momentum=0.95)
    run = pv.observe(PROBLEM, None, path)
    report = pv.check(run, lemmas=True)
    judged = {finding.claim for finding in report if finding.verdict not in ("not-applicable", "proved")}
    assert judged == {"finite", "weights-move"}
    assert report.ok
    assert "E rises from" in report["monotone"].explanation
    with pytest.raises(AssertionError, match="monotone is violated"):
        assert_monotone(run)
    assert_weight_bound(run)
    assert_monotone(pv.observe(PROBLEM, None, r1(steps=50).weights))
    for assertion in (assert_weights_converge, assert_update_rule):
        with pytest.raises(SkipTest):
            assertion(pv.observe(PROBLEM, None, r1().weights))


@pytest.mark.parametrize("method", [None, pv.Batch(0.5)])
@pytest.mark.parametrize("start", [START, np.zeros(4), np.sin(START)])
def test_a_loop_that_never_steps_violates_weights_move(method, start):
    finding = pv.check(pv.observe(PROBLEM, method, [start] * 30))["weights-move"]
    assert finding.verdict == "violated"
    assert "No weight ever changes" in finding.explanation


@pytest.mark.parametrize("method", [None, pv.Batch(0.5)])
def test_weights_that_rest_at_a_minimum_do_not(method):
    path = run_loop(PROBLEM, pv.Batch(0.5), r1().final, 300, np.float32)[-100:]
    assert pv.check(pv.observe(PROBLEM, method, path)).ok


@pytest.mark.parametrize("method", [None, pv.Batch(0.5)])
def test_a_part_that_is_left_out_is_named(method):
    path = run_loop(PROBLEM, pv.Batch(0.5), START, 30, penalty=0, spoil=lambda g: g * [0, 1, 1, 1])
    finding = pv.check(pv.observe(PROBLEM, method, path))["weights-move"]
    assert finding.verdict == "violated"
    assert "never changes feedback weight" in finding.explanation


def test_a_part_that_is_left_out_is_not_called_a_wrong_gradient():
    problem, method, start = random_case(1, "batch")
    outer, path = problem.model.hidden + 1, [start]
    for _ in range(5):
        path.append(path[-1] - method.eta * problem.gradient(path[-1]) * (np.arange(problem.size) < outer))
    assert "never trains hidden weights and hidden biases" in update_rule(problem, method, path).explanation


def test_updates_that_round_away_violate_weights_move():
    path = run_loop(PROBLEM, pv.Batch(1e-4), START, 200, np.float16)
    finding = pv.check(pv.observe(PROBLEM, pv.Batch(1e-4), path))["weights-move"]
    assert finding.verdict == "violated"
    assert "round away" in finding.explanation


@pytest.mark.parametrize("zeros", [1, 10])
def test_weights_near_zero_at_the_limit_do_not_take_others_rounding_for_a_wrong_sign(zeros):
    random = np.random.default_rng(0)
    inputs, best = random.normal(size=(40, 16)), random.normal(size=16) * (np.arange(16) >= zeros)
    objective = pv.Objective(
        lambda w: np.sum((inputs @ (w - best)) ** 2) / 2, lambda w: inputs.T @ (inputs @ (w - best)), 16
    )
    path = pv.train(objective, pv.Batch(0.01), 5, best + 1e-10).weights.astype(np.float32)
    assert update_rule(objective, pv.Batch(0.01), path).verdict == "inconclusive"


@pytest.mark.parametrize("seed", range(6))
def test_a_decay_on_its_own_after_each_sample_holds_in_doubles(seed):
    problem, _, w = random_case(seed, "online", lam=1e-3)
    inputs, targets, path = problem.network.inputs, problem.data.targets, [w]
    for _ in range(30):
        for j in range(len(targets)):
            gradient = data_gradient(problem.model, w, inputs[[j]], targets[[j]])
            w = w * (1 - 0.01 * 2e-3 / len(targets)) - 0.01 * gradient
        path.append(w)
    assert update_rule(problem, pv.Online(0.01, 0), path).verdict == "holds"


def test_a_part_that_has_had_no_gradient_yet_is_not_left_out():
    problem, method, start = random_case(0, "batch", lam=0)
    start[: problem.model.hidden] = 0
    assert pv.check(pv.observe(problem, None, run_loop(problem, method, start, 1))).ok
