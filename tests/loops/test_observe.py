"""observe: shapes, precisions and averaged losses."""

import numpy as np
import pytest
from support.cases import f1, r1, r3
from support.loops import random_case, run_loop, update_rule

import pgdverify as pv

RUN = r1(steps=60)
SINGLES = RUN.weights.astype(np.float32)


def observed(weights, **options):
    return pv.observe(RUN.problem, RUN.method, weights, **options)


@pytest.mark.parametrize("run", [RUN, f1(steps=20)], ids=["batch", "online"])
def test_the_histories_are_those_of_training(run):
    seen = pv.observe(run.problem, run.method, run.weights)
    assert seen.observed
    for name in ("error", "data_error", "gradient_norm", "weight_norm", "start", "final", "weights"):
        np.testing.assert_array_equal(getattr(seen, name), getattr(run, name))


def test_the_path_is_copied():
    weights = RUN.weights.copy()
    seen = observed(weights)
    weights[:] = 0
    np.testing.assert_array_equal(seen.weights, RUN.weights)


@pytest.mark.parametrize(
    ("weights", "bits"),
    [
        (RUN.weights, 53),
        (RUN.weights.tolist(), 53),
        (SINGLES, 24),
        (list(SINGLES), 24),
        (SINGLES.tolist(), 24),
        (SINGLES[:, :, None], 24),
        ([RUN.start, *SINGLES[1:].astype(np.float64)], 24),
        (RUN.weights.astype(np.float16), 11),
        (RUN.weights.astype(np.float16).astype(np.float64), 11),
    ],
)
def test_the_precision_follows_the_weights(weights, bits):
    assert observed(weights).precision == 2.0**-bits
    assert pv.check(observed(weights)).ok


def test_the_precision_can_be_stated():
    assert observed(RUN.weights, precision=np.float32).precision == 2.0**-24
    assert observed(RUN.weights, precision=1e-6).precision == 1e-6
    assert pv.check(observed(SINGLES, precision="float64"))["update-rule"].verdict == "violated"


