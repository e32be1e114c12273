"""Verdicts that must not depend on the units of the data, nor trust what overflow or rounding hides."""

import numpy as np
import pytest

import pgdverify as pv
from pgdverify.claims.monotone import is_monotone
from pgdverify.evidence.spectrum import Spectrum

LIMITS = ("isolated-limit", "error-converges", "gradient-vanishes", "weights-converge")


def limit_verdicts(run):
    report = pv.check(run)
    return {report[claim].verdict for claim in LIMITS}


def smallest_network(activation, inputs, targets, lam):
    return pv.Problem(pv.FeedForward(1, activation, bias=False), pv.Dataset(inputs, targets), pv.L2(lam))


@pytest.mark.parametrize(
    ("inputs", "targets", "lam", "eta"),
    [([[1], [2]], [1e-9, 2e-9], 0.01, 0.1), ([[1e9], [2e9]], [0.01, 0.02], 1e17, 1e-19)],
)
def test_a_frozen_run_has_not_converged_though_the_minimum_is_near(inputs, targets, lam, eta):
    problem = pv.Problem(pv.RecurrentNeuron(pv.Tanh(), bias=False), pv.Dataset(inputs, targets), pv.L2(lam))
    frozen, moving = (pv.train(problem, pv.Batch(size), 200, [0, 0]) for size in (eta * 1e-20, eta))
    assert moving.error[-1] < frozen.error[-1] / 10
    assert limit_verdicts(frozen) == {"inconclusive"}


def test_small_targets_still_converge():
    problem = pv.Problem(pv.RecurrentNeuron(pv.Tanh(), bias=False), pv.Dataset([[1]], [1e-9]), pv.L2(0.01))
    assert limit_verdicts(pv.train(problem, pv.Batch(0.5), 200, [0, 0])) == {"holds"}


def test_a_run_continued_from_an_exact_fit_has_converged():
    data = pv.Dataset([[1], [2], [-1]], [0.3, 0.66, -0.168])
    problem = pv.Problem(pv.RecurrentNeuron(pv.Identity(), bias=False), data, pv.L2(0))
    first = pv.train(problem, pv.Batch(0.2), 3000, [0, 0])
    assert first.error[-1] < 1e-28
    assert limit_verdicts(pv.train(problem, first.method, 10, first.final)) == {"holds"}


def test_a_passing_swing_among_large_weights_is_no_divergence():
    problem = smallest_network(pv.Logistic(slope=1e-4), [[1], [3]], [0.1, 0.4], 0)
    early, late = (pv.train(problem, pv.Batch(2e9), steps, [0, 0]) for steps in (40, 5000))
    assert (np.diff([early.error[-6:], early.weight_norm[-6:]]) > 0).all()
    assert early.weight_norm[-1] > 1e4
    assert (limit_verdicts(early), limit_verdicts(late)) == ({"inconclusive"}, {"holds"})


@pytest.mark.parametrize(("eta", "verdict"), [(0.1, "holds"), (5, "inconclusive")])
def test_an_online_run_that_starts_at_a_minimum_must_be_stable_there(eta, verdict):
    problem = smallest_network(pv.Tanh(), [[1]], [0.1], 1)
    assert limit_verdicts(pv.train(problem, pv.Online(eta, 0), 3, [1e-14, 1e-14])) == {verdict}
    assert pv.train(problem, pv.Online(5, 0), 30, [1e-14, 1e-14]).weight_norm[-1] > 1


def test_weights_that_swing_within_each_epoch_do_not_converge():
    problem = pv.Problem(pv.FeedForward(3, bias=False), pv.datasets.parity(3), pv.L2(0.1))
    run = pv.train(problem, pv.Online(1e-5, 0), 10, np.zeros(12))
    assert run.weight_norm[-1] < 1e-10
    assert limit_verdicts(run) == {"inconclusive"}
    assert limit_verdicts(pv.train(problem, pv.Online(30, 0), 0, np.zeros(12))) == {"inconclusive"}


def test_a_start_whose_error_underflows_does_not_break_the_weight_bound():
    run = pv.train(smallest_network(pv.Tanh(), [[1]], [0], 1e-6), pv.Batch(0.1), 10, [1e-160, 1e-160])
    assert run.error[0] == 0 < run.weight_norm[0]
    assert pv.check(run)["weight-bound"].verdict == "inconclusive"


