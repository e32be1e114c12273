"""update-rule on NumPy loops: no false alarm, and each planted fault is named."""

import numpy as np
import pytest
from support.cases import f1, r1
from support.loops import planted_faults, random_case, run_loop, scaled, update_rule

import pgdverify as pv

KINDS = ["online", "batch", "recurrent"]
TYPES = [np.float64, np.float32]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_a_correct_loop_holds(seed, kind, dtype):
    problem, method, start = random_case(seed, kind, biases=seed % 2 == 0)
    assert update_rule(problem, method, run_loop(problem, method, start, 20, dtype)).verdict == "holds"


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize(
    "problem",
    [r1(steps=0).problem, pv.Problem(pv.FeedForward(3, bias=False), pv.datasets.parity(3), pv.L2(0.1))],
    ids=["minimum away from 0", "minimum at 0"],
)
def test_float32_fails_no_claim_at_the_rounding_floor(problem, declared):
    method = pv.Batch(0.9)
    path = run_loop(problem, method, np.linspace(-0.4, 0.5, problem.size), 1500, np.float32)
    report = pv.check(pv.observe(problem, method if declared else None, path))
    assert report.ok, report
    assert report["weights-converge"].verdict == ("holds" if declared else "not-applicable")


def test_saturated_units_and_unscaled_data_raise_no_alarm():
    random = np.random.default_rng(0)
    data = pv.Dataset(random.uniform(100, 4000, (20, 2)), random.uniform(size=20))
    problem, method = pv.Problem(pv.FeedForward(4, pv.Tanh()), data, pv.L2(0.01)), pv.Batch(0.01)
    start = random.uniform(0.002, 0.05, problem.size)
    for dtype in TYPES:
        assert update_rule(problem, method, run_loop(problem, method, start, 30, dtype)).verdict == "holds"


def test_an_epoch_that_amplifies_rounding_raises_no_alarm():
    random = np.random.default_rng(1)
    data = pv.Dataset(3 * random.normal(size=(40, 3)), random.uniform(-1, 1, 40))
    problem, method = pv.Problem(pv.FeedForward(3, pv.Tanh()), data, pv.L2(0.3)), pv.Online(1.0, 0.0)
    for dtype in TYPES:
        path = run_loop(problem, method, random.uniform(-1, 1, problem.size), 30, dtype)
        assert update_rule(problem, method, path).verdict != "violated"


@pytest.mark.parametrize(("seed", "dtype"), [(0, np.float64), (1, np.float32)])
@pytest.mark.parametrize("kind", KINDS)
def test_each_planted_fault_is_named_alone(kind, seed, dtype):
    problem, method, start = random_case(seed, kind, samples=5 + seed, biases=seed > 0)
    for fault, (options, words) in planted_faults(problem, method).items():
        finding = update_rule(problem, method, run_loop(problem, method, start, 10, dtype, **options))
        assert finding.verdict == "violated", fault
        assert finding.lhs > finding.rhs
        assert words in finding.explanation, fault
        assert "; and" not in finding.explanation, fault
        assert "or else" not in finding.explanation, fault


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("eta", "slope"), [(0.5, 0.8), (0.8, 0.5)])
def test_the_variant_behind_table_1_is_a_wrong_gradient(eta, slope, dtype):
    problem = pv.Problem(pv.RecurrentNeuron(pv.Logistic(slope)), pv.datasets.logical_or(), pv.L2(0.01))
    path = run_loop(problem, pv.Batch(eta), [0.1, -0.2, 0.3, -0.4], 500, dtype, slip="slope")
    explanation = update_rule(problem, pv.Batch(eta), path).explanation
    assert f"gradient is wrong in every coordinate: recursion (9) lacks the slope {slope}" in explanation


def test_causes_that_give_the_same_path_are_both_named():
    problem, _, start = random_case(0, "batch")
    path = run_loop(problem, pv.Batch(0.5), start, 5, penalty=2)
    explanation = update_rule(problem, pv.Batch(0.5), path).explanation
    assert "not multiplied by η; or else the penalty is off by a factor of 2" in explanation


@pytest.mark.parametrize("kind", KINDS)
def test_faults_together_are_named_together(kind):
    problem, method, start = random_case(1, kind, samples=7)
    path = run_loop(problem, method, start, 10, data=2 / 7, penalty=0.5, momentum=0.9)
    explanation = update_rule(problem, method, path).explanation
    assert all(words in explanation for words in ("momentum 0.9", "MSELoss", "factor of 0.5"))


@pytest.mark.parametrize("kind", ["online", "batch"])
def test_an_error_of_no_known_form_is_still_placed(kind):
    def spoil(gradient):
        gradient[2] = np.sin(40 * gradient[2]) + 0.3
        return gradient

    problem, _, start = random_case(1, kind)
    method = pv.Online(0.01) if kind == "online" else pv.Batch(0.05)
    path = run_loop(problem, method, start, 10, spoil=spoil)
    assert (
        "No known cause fits. The miss is in output weights[2]"
        in update_rule(problem, method, path).explanation
    )


