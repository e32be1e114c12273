"""Shao, Wu and Liu, Theorem 3.2: the weights stay bounded, by (5.13) at the epochs' starts."""

import pytest
from hypothesis import given
from support.cases import f1
from support.problems import online_run, seeds, verdicts

import pgdverify as pv
from pgdverify.testing import (
    assert_bounded_activation,
    assert_bounded_weights,
    assert_weight_bound,
    parametrize_with_claims,
)


@parametrize_with_claims({"F1": f1(), "large-penalty": f1(lam=0.01)}, theorem="3.2")
def test_it_holds(run, check, decided):
    assert decided(check, run)


@given(seeds)
def test_it_holds_wherever_its_hypotheses_do(seed):
    assert verdicts(online_run(seed), "bounded-weights", "weight-bound") == ["holds", "holds"]


def test_a_penalty_that_overshoots_fires():
    run = f1(eta=1, beta=0, lam=9, steps=30)
    with pytest.raises(AssertionError, match="weight-bound is violated at step 1 "):
        assert_weight_bound(run)
    with pytest.raises(AssertionError, match="bounded-weights is unmet"):
        assert_bounded_weights(run)


def test_a_linear_output_does_not_meet_a1():
    problem = pv.Problem(pv.FeedForward(output=pv.Identity()), pv.datasets.parity(), pv.L2(0.01))
    with pytest.raises(AssertionError, match="identity activation is unbounded"):
        assert_bounded_activation(pv.train(problem, pv.Online(0.1), 5))


def test_weights_that_still_grow_without_a_penalty_are_not_called_bounded():
    problem = pv.Problem(pv.FeedForward(), pv.datasets.logical_or(), pv.L2(0))
    run = pv.train(problem, pv.Online(0.8, 0.001), 2000)
    assert verdicts(run, "bounded-weights", "weight-bound") == ["inconclusive", "not-applicable"]
