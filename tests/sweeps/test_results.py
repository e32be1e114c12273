"""Counts, cells, witnesses and tables, and the arguments of `sweep`."""

import csv
import pickle

import numpy as np
import pytest
from support.sweeps import OR, PARITY

import pgdverify as pv
from pgdverify.sweeps.rows import code

ETAS, LAMS, SEEDS = [0.05, 9.5, 150], [0, 0.01], 20


@pytest.fixture(scope="module")
def result():
    return pv.sweep(OR, pv.Batch(1), 100, eta=ETAS, lam=LAMS, seeds=SEEDS)


def test_counts_cells_and_shares_agree_with_plain_training(result):
    rises = np.array(
        [
            np.diff(pv.train(OR.with_lam(lam), pv.Batch(eta), 100, seed=seed).error).max()
            for eta in ETAS
            for lam in LAMS
            for seed in range(SEEDS)
        ]
    ).reshape(-1, SEEDS)
    violated = rises > 1e-12
    assert len(result) == violated.size
    assert 0 < result.count("monotone", "violated") == violated.sum() < len(result)
    assert result.counts("monotone") == {"violated": violated.sum(), "holds": (~violated).sum()}
    assert not result.ok
    np.testing.assert_array_equal(result.shares("monotone"), violated.mean(axis=1).reshape(3, 2, 1))
    for place, cell in enumerate(result.cells()):
        assert (cell.eta, cell.lam, cell.beta) == (ETAS[place // 2], LAMS[place % 2], None)
        assert cell.share("monotone") == violated[place].mean()
        worst = cell.worst["monotone"]
        if violated[place].any():
            assert (worst.seed, worst.margin) == (rises[place].argmax(), -rises[place].max())
        else:
            assert worst is None
    assert result.worst("monotone").row == rises.argmax()
    assert result.worst("descent") is None


def test_boundaries():
    result = pv.sweep(OR, pv.Batch(5), 1500, lam=LAMS, seeds=5)
    lam, safe, stable = result.boundaries()
    assert lam.tolist() == LAMS
    assert safe[0] == 0
    assert stable[1] == pytest.approx(10.0536879025)
    below, above = (pv.sweep(OR, pv.Batch(safe[1] * share), 1, seeds=5) for share in (0.999, 1.001))
    assert below.count("step-size", "proved") == 5 > above.count("step-size", "proved")


def test_csv_and_frame_hold_the_same_bits(result, tmp_path):
    pandas = pytest.importorskip("pandas")
    result.to_csv(tmp_path / "table.csv")
    frame = result.to_frame()
    rows = list(csv.DictReader((tmp_path / "table.csv").read_text().splitlines()))
    assert list(rows[0]) == list(frame)
    for name, column in frame.items():
        cells = [row[name] for row in rows]
        if isinstance(column.dtype, pandas.CategoricalDtype):
            assert cells == column.tolist()
        else:
            np.testing.assert_array_equal([float(cell or "nan") for cell in cells], column.astype(float))
    assert (frame["monotone"] == "violated").sum() == result.count("monotone", "violated")
    assert frame["monotone_step"].isna().sum() == result.count("monotone", "holds")
    assert frame.loc[SEEDS + 3, ["eta", "lam", "seed"]].tolist() == [0.05, 0.01, 3]


def test_csv_holds_no_text_of_the_user(tmp_path):
    data = pv.Dataset([[1.0], [2.0]], [0, 1], name="=1+1")
    result = pv.sweep(pv.Problem(pv.FeedForward(1), data, pv.L2(0.1)), pv.Online(0.5), 3, seeds=2)
    result.to_csv(tmp_path / "table.csv")
    text = (tmp_path / "table.csv").read_text()
    assert "=" not in text
    assert [row["beta"] for row in csv.DictReader(text.splitlines())] == ["1.0", "1.0"]


def test_a_command_cannot_say_two_slopes():
    model = pv.FeedForward(1, pv.Logistic(2.0), pv.Logistic())
    result = pv.sweep(pv.Problem(model, PARITY.data, PARITY.penalty), pv.Online(0.5), 1, seeds=1)
    with pytest.raises(pv.InputError, match="run"):
        result.command(0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"eta": []}, "eta has shape"),
        ({"eta": [0.1, 0]}, "eta is 0"),
        ({"eta": [0.1, np.nan]}, r"eta\[1\]"),
        ({"eta": [0.1, 0.1]}, "twice"),
        ({"lam": [[0.1]]}, "lam has shape"),
        ({"lam": -1}, "lam is -1"),
        ({"beta": [1]}, "Batch has a constant step size"),
        ({"seeds": 0}, "seeds is 0"),
        ({"seeds": 2.5}, "seeds is 2.5"),
        *[
            ({"seeds": seeds}, "seeds must be")
            for seeds in ([], [-1], [1.5], [2**63], "12", [True], range(0))
        ],
        ({"seeds": [3, 3]}, "twice"),
        ({"seeds": 10**13}, "GB"),
        ({"seeds": range(5, 10**30)}, "GB"),
        ({"seeds": 10**6, "eta": np.arange(1, 10**6)}, "GB"),
        ({"steps": -1}, "steps is -1"),
        ({"steps": 10**30}, "steps is"),
        ({"start_scale": 1e308}, "overflows"),
        ({"threads": 0}, "threads is 0"),
        ({"executor": "dask"}, "executor is"),
        ({"store": 3}, "store is"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(pv.InputError, match=message):
        pv.sweep(OR, pv.Batch(1), **{"steps": 1} | options)


def test_unknown_claims_and_verdicts_are_not_counted_as_none(result):
    with pytest.raises(pv.InputError, match="claim is 'weights-converge'"):
        result.count("weights-converge", "holds")
    with pytest.raises(pv.InputError, match="verdict is 'failed'"):
        result.count("monotone", "failed")


def test_violations_outside_the_hypotheses_are_counted(result):
    rows = result.rows["verdict"].tolist()
    violating = [row for row in rows if code("violated") in row]
    unmet = sum(code("unmet") in row for row in violating)
    assert f"unmet on {unmet} of {len(violating)} runs with a violation" in result.notes[-1]
    assert "no counterexample to a theorem" in repr(result)
    assert pv.sweep(OR, pv.Batch(0.05), 9, seeds=2).notes == ()


def test_results_survive_pickling(result):
    run, search = result.run(-1), pv.falsify(OR, pv.Batch(50), time_limit=1e9)
    online = pv.train(PARITY, pv.Online(0.5), 9)
    reports = [pv.check(run, lemmas=True), pv.check(online, lemmas=True)]
    runs = pv.train_many(OR, pv.Batch(1), 9, np.zeros((2, OR.size)))
    sweep, again, found, many, *checked = pickle.loads(pickle.dumps([result, run, search, runs, *reports]))
    assert (sweep.rows.tobytes(), sweep.command(3)) == (result.rows.tobytes(), result.command(3))
    np.testing.assert_array_equal(again.weights, run.weights)
    np.testing.assert_array_equal(many.data_error, runs.data_error)
    assert found.counterexample.finding == search.counterexample.finding
    assert [repr(report) for report in checked] == [repr(report) for report in reports]
    assert repr(pv.check(checked[1].evidence.run)) == repr(pv.check(online))