@pytest.mark.parametrize("style", ["%.4f", "%.6f", "%.12f", "%g", "%.5g", "%.9g", "%.15g", "%.18e"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("kind", ["online", "recurrent"])
def test_text_is_allowed_the_digits_that_it_has(tmp_path, kind, dtype, style):
    problem, method, start = random_case(0, kind, samples=7, lam=0.05)
    file = tmp_path / "weights.csv"
    np.savetxt(file, run_loop(problem, method, start, 12, dtype), fmt=style, delimiter=",")
    for weights in (pv.read_numbers(file), np.loadtxt(file, delimiter=",")):
        assert update_rule(problem, method, weights).verdict == "holds"
    np.savetxt(file, run_loop(problem, method, start, 12, dtype, penalty=2), fmt=style, delimiter=",")
    assert (
        "penalty is off by a factor of 2" in update_rule(problem, method, pv.read_numbers(file)).explanation
    )


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("decimals", [1, 2, 3, 6])
@pytest.mark.parametrize("steps", [1, 3, 40])
def test_rounded_weights_fail_no_claim_however_few(steps, decimals, dtype):
    for seed, kind in enumerate(["recurrent", "batch", "online", "recurrent"]):
        problem, method, start = random_case(seed, kind, samples=5)
        path = np.round(np.array(run_loop(problem, method, start, steps, dtype)), decimals)
        run = pv.observe(problem, method, path)
        assert run.resolution >= 0.499 * 10.0**-decimals
        assert pv.check(run)["update-rule"].verdict != "violated"


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_few_rounded_weights_still_show_a_fault(dtype):
    path = np.round(RUN.weights[:3].astype(dtype), 5)
    assert update_rule(RUN.problem, RUN.method, path).verdict == "holds"
    path = np.round(r1(steps=2, lam=0.02).weights.astype(dtype), 5)
    assert "penalty is off by a factor of 2" in update_rule(RUN.problem, RUN.method, path).explanation


def test_a_few_widened_halves_are_halves():
    assert observed(RUN.weights[:3].astype(np.float16).astype(np.float64)).precision == 2.0**-11


def test_a_start_with_fewer_decimals_than_the_later_weights_is_allowed_for():
    problem = pv.Objective(lambda w: 0.5 * w @ w, lambda w: w, size=1, penalty=pv.L2(0))
    path = [float(f"{1.0449 * 0.9**step:.3g}") for step in range(20)]
    assert update_rule(problem, pv.Batch(0.1), path).verdict != "violated"


def test_a_typed_start_that_never_moves_is_a_fault_unless_rounding_hides_the_moves():
    path = [RUN.start] * 30
    assert "every row is the same" in update_rule(RUN.problem, RUN.method, path).explanation
    np.testing.assert_array_equal(np.round(r1(steps=29, eta=1e-3).weights, 1), path)
    assert update_rule(RUN.problem, pv.Batch(1e-3), path).verdict == "inconclusive"


def test_weights_that_all_round_to_zero_raise_no_alarm():
    path = np.round(pv.train(RUN.problem, pv.Batch(1e-3), 2, RUN.start / 100).weights, 1)
    assert update_rule(RUN.problem, pv.Batch(1e-3), path).verdict == "inconclusive"
    assert update_rule(RUN.problem, pv.Batch(1e-3), np.zeros((3, 4))).verdict == "violated"


@pytest.mark.parametrize("steps", [5, 30])
def test_short_values_that_the_method_itself_gives_are_exact(steps):
    run = pv.train(pv.Objective(lambda w: w @ w / 2, lambda w: w, size=1), pv.Batch(0.5), steps, [1])
    seen = pv.observe(run.problem, run.method, run.weights)
    assert (seen.precision, seen.resolution) == (run.precision, 0)
    assert pv.check(seen)["weights-converge"].verdict == pv.check(run)["weights-converge"].verdict


def test_a_few_whole_numbers_are_exact():
    assert observed([[0, 0, 0, 0], [1, -2, 0, 3]]).resolution == 0


def test_fixed_decimals_are_seen_beside_huge_weights():
    run = r3(steps=120)
    weights = [[float(f"{weight:.6f}") for weight in row] for row in run.weights]
    assert pv.observe(run.problem, run.method, weights).resolution == pytest.approx(5e-7)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("entry", [0, 1, 30])
def test_a_path_that_is_not_finite_violates_finite(entry, value):
    weights = RUN.weights.copy()
    weights[entry:, 2] = value
    report = pv.check(observed(weights))
    assert (report["finite"].verdict, report["finite"].step) == ("violated", entry)
    assert report["update-rule"].verdict == "inconclusive"


@pytest.mark.parametrize("kind", ["online", "batch", "recurrent"])
def test_a_mean_is_restated_as_a_sum(kind):
    problem, method, start = random_case(2, kind, samples=7)
    path = run_loop(problem, method, start, 10, data=1 / 7)
    run = pv.observe(problem, method, path, reduction="mean")
    assert (run.problem.lam, run.method.eta) == (7 * problem.lam, method.eta / 7)
    assert pv.check(run)["update-rule"].verdict == "holds"
    summed = run_loop(problem, method, start, 10)
    assert "where a mean was declared" in update_rule(problem, method, summed, reduction="mean").explanation


def test_an_online_mean_may_be_over_one_sample():
    problem, method, start = random_case(2, "online", samples=7)
    run = pv.observe(problem, method, run_loop(problem, method, start, 10, penalty=7), reduction="mean")
    assert run.method == method
    assert pv.check(run)["update-rule"].verdict == "holds"


@pytest.mark.parametrize(
    ("weights", "options", "message"),
    [
        (RUN.weights.T, {}, "transpose it"),
        (RUN.weights[:, :3], {}, r"shape \(steps \+ 1, 4\)"),
        ([], {}, "has shape"),
        ("path.npy", {}, "read_numbers"),
        ([{"w": 1.0}], {}, "use Recorder"),
        ([np.zeros(4), np.zeros(3)], {}, "rectangular"),
        (RUN.weights * 1j, {}, "real numbers"),
        (RUN.weights, {"reduction": "none"}, '"sum" or "mean"'),
        (RUN.weights, {"precision": "half"}, "float16"),
        (RUN.weights, {"precision": 32}, "unit roundoff"),
    ],
)
def test_bad_input_is_named(weights, options, message):
    with pytest.raises(pv.InputError, match=message):
        observed(weights, **options)
