"""Shao, Wu and Liu, Theorem 3.3: the gradient vanishes and the weights converge.

Under (A3) the gradient falls like n^(−μ/β), too slowly for any threshold, so the rate is what is tested.
"""

import numpy as np
import pytest
from hypothesis import given
from support.cases import f1
from support.problems import online_run, random_problem, seeds, verdicts

import pgdverify as pv
from pgdverify.evidence.minimum import nearby_minimum
from pgdverify.papers.shao_wu_liu.rates import observed_online_rate, predicted_online_rate
from pgdverify.testing import assert_gradient_vanishes, assert_weights_converge, parametrize_with_claims

LIMITS = ("error-converges", "gradient-vanishes", "weights-converge")


def one_sample_run():
    """With one sample an epoch has no bias of its own, so a small β reaches the floor."""
    problem = pv.Problem(pv.FeedForward(2), pv.Dataset([[1, -1]], [0.9]), pv.L2(0.1))
    return pv.train(problem, pv.Online(0.8, 0.001), 500)


@parametrize_with_claims({"one-sample": one_sample_run()}, theorem="3.3")
def test_it_holds(run, check, decided):
    assert decided(check, run)


def test_the_papers_own_run_is_inconclusive_and_gives_the_rates():
    report = pv.check(f1(lam=0.01))
    assert [report[claim].verdict for claim in LIMITS] == ["inconclusive"] * 3
    assert "n^-0.02 is predicted" in report["gradient-vanishes"].explanation


@given(seeds)
def test_no_limit_is_violated_where_the_hypotheses_hold(seed):
    assert "violated" not in verdicts(online_run(seed), *LIMITS)


@given(seeds)
def test_the_gradient_falls_at_the_predicted_rate(seed):
    problem = random_problem(np.random.default_rng(seed), recurrent=False, lam=0.5, free_biases=False)
    limit = nearby_minimum(pv.train(problem, pv.Batch(0.05), 400, seed=seed))
    slowest = np.linalg.eigh(problem.hessian(limit.weights))[1][:, 0]
    # An offset of 1e-3 keeps E quadratic to about that share, and η_n ≤ 1e-7 keeps an epoch's bias below it.
    method = pv.Online(1e-7, beta=1e4)
    run = pv.train(problem, method, 4000, start=limit.weights + 1e-3 * slowest)
    assert observed_online_rate(run, method) == pytest.approx(predicted_online_rate(limit, method), rel=0.02)


def test_at_a_small_beta_the_epochs_own_bias_sets_the_rate():
    run = f1(beta=0.002, lam=0.01, steps=100_000)
    assert predicted_online_rate(nearby_minimum(run), run.method) == -1
    assert observed_online_rate(run, run.method) == pytest.approx(-1, abs=0.02)


@pytest.mark.parametrize("assertion", [assert_gradient_vanishes, assert_weights_converge])
@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"lam": 0.01, "steps": 5000}, "repeat every epoch"), ({"eta": 1, "lam": 9, "steps": 30}, "diverges")],
)
def test_a_constant_step_size_fires(assertion, settings, cause):
    with pytest.raises(AssertionError, match=cause):
        assertion(f1(beta=0, **settings))
