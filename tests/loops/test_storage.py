"""Saving and loading runs."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.cases import f1, r1, r3

import pgdverify as pv
from pgdverify.formats import run_file

FILES = Path(__file__).parent / "files"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "run.npz"


def rewrite(file, header=(), **changes):
    with np.load(file) as stored:
        arrays = {**stored, **changes}
    arrays["pgdverify_run"] = json.dumps(json.loads(str(arrays["pgdverify_run"])) | dict(header))
    np.savez(file, **{name: array for name, array in arrays.items() if array is not None})


def unusual_run():
    data = pv.Dataset([[0.5], [2.0]], [0.1, 0.9], name="größe \x00\n.csv", notes=("Two rows.",))
    model = pv.FeedForward(2, pv.Logistic(0.3), pv.Tanh())
    return pv.train(pv.Problem(model, data, pv.L2(0.1, biases=False)), pv.Online(0.3, 0), 7, seed=5)


def observed_run(method, **options):
    run = r1(steps=30)
    return pv.observe(run.problem, method, run.weights.round(6), **options)


@pytest.mark.parametrize(
    "run",
    [
        r1(steps=40),
        r1(steps=0),
        r3(steps=1200),
        unusual_run(),
        observed_run(None),
        observed_run(pv.Batch(0.5), reduction="mean"),
        pv.train_many(f1().problem, f1().method, 9, starts=np.eye(12), eta=np.full(12, 0.3))[4],
    ],
    ids=["batch", "no steps", "overflow", "online", "no method", "mean", "one of many"],
)
def test_a_run_comes_back_whole(file, run):
    run.save(file)
    loaded = pv.load(file)
    for name in ("start", "final", "error", "data_error", "gradient_norm", "weight_norm", "weights"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(run, name))
    for name in ("method", "observed", "precision", "resolution", "reduction", "notes"):
        assert getattr(loaded, name) == getattr(run, name)
    assert loaded.settings() == run.settings()
    assert loaded.problem.data.notes == run.problem.data.notes
    assert pv.check(loaded).findings == pv.check(run).findings


def test_files_of_format_1_still_open():
    trained, observed = (pv.load(FILES / f"{kind}-format-1.npz") for kind in ("trained", "observed"))
    assert (trained.method, trained.steps) == (pv.Online(0.8, 1), 10)
    assert trained.error[0] == pytest.approx(1.0548272896942401, rel=1e-14)
    assert pv.check(trained).ok
    assert observed.precision == 2.0**-24
    assert pv.check(observed)["update-rule"].verdict == "holds"


def test_a_file_of_format_2_opens():
    run = pv.load(FILES / "trained-format-2.npz")
    assert run.problem.model == pv.FeedForward(2, pv.Logistic(0.5), pv.Identity())
    assert (run.problem.penalty, run.problem.loss) == (pv.L1(0.01, biases=False), pv.CrossEntropy())
    assert (run.method, run.steps, run.seed) == (pv.SGD(0.1, 0.9, nesterov=True), 10, 3)
    assert pv.train(run.problem, run.method, 10, run.start).error[-1] == pytest.approx(
        2.785427147127916, rel=1e-13
    )
    assert run.error[-1] == pytest.approx(2.785427147127916, rel=1e-13)


@pytest.mark.parametrize(("method", "expected"), [(pv.Batch(0.1), 1), (pv.SGD(0.1), 2)])
def test_format_2_is_written_only_where_format_1_would_be_misread(file, method, expected):
    for problem in (r1().problem, pv.Objective(lambda w: w @ w, lambda w: 2 * w, 2, pv.L1(0.1))):
        pv.train(problem, method, 3).save(file)
        assert json.loads(str(np.load(file)["pgdverify_run"]))["format"] == expected
        assert pv.load(file, problem).method == method


def test_a_path_that_training_no_longer_gives_is_checked_as_observed(file):
    run = f1(steps=20)
    run.save(file)
    weights = np.nextafter(run.weights, 1)
    rewrite(file, start=weights[0], final=weights[-1] + 1e-15, weights=weights)
    loaded = pv.load(file)
    np.testing.assert_array_equal(loaded.weights, weights)
    assert "observed" in loaded.notes[0]
    assert pv.check(loaded)["update-rule"].verdict == "holds"


def test_a_long_path_is_left_out_and_a_changed_replay_is_reported(file, monkeypatch):
    monkeypatch.setattr(run_file, "MOST_STORED_WEIGHTS", 10)
    run = r1(steps=20)
    run.save(file, weights=True)
    with np.load(file) as stored:
        assert "weights" in stored
    run.save(file)
    assert pv.load(file).notes == ()
    rewrite(file, final=run.final + 1e-15)
    assert "trained again" in pv.load(file).notes[0]


def test_stored_errors_are_not_trusted(file):
    run = r3()
    pv.observe(run.problem, run.method, run.weights).save(file)
    rewrite(file, error=np.linspace(1, 0, 31))
    assert pv.check(pv.load(file))["monotone"].verdict == "violated"


def test_an_objective_must_be_given_again(file):
    def objective(centre):
        return pv.Objective(lambda w: np.sum((w - centre) ** 2), lambda w: 2 * (w - centre), size=2)

    run = pv.train(objective(1), pv.Batch(0.1), 5, seed=0)
    run.save(file)
    np.testing.assert_array_equal(pv.load(file, problem=objective(1)).weights, run.weights)
    with pytest.raises(pv.InputError, match="problem=objective"):
        pv.load(file)
    with pytest.raises(pv.InputError, match="problem gives E"):
        pv.load(file, problem=objective(2))
    with pytest.raises(pv.InputError, match="problem has 4"):
        pv.load(file, problem=r1(steps=0).problem)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"header": {"format": 3}}, "upgrade pgdverify"),
        ({"header": {"format": "1"}}, "damaged"),
        ({"header": {"method": {"method": "batch", "eta": -1}}}, "damaged"),
        ({"header": {"problem": []}}, "damaged"),
        ({"targets": None}, "targets is missing"),
        ({"weights": np.zeros((2, 4))}, "weights has shape"),
        ({"inputs": np.array([{}], dtype=object)}, "allow_pickle"),
    ],
)
def test_a_damaged_or_newer_run_is_refused(file, changes, message):
    r1(steps=5).save(file)
    rewrite(file, **changes)
    with pytest.raises(pv.InputError, match=message):
        pv.load(file)


def test_other_files_are_refused(file):
    with pytest.raises(pv.InputError, match="check the path"):
        pv.load(file)
    np.savez(file, x=[1])
    with pytest.raises(pv.InputError, match="not a saved run"):
        pv.load(file)
    file.write_text("x,y\n1,2\n")
    with pytest.raises(pv.InputError, match="not a whole"):
        pv.load(file)


def test_a_cut_or_altered_file_never_gives_another_run(file):
    run = r1(steps=5)
    run.save(file)
    content = file.read_bytes()
    for place in range(0, len(content), 23):
        file.write_bytes(content[:place])
        with pytest.raises(pv.InputError, match="not a whole"):
            pv.load(file)
        file.write_bytes(content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :])
        try:
            loaded = pv.load(file)
        except pv.InputError:
            continue
        np.testing.assert_array_equal(loaded.weights, run.weights)


def test_a_failed_save_leaves_nothing_behind(tmp_path):
    with pytest.raises(pv.InputError, match="cannot write"):
        r1(steps=1).save(tmp_path / "missing" / "run.npz")
    assert not list(tmp_path.iterdir())
