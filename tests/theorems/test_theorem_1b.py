"""Ding and Wang, Theorem 1(b): E converges and the gradient vanishes."""

import numpy as np
import pytest
from hypothesis import given
from support.cases import r1, r3
from support.problems import converged_batch_run, seeds, verdicts

import pgdverify as pv
from pgdverify.testing import assert_error_converges, assert_gradient_vanishes, parametrize_with_claims

LIMITS = ("error-converges", "gradient-vanishes")


@parametrize_with_claims({"R1": r1()}, theorem="1(b)")
def test_it_holds(run, check, decided):
    assert decided(check, run)


@given(seeds)
def test_it_holds_on_strongly_convex_problems(seed):
    assert verdicts(converged_batch_run(seed), *LIMITS) == ["holds", "holds"]


@pytest.mark.parametrize("assertion", [assert_error_converges, assert_gradient_vanishes])
@pytest.mark.parametrize("steps", [30, 2000])
def test_divergence_fires(assertion, steps):
    with pytest.raises(AssertionError, match="diverges"):
        assertion(r3(steps))


@pytest.mark.parametrize("assertion", [assert_error_converges, assert_gradient_vanishes])
def test_a_lasting_cycle_just_past_the_stability_limit_fires(assertion):
    with pytest.raises(AssertionError, match="repeat every 2 steps"):
        assertion(r1(eta=10.5))


def test_a_slowly_dying_oscillation_is_no_cycle():
    assert verdicts(r1(eta=10.053), *LIMITS) == ["inconclusive", "inconclusive"]


@pytest.mark.parametrize(
    "run", [r1(steps=100), r1(eta=1e-30), r1(lam=0)], ids=["short", "frozen", "no-penalty"]
)
def test_a_limit_that_is_not_reached_is_inconclusive(run):
    assert verdicts(run, *LIMITS) == ["inconclusive", "inconclusive"]


@pytest.mark.parametrize("size", [1e2, 1e3, 1e12])
def test_a_saturated_neuron_with_no_gradient_has_not_converged(size):
    problem = pv.Problem(pv.RecurrentNeuron(bias=False), pv.Dataset([[size], [size]], [1, 1]), pv.L2(0))
    run = pv.train(problem, pv.Batch(0.5 / size**2), 100, start=[0.1, 60 / size])
    assert run.gradient_norm[-1] < 1e-12
    assert np.array_equal(run.final, run.start)
    assert verdicts(run, *LIMITS) == ["inconclusive", "inconclusive"]
