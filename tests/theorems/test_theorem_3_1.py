"""Shao, Wu and Liu, Theorem 3.1: under (A1)–(A3), E never rises from one epoch to the next."""

import pytest
from hypothesis import given
from support.cases import f1, f2, f3
from support.problems import corrupted, online_run, seeds, verdicts

import pgdverify as pv
from pgdverify.testing import assert_descent, assert_monotone, parametrize_with_claims


@parametrize_with_claims(
    {"F1": f1(), "large-penalty": f1(lam=0.01), "tight-bound": f3(steps=3)}, theorem="3.1"
)
def test_it_holds(run, check, decided, request):
    # On parity the a priori γ lets E rise.
    assert decided(check, run) == (request.node.callspec.id not in ("F1-descent", "large-penalty-descent"))


@given(seeds)
def test_it_holds_wherever_its_hypotheses_do(seed):
    report = pv.check(online_run(seed))
    promises_a_fall = report.constants["gamma"].bound <= report.evidence.trace.allowed.min()
    assert report["monotone"].verdict == "holds"
    assert report["descent"].verdict == ("holds" if promises_a_fall else "inconclusive")


@pytest.mark.parametrize(("case", "step"), [(f2, 28), (f3, 40)])
def test_it_fails_at_a_small_beta(case, step):
    with pytest.raises(AssertionError, match=f"monotone is violated at step {step} "):
        assert_monotone(case())
    assert pv.check(case())["monotone"].unmet == ("step-size",)


@pytest.mark.parametrize(
    ("eta", "beta", "cause"), [(1.2, 0.8, "at most 1"), (0.8, 0, "β is 0"), (0.8, 2, "less than 1/η₀")]
)
def test_a_schedule_outside_the_hypothesis_is_unmet(eta, beta, cause):
    finding = pv.check(f1(eta=eta, beta=beta))["step-size"]
    assert finding.verdict == "unmet"
    assert cause in finding.explanation


def test_an_epoch_that_falls_too_little_breaks_the_descent_inequality():
    run = f1()
    with pytest.raises(AssertionError, match="descent is violated at step 199"):
        assert_descent(corrupted(run, "error", 200, run.error[199] + 0.01))


def test_descent_is_tested_against_the_a_priori_bound(monkeypatch):
    monkeypatch.setattr("pgdverify.papers.shao_wu_liu.theorem.gamma_bound", lambda *arguments: 0.1)
    assert verdicts(f1(), "descent") == ["violated"]
