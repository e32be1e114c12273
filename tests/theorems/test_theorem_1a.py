"""Ding and Wang, Theorem 1(a): with (24), E never rises, and falls as (23) says."""

import pytest
from hypothesis import given
from support.cases import r1, r2, r3
from support.problems import corrupted, safe_batch_run, seeds, verdicts

import pgdverify as pv
from pgdverify.testing import assert_descent, assert_monotone, assert_step_size, parametrize_with_claims


@parametrize_with_claims({"R1": r1(), "proved-safe": r1(eta=0.13)}, theorem="1(a)")
def test_it_holds(run, check, decided):
    assert decided(check, run)


@given(seeds)
def test_it_holds_at_any_proved_safe_step_size(seed):
    assert verdicts(safe_batch_run(seed), "step-size", "monotone", "descent") == ["proved", "holds", "holds"]


@pytest.mark.parametrize("case", [r2, r3])
def test_it_fails_without_the_condition_that_it_omits(case):
    with pytest.raises(AssertionError, match="monotone is violated at step 0"):
        assert_monotone(case())
    with pytest.raises(AssertionError, match="step-size is unmet"):
        assert_step_size(case())


@pytest.mark.parametrize("rise", [2e-9, 1e-13])
def test_a_small_real_rise_at_the_floor_fires(rise):
    run = r1()
    finding = pv.check(corrupted(run, "error", 4000, run.error[3999] + rise))["monotone"]
    assert (finding.verdict, finding.step) == ("violated", 3999)


def test_a_step_that_falls_too_little_breaks_the_descent_inequality_only():
    run = r1()
    run = corrupted(run, "error", 1, run.error[0] - 0.01)
    assert verdicts(run, "monotone") == ["holds"]
    with pytest.raises(AssertionError, match="descent is violated at step 0"):
        assert_descent(run)


def test_descent_is_tested_against_the_a_priori_bound(monkeypatch):
    monkeypatch.setattr("pgdverify.evidence.dynamics.curvature_bound", lambda *arguments: 0.15)
    assert verdicts(r1(), "descent") == ["violated"]
