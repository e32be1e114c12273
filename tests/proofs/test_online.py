"""Online runs: what is proved, what is refused, and what the verifier rejects."""

from dataclasses import replace
from functools import cache
from itertools import count

import numpy as np
import pytest
from numpy.polynomial import Chebyshev, Polynomial
from support.cases import f1, f3
from support.proofs import arb_network

import pgdverify as pv
from pgdverify.proofs.budget import Budget, Undecided
from pgdverify.proofs.certificate import Proof
from pgdverify.proofs.legs import recheck
from pgdverify.symbolic.precise import PreciseProblem
from pgdverify.training.train import random_start
from pgdverify.verifier import verification
from pgdverify.verifier.online import holding_step
from pgdverify.verifier.precision import working_precision

LIMIT_CLAIMS = {
    "weights-converge",
    "error-converges",
    "gradient-vanishes",
    "bounded-weights",
    "isolated-limit",
}


def parity(lam, beta=1.0, seed=0, scale=0.5, steps=200, penalised_biases=True):
    problem = pv.Problem(pv.FeedForward(3), pv.datasets.parity(3), pv.L2(lam, penalised_biases))
    return pv.train(problem, pv.Online(0.8, beta), steps, start=random_start(16, seed, scale))


def two_weights(activation=None, lam=0.003, beta=0.2, steps=2, start=(0.3, 0.2)):
    model = pv.FeedForward(1, activation or pv.Logistic(), bias=False)
    problem = pv.Problem(model, pv.Dataset([[1], [-1]], [1, 0]), pv.L2(lam))
    return pv.train(problem, pv.Online(0.8, beta), steps, start=start)


@cache
def small_certificate():
    """Its legs are of every sort: single epochs, long ones, and ones with a negligible η."""
    return pv.prove(two_weights())


def verified(certificate, tmp_path, **options):
    certificate.save(tmp_path / "certificate.json")
    return pv.verify(tmp_path / "certificate.json", **options)


@pytest.mark.parametrize("lam", [0.01, 0.003, 0.001])
def test_parity_at_beta_one_converges_to_zero(lam):
    run = parity(lam)
    certificate = pv.prove(run)
    assert certificate.verdict == "proved"
    assert set(certificate.settled) == LIMIT_CLAIMS
    (statement,) = certificate.statements
    assert statement.entry == 200
    assert np.array_equal(statement.start, run.final)
    assert np.linalg.norm(statement.trap.centre) <= statement.trap.minimiser_within <= 1e-10
    assert all("last state (entry 200)" in text for text in certificate.settled.values())


def test_arb_rechecks_the_reference_case_in_full(tmp_path):
    assert verified(pv.prove(f1()), tmp_path).complete


@pytest.mark.parametrize(("beta", "steps"), [(1.0, 200), (0.001, 20_000)])
def test_a_solution_of_parity(beta, steps):
    run = parity(0.001, beta, seed=1, scale=3, steps=steps)
    w = pv.prove(run).statements[0].trap.centre
    hidden = 1 / (1 + np.exp(-np.c_[run.problem.data.inputs, np.ones(8)] @ w[4:].reshape(3, 4).T))
    assert np.array_equal(hidden @ w[:3] + w[3] > 0, run.problem.data.targets == 1)


@pytest.mark.parametrize(
    ("activation", "output", "bias", "penalised_biases"),
    [
        (pv.Tanh(), pv.Identity(), True, False),
        (pv.Identity(), pv.Logistic(0.8), False, True),
        (pv.Logistic(2.0), pv.Tanh(), True, True),
    ],
)
def test_other_networks(activation, output, bias, penalised_biases, tmp_path):
    data = pv.Dataset([[-1], [0.2], [1]], [0.1, 0.7, 0.8])
    problem = pv.Problem(pv.FeedForward(1, activation, output, bias), data, pv.L2(0.01, penalised_biases))
    certificate = pv.prove(pv.train(problem, pv.Online(0.5, 0.1), 200, seed=1))
    assert certificate.verdict == "proved"
    assert verified(certificate, tmp_path).complete


def test_a_run_that_is_in_its_trap_needs_no_tube(tmp_path):
    certificate = pv.prove(two_weights(lam=1.0, beta=0.5, steps=10_000))
    assert certificate.statements[0].legs == ()
    assert verified(certificate, tmp_path).complete


def test_the_exact_iteration_stays_in_the_tube():
    run, (statement,) = two_weights(), small_certificate().statements
    precise = PreciseProblem.of(run.problem)
    w, first = list(run.final), run.steps
    legs = [leg for leg in statement.legs if not leg.doublings and leg.end < 600]
    assert {len(leg.path) == 2 for leg in legs} == {True, False}
    for leg in legs:
        etas = [precise.step_size(0.8, 0.2, n) for n in range(first, leg.end + 1)]
        log = etas[0].context.log
        for eta in etas[:-1]:
            u = 2 * log(etas[0] / eta) / log(etas[0] / etas[-1]) - 1
            curve = [sum(float(c) * u**k for k, c in enumerate(column)) for column in leg.path.T]
            assert precise.norm([a - b for a, b in zip(w, curve, strict=True)]) <= leg.radius < 1e-11
            w = precise.online_epoch(w, eta)
        first = leg.end


