"""Ding and Wang, Theorem 1(d): the weights converge to a stationary point."""

import pytest
from hypothesis import given
from support.cases import r1, r3
from support.problems import converged_batch_run, seeds, verdicts

import pgdverify as pv
from pgdverify.testing import assert_isolated_limit, assert_weights_converge, parametrize_with_claims

CLAIMS = ("isolated-limit", "weights-converge")


@parametrize_with_claims({"R1": r1()}, theorem="1(d)")
def test_it_holds(run, check, decided):
    assert decided(check, run)


@given(seeds)
def test_it_holds_on_strongly_convex_problems(seed):
    assert verdicts(converged_batch_run(seed), *CLAIMS) == ["holds", "holds"]


@pytest.mark.parametrize(("run", "cause"), [(r3(), "diverges"), (r1(eta=10.5), "repeat every 2 steps")])
def test_divergence_and_cycles_fire(run, cause):
    with pytest.raises(AssertionError, match=cause):
        assert_weights_converge(run)


def test_a_diverging_run_does_not_meet_the_hypothesis():
    with pytest.raises(AssertionError, match="isolated-limit is unmet"):
        assert_isolated_limit(r3())


def test_a_line_of_minima_is_not_an_isolated_limit():
    problem = pv.Problem(pv.RecurrentNeuron(), pv.Dataset([[1]], [0.7]), pv.L2(0))
    run = pv.train(problem, pv.Batch(2), 3000)
    assert run.error[-1] < 1e-28
    assert verdicts(run, *CLAIMS) == ["inconclusive", "inconclusive"]


def test_resting_on_a_saddle_is_not_convergence_to_a_minimum():
    problem = pv.Problem(pv.FeedForward(1, bias=False), pv.Dataset([[1], [-1]], [1, 0]), pv.L2(0.001))
    finding = pv.check(pv.train(problem, pv.Batch(0.5), 10, start=[0, 0]))["weights-converge"]
    assert finding.verdict == "inconclusive"
    assert "-0.047" in finding.explanation


def test_resting_on_a_minimum_that_repels_is_not_convergence():
    limit = r1()
    finding = pv.check(pv.train(limit.problem, pv.Batch(11), 3, start=limit.final))["weights-converge"]
    assert finding.verdict == "inconclusive"
    assert "10.05" in finding.explanation
