"""Ding and Wang, Theorem 1(c): ‖w‖ ≤ √(E(w⁰)/λ)."""

import math

import pytest
from hypothesis import given
from support.cases import r1, r3
from support.problems import corrupted, safe_batch_run, seeds, verdicts

import pgdverify as pv
from pgdverify.testing import assert_weight_bound, parametrize_with_claims


@parametrize_with_claims({"R1": r1(), "small-penalty": r1(lam=0.001)}, theorem="1(c)")
def test_it_holds(run, check, decided):
    assert decided(check, run)


@given(seeds)
def test_it_holds_at_any_proved_safe_step_size(seed):
    assert verdicts(safe_batch_run(seed), "weight-bound") == ["holds"]


@given(seeds)
def test_a_start_exactly_on_the_bound_is_no_alarm(seed):
    problem = pv.Problem(pv.RecurrentNeuron(pv.Tanh(), bias=False), pv.Dataset([[0, 0, 0]], [0]), pv.L2(0.3))
    finding = pv.check(pv.train(problem, pv.Batch(0.1), 3, seed=seed))["weight-bound"]
    assert finding.verdict == "holds"
    assert abs(finding.margin) < 1e-15


def test_it_fails_without_the_condition_that_it_omits():
    with pytest.raises(AssertionError, match="weight-bound is violated at step 3"):
        assert_weight_bound(r3())


def test_a_norm_just_past_the_bound_fires():
    run = r1()
    run = corrupted(run, "weight_norm", 7, math.sqrt(run.error[0] / 0.01) * (1 + 1e-13))
    assert pv.check(run)["weight-bound"].step == 7


def test_it_has_no_meaning_without_a_penalty():
    assert verdicts(r1(lam=0), "weight-bound") == ["not-applicable"]


def test_it_covers_the_penalised_weights_only():
    problem = pv.Problem(pv.RecurrentNeuron(), pv.Dataset([[1], [-1]], [1, 1]), pv.L2(1, biases=False))
    run = pv.train(problem, pv.Batch(0.3), 500, start=[0, 0, 1])
    finding = pv.check(run)["weight-bound"]
    assert run.weight_norm[-1] > 5 * finding.rhs
    assert finding.verdict == "holds"