@pytest.mark.parametrize("shrink", [1, 1e-3, 1e-6])
def test_an_epoch_at_the_holding_step_keeps_the_ball(shrink):
    """The search and the verifier share `holding_step`, so neither checks it. Training does, here."""
    problem = pv.Problem(pv.FeedForward(1), pv.Dataset([[1], [-1], [0.5]], [1, 0, 0]), pv.L2(0.1))
    (statement,) = pv.prove(pv.train(problem, pv.Online(0.8, 0.2), 50, seed=0)).statements
    trap, reach = statement.trap, shrink * statement.reach
    with working_precision(128):
        eta = float(holding_step(arb_network(problem), trap, reach, statement.step_room).lower())
    assert eta > 0
    precise = PreciseProblem.of(problem)
    for direction in [*trap.basis.T, *-trap.basis.T]:
        w = precise.online_epoch((trap.centre + 0.999 * reach * direction).tolist(), eta)
        assert precise.norm([a - b for a, b in zip(w, trap.centre.tolist(), strict=True)]) <= reach


@pytest.mark.parametrize(("lam", "beta", "start"), [(0.7, 0.01, (0.1, 0.1)), (2.0, 10.0, (3.0, -2.0))])
def test_legs_grow_long_where_every_sample_s_gradient_vanishes(lam, beta, start):
    """Rounding errors vanish at W = 0 here. What is left of the remainder must not shorten the legs."""
    run = two_weights(pv.Tanh(), lam, beta, steps=5, start=start)
    assert len(pv.prove(run, time_limit=20).statements[0].legs) < 300


def test_a_run_whose_error_rises_still_converges():
    assert pv.prove(f3()).verdict == "proved"


def test_an_observed_run_settles_no_claim():
    run = two_weights()
    certificate = pv.prove(pv.observe(run.problem, run.method, run.weights))
    assert certificate.verdict == "proved"
    assert certificate.settled == {}
    assert "nothing is proved of the program" in certificate.explanation


def too_many_samples():
    data = pv.Dataset(np.ones((10_001, 1)), np.ones(10_001))
    return pv.train(pv.Problem(pv.FeedForward(1), data, pv.L2(0.1)), pv.Online(0.1), 0)


@pytest.mark.parametrize(
    ("run", "reason"),
    [
        (lambda: two_weights(beta=0), "β = 0"),
        (lambda: two_weights(beta=1e300), "at most 1e+15"),
        (lambda: two_weights(pv.Tanh(), start=(0, 0)), "saddle"),
        (lambda: two_weights(lam=0), "λ above 0"),
        (lambda: parity(0.01, penalised_biases=False), "singular"),
        (lambda: parity(0.01, penalised_biases=False), "penalise the biases"),
        (lambda: two_weights(pv.Identity(), start=(30, 30), steps=50), "overflow"),
        (lambda: two_weights(pv.Identity(), start=(30, 30), steps=0), "can no longer be bounded"),
        (lambda: replace(two_weights(), method=None), "not the online method"),
        (too_many_samples, "at most 10,000 samples"),
    ],
)
def test_refusals(run, reason):
    certificate = pv.prove(run())
    assert certificate.verdict == "inconclusive"
    assert reason in certificate.explanation
    assert not certificate.settled


def test_an_exhausted_budget():
    certificate = pv.prove(parity(0.001), time_limit=1e-9)
    assert certificate.verdict == "inconclusive"
    assert "time limit" in certificate.explanation


def test_a_budget_spent_on_single_epochs_suggests_a_longer_run(monkeypatch):
    checks = count()
    monkeypatch.setattr(Budget, "remaining", property(lambda _: float(next(checks) < 100)))
    assert "train for more epochs" in pv.prove(parity(0.001, 0.001, seed=1, scale=3, steps=0)).explanation


def test_the_verifier_names_what_it_had_no_time_for(tmp_path):
    small_certificate().save(tmp_path / "certificate.json")
    result = verification.verify(tmp_path / "certificate.json", time_limit=1e-9)
    legs = len(small_certificate().statements[0].legs)
    assert (result.ok, result.complete, result.undecided) == (False, False, True)
    assert f"last {legs} of {legs} legs" in result.explanation


def with_leg(statement, index, **changes):
    legs = list(statement.legs)
    legs[index] = replace(
        legs[index], **{name: new(getattr(legs[index], name)) for name, new in changes.items()}
    )
    return replace(statement, legs=tuple(legs))


def with_hidden_bump(path):
    """The bump and its slope vanish at every node, and it leaves the curve's ends alone."""
    bump = (Chebyshev.basis(16).convert(kind=Polynomial) ** 2 * Polynomial([1, 0, -1])).coef * 2.0**-36
    return np.pad(path, ((0, len(bump) - len(path)), (0, 0))) + bump[:, None]