def test_the_step_size_does_not_hold_by_rounding_where_the_error_rises():
    problem = pv.Problem(pv.RecurrentNeuron(bias=False), pv.Dataset([[1], [1]], [1, 0.3]), pv.L2(0))
    for eta in np.geomspace(1e20, 1e30, 12):
        run = pv.train(problem, pv.Batch(eta), 1, [0, 0])
        assert run.error[1] > run.error[0] + 0.09
        assert pv.check(run)["step-size"].verdict in ("unmet", "inconclusive")
        assert not is_monotone(run)


def test_no_hypothesis_on_the_path_holds_past_an_overflow():
    data = pv.Dataset(np.full((3000, 1), 1e-3), np.ones(3000))
    problem = pv.Problem(pv.RecurrentNeuron(pv.Identity(), bias=False), data, pv.L2(0))
    report = pv.check(pv.train(problem, pv.Batch(20), 5, [0, 0]))
    assert report["finite"].step == 2
    assert {report[claim].verdict for claim in ("step-size", "bounded-weights")} == {"inconclusive"}
    for claim in LIMITS[1:]:
        finding = report[claim]
        assert (finding.verdict, finding.step, finding.lhs, finding.margin) == (
            "violated",
            2,
            np.inf,
            -np.inf,
        )


@pytest.mark.parametrize("scale", [0, 1e-30, 1e30])
def test_lanczos_is_as_accurate_at_any_scale(scale):
    rng = np.random.default_rng(0)
    data = pv.Dataset(rng.normal(size=(500, 420)) * np.sqrt(scale), np.zeros(500))
    problem = pv.Problem(pv.RecurrentNeuron(pv.Identity(), bias=False), data, pv.L2(0))
    spectrum = Spectrum(problem, np.zeros(problem.size))
    dense = np.linalg.eigvalsh(problem.hessian(np.zeros(problem.size)))
    assert abs(spectrum.largest - dense[-1]) <= spectrum.resolution
    assert abs(spectrum.smallest - dense[0]) <= spectrum.resolution
    assert not spectrum.positive_definite


def test_growth_that_turns_back_is_no_divergence():
    data = pv.Dataset([[3], [-2], [-2], [3], [2]], [0.8, 0.3, 0.7, 0.4, 0.8])
    problem = pv.Problem(pv.FeedForward(1, output=pv.Identity(), bias=False), data, pv.L2(0.5))
    early, late = (pv.train(problem, pv.Online(4, 0), steps) for steps in (27, 3000))
    assert (np.diff([early.error[-6:], early.weight_norm[-6:]]) > 0).all()
    # The run is chaotic, so where it stands at any one later epoch depends on the last bits.
    assert np.isfinite(late.error).all()
    assert late.error[-1000:].min() < 1e4 < 1e14 < early.error[-1]
    assert limit_verdicts(early) == {"inconclusive"}


def test_the_rounding_of_a_huge_net_input_does_not_count_deep_in_saturation():
    problem = pv.Problem(pv.RecurrentNeuron(bias=False), pv.Dataset([[1e9], [2e9]], [1, 0.2]), pv.L2(0))
    error_bound, gradient_bound = problem.rounding_errors(np.array([[0, 1e10]]))[:, 0]
    assert error_bound < 1e-14
    assert gradient_bound == 0


@pytest.mark.parametrize("scale", [1e9, 1e12, 1e30])
def test_a_leap_into_saturation_is_a_plain_rise(scale):
    problem = pv.Problem(pv.RecurrentNeuron(bias=False), pv.Dataset([[scale], [scale]], [1, 0.3]), pv.L2(0))
    finding = pv.check(pv.train(problem, pv.Batch(1e4), 3, [0, 0]))["monotone"]
    assert (finding.verdict, finding.step) == ("violated", 0)
    assert (finding.rhs, finding.lhs) == pytest.approx((0.145, 0.245))


def test_a_leap_that_rounding_could_have_sent_elsewhere_is_inconclusive():
    """The second weight's gradient cancels but for rounding, which then saturates the last three outputs."""
    inputs = 1e9 * np.array([[1, 0], [0, 0.1], [0, 0.2], [0, -0.3]]) / 7
    data = pv.Dataset(inputs, [1, 0.4, 0.4, 0.4])
    run = pv.train(pv.Problem(pv.RecurrentNeuron(bias=False), data, pv.L2(0)), pv.Batch(1e4), 1, [0, 0, 0])
    assert run.error[1] > run.error[0]
    assert pv.check(run)["monotone"].verdict == "inconclusive"