def test_a_wrong_layer_of_a_wide_network_is_named():
    problem = pv.Problem(pv.FeedForward(40), pv.datasets.logical_or(), pv.L2(0.01))
    method, start = pv.Online(0.1), np.sin(np.arange(problem.size))
    path = run_loop(problem, method, start, 5, spoil=scaled(slice(41, None), 0.5))
    assert (
        "wrong in hidden weights and hidden biases, where it is 0.5"
        in update_rule(problem, method, path).explanation
    )


@pytest.mark.parametrize("seed", range(3))
def test_no_cause_is_invented(seed):
    problem, method, start = random_case(seed, "online", samples=12)
    shuffled = run_loop(problem, method, start, 10, shuffle=True)
    signs = run_loop(problem, pv.Batch(0.01), start, 10, spoil=np.sign)
    walk = np.random.default_rng(seed).normal(size=(10, problem.size)).cumsum(axis=0) / 10
    for declared, path in [
        (method, shuffled),
        (pv.Batch(0.01), signs),
        (method, walk),
        (pv.Batch(0.1), walk),
    ]:
        assert "No known cause fits" in update_rule(problem, declared, path).explanation


def test_a_cause_must_explain_the_whole_path():
    problem, method, start = random_case(0, "batch")
    path = np.array(run_loop(problem, method, start, 300, penalty=2))
    path[237] += 1e-6
    assert "penalty" not in update_rule(problem, method, path).explanation


def test_one_slightly_wrong_step_is_found():
    run = r1(steps=400)
    path = run.weights.copy()
    path[300, 1] += 1e-12
    finding = update_rule(run.problem, run.method, path)
    assert (finding.verdict, finding.step) == ("violated", 299)
    assert finding.lhs == pytest.approx(1e-12, rel=1e-3)
    assert finding.margin < 0


def test_faults_of_recording_are_named():
    run = f1(steps=40)
    problem, method, weights = run.problem, run.method, run.weights
    paths = {
        "pass weights[::8]": run_loop(problem, method, run.start, 3, every_update=True),
        "each row is 10 steps after": weights[::10],
        "every row is the same": weights[[40] * 5],
        "start is recorded twice": [run.start, *weights],
        "start was not recorded": weights[1:],
    }
    for words, path in paths.items():
        assert words in update_rule(problem, method, path).explanation


def test_the_other_method_is_recognised():
    run = f1(beta=0, steps=5)
    assert "updates after each sample" in update_rule(run.problem, pv.Batch(0.8), run.weights).explanation


def test_float32_data_under_float64_weights_is_recognised():
    problem, method, start = random_case(0, "batch")
    data = pv.Dataset(problem.data.inputs.astype(np.float32), problem.data.targets.astype(np.float32))
    path = run_loop(pv.Problem(problem.model, data, problem.penalty), method, start, 10)
    finding = update_rule(problem, method, path)
    assert finding.verdict == "inconclusive"
    assert 'precision="float32"' in finding.explanation
    assert update_rule(problem, method, path, precision="float32").verdict == "holds"


def test_too_coarse_a_path_is_inconclusive():
    run = r1(steps=20, eta=0.001)
    assert update_rule(run.problem, run.method, run.weights.astype(np.float16)).verdict == "inconclusive"
    assert update_rule(run.problem, run.method, run.weights[:1]).verdict == "inconclusive"


def test_a_penalty_lost_in_rounding_is_not_said_to_be_confirmed():
    run = r1(steps=20, lam=1e-9)
    finding = update_rule(run.problem, run.method, run.weights.astype(np.float32))
    assert finding.verdict == "inconclusive"
    assert "λ is not confirmed" in finding.explanation
    assert update_rule(run.problem, run.method, run.weights).verdict == "holds"


def test_it_is_listed_for_observed_runs_only():
    run = r1(steps=5)
    assert "update-rule" not in pv.check(run)
    report = pv.check(pv.observe(run.problem, None, run.weights))
    assert report["update-rule"].verdict == "not-applicable"


def test_an_objective_is_diagnosed_too():
    curvatures = np.array([1.0, 2.0, 3.0])
    objective = pv.Objective(
        lambda w: np.sum(curvatures * np.cosh(w - 1)),
        lambda w: curvatures * np.sinh(w - 1),
        size=3,
        penalty=pv.L2(0.05),
    )

    def path(factors, lam, dtype=np.float64):
        rows = [np.array([0.3, -0.2, 0.5], dtype)]
        for _ in range(15):
            w = rows[-1]
            rows.append((w - 0.1 * (factors * curvatures * np.sinh(w - 1) + 2 * lam * w)).astype(dtype))
        return rows

    method = pv.Batch(0.1)
    assert update_rule(objective, method, path(1, 0.05)).verdict == "holds"
    assert update_rule(objective, method, path(1, 0.05, np.float32)).verdict == "holds"
    assert "factor of 0.5" in update_rule(objective, method, path(1, 0.025)).explanation
    assert "wrong in w[1]," in update_rule(objective, method, path(np.array([1, 0.8, 1]), 0.05)).explanation


@pytest.mark.parametrize("seed", [24, 25, 30, 39])
def test_a_wrong_sign_is_named_though_the_weights_explode(seed):
    problem, method, start = random_case(seed, "online")
    method = pv.Online(3 * method.eta, method.beta)
    path = run_loop(problem, method, start, 20, rate=lambda step: -1)
    assert np.abs(path[-1]).max() > 1e12
    assert "the update has the wrong sign" in update_rule(problem, method, path).explanation