FOLLOW, CONTRACT, LEAVE = "follow the curve", "contract near", "leave the tube"
# The edit, and the step of the argument that must fail. Legs 0, 25 and −2 are one of each sort.
EDITS = {
    "eta": (lambda s: replace(s, eta=0.8001), FOLLOW),
    "beta": (lambda s: replace(s, beta=0.20001), FOLLOW),
    "beta-zero": (lambda s: replace(s, beta=0.0), "not positive"),
    "entry": (lambda s: replace(s, entry=s.entry - 1), f"{FOLLOW}|{LEAVE}"),
    "entry-late": (lambda s: replace(s, entry=s.entry + 1), "does not end after"),
    "entry-negative": (lambda s: replace(s, entry=-1), "negative"),
    "start": (lambda s: replace(s, start=s.start + 1e-12), LEAVE),
    "start-shape": (lambda s: replace(s, start=s.start[:1]), "weights"),
    "no-legs": (lambda s: replace(s, legs=()), "inside the ball"),
    "no-legs-large-step": (lambda s: replace(s, legs=(), start=s.trap.centre), "too large"),
    "leg-missing": (lambda s: replace(s, legs=s.legs[:20] + s.legs[21:]), LEAVE),
    "end": (lambda s: with_leg(s, 25, end=lambda end: end + 1 + end // 10**6), FOLLOW),
    "doublings": (lambda s: with_leg(s, -1, doublings=lambda bits: bits + 1), FOLLOW),
    "doublings-huge": (lambda s: with_leg(s, -1, doublings=lambda _: 10**4000), "does not end after"),
    "doublings-negative": (lambda s: with_leg(s, -1, doublings=lambda _: -1), "does not end after"),
    "path": (lambda s: with_leg(s, 25, path=lambda path: path + 1e-9), LEAVE),
    "path-shape": (lambda s: with_leg(s, 25, path=lambda path: path[0]), "wrong shape"),
    "path-between-nodes": (lambda s: with_leg(s, -2, path=with_hidden_bump), FOLLOW),
    "radius": (lambda s: with_leg(s, 25, radius=lambda radius: radius / 4), LEAVE),
    "radius-large": (lambda s: with_leg(s, 25, radius=lambda _: 1.0), LEAVE),
    "defect-negative": (lambda s: with_leg(s, 25, defect=lambda defect: -defect), "negative"),
    **{f"defect-{i}": (lambda s, i=i: with_leg(s, i, defect=lambda _: 1e-25), FOLLOW) for i in (0, 25, -2)},
    **{
        f"contraction-{i}": (lambda s, i=i: with_leg(s, i, contraction=lambda rate: rate + 0.01), CONTRACT)
        for i in (0, 25, -2)
    },
    "reach-small": (lambda s: replace(s, reach=1e-15), "inside the ball"),
    "reach-large": (lambda s: replace(s, reach=2 * s.trap.radius), "inside the ball"),
    "step-room-zero": (lambda s: replace(s, step_room=0.0), "too large"),
    "step-room-huge": (lambda s: replace(s, step_room=1e9), "too large"),
    "centre": (lambda s: replace(s, trap=replace(s.trap, centre=s.trap.centre + 1e-6)), "gradient"),
    "mirror-minimiser": (
        lambda s: replace(s, trap=replace(s.trap, centre=-s.trap.centre)),
        "inside the ball",
    ),
    "rate": (lambda s: replace(s, trap=replace(s.trap, least_curvature=0.1)), "least curvature"),
}


@pytest.mark.parametrize("name", EDITS)
def test_a_false_field_is_rejected(name, tmp_path):
    """The file is written afresh, so neither its text nor its checksum gives the edit away."""
    edit, failure = EDITS[name]
    certificate = small_certificate()
    result = verified(replace(certificate, proofs=(Proof(edit(certificate.statements[0]), ""),)), tmp_path)
    assert not result.ok
    assert any(words in result.explanation for words in failure.split("|")), result.explanation


@pytest.mark.parametrize("name", [name for name in EDITS if EDITS[name][1] in (FOLLOW, CONTRACT)])
def test_the_compiled_intervals_reject_what_arb_may_have_no_time_for(name):
    with pytest.raises(Undecided, match="not shown to behave as stated"):
        recheck(two_weights().problem, EDITS[name][0](small_certificate().statements[0]), Budget(60))


def test_the_edited_certificate_is_valid_as_it_stands(tmp_path):
    legs = small_certificate().statements[0].legs
    assert (len(legs[0].path), legs[25].doublings) == (2, 0)
    assert len(legs[25].path) > 2
    assert legs[-3].doublings > 10
    assert verified(small_certificate(), tmp_path).complete
    recheck(two_weights().problem, small_certificate().statements[0], Budget(60))


def test_the_order_of_the_samples_matters(tmp_path):
    certificate = small_certificate()
    problem = certificate.problem
    swapped = replace(problem, inputs=problem.inputs[::-1], targets=problem.targets[::-1])
    assert FOLLOW in verified(replace(certificate, problem=swapped), tmp_path).explanation
