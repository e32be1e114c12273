"""The recipes of docs/architecture.md give parts that work everywhere, and their mistakes are caught."""

import re
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import pgdverify as pv
from pgdverify.parts import kinds

PAGE = Path(__file__).parents[2] / "docs/architecture.md"
DATA = pv.datasets.parity(2)


@pytest.fixture(scope="module")
def made():
    section = PAGE.read_text(encoding="utf-8").split("### Adding a penalty")[1].split("\n## ")[0]
    names = {"__name__": "example"}
    exec("".join(re.findall(r"^```python\n(.*?)^```$", section, flags=re.M | re.S)), names)
    return SimpleNamespace(**names)


def test_they_train_as_their_formulas_say(made):
    problem = pv.Problem(pv.Linear(bias=False), DATA, made.SmoothAbs(0.2, 0.3), loss=made.PseudoHuber(0.5))
    run = pv.train(problem, made.RMSprop(0.01, 0.9), 30)
    w, square = run.start, 0
    for _ in range(30):
        residuals = DATA.inputs @ w - DATA.targets
        gradient = DATA.inputs.T @ (residuals / np.sqrt(1 + 4 * residuals**2)) + 0.2 * w / np.hypot(w, 0.3)
        square = 0.9 * square + 0.1 * gradient**2
        w = w - 0.01 * gradient / (np.sqrt(square) + 1e-8)
    np.testing.assert_allclose(run.final, w, atol=1e-12)
    assert run.error[-1] < run.error[0]


def test_they_are_checked_saved_and_loaded(made, tmp_path):
    run = pv.train(made.problem, made.RMSprop(0.01), 30)
    report = pv.check(run)
    assert (report["gradient-correct"].verdict, report["finite"].verdict) == ("holds", "holds")
    assert report["monotone"].verdict == "not-applicable"
    assert report.settings.items() >= {"penalty": "SmoothAbs", "a": 0.1, "delta": 0.5, "alpha": 0.99}.items()
    run.save(tmp_path / "run.npz")
    loaded = pv.load(tmp_path / "run.npz")
    assert (loaded.method, loaded.problem.loss, loaded.observed) == (run.method, made.problem.loss, False)
    assert pv.check(loaded).findings == report.findings


def test_they_are_swept_over_their_own_numbers(made):
    over = {"alpha": [0.5, 0.9], "a": [0.1, 1], "delta": [0.5, 2]}
    result = pv.sweep(made.problem, made.RMSprop(0.01), 10, over=over, seeds=2)
    assert result.count("finite", "holds") == len(np.unique(result.rows["final"], axis=0)) == 16
    np.testing.assert_array_equal(result.run(-1).final, result.rows["final"][-1])


def test_a_file_needs_the_class_that_it_names(made, tmp_path, monkeypatch):
    pv.train(made.problem, pv.Batch(0.1), 3).save(file := tmp_path / "run.npz")
    monkeypatch.setattr(made.SmoothAbs, "value", lambda self, w: (w**2).sum(axis=-1))
    with pytest.raises(pv.InputError, match="where the run has"):
        pv.load(file)
    monkeypatch.delitem(kinds(pv.Penalty), "SmoothAbs")
    with pytest.raises(pv.InputError, match="the penalty 'SmoothAbs' is not known; define or import"):
        pv.load(file)


@pytest.mark.parametrize(("part", "formula"), [("SmoothAbs", "gradient"), ("PseudoHuber", "slope")])
def test_a_wrong_derivative_is_found(made, monkeypatch, part, formula):
    right = getattr(getattr(made, part), formula)
    monkeypatch.setattr(getattr(made, part), formula, lambda *arguments: 2 * right(*arguments))
    assert pv.check(pv.train(made.problem, pv.Batch(0.1), 5))["gradient-correct"].verdict == "violated"


def test_a_sum_over_all_runs_is_refused(made, monkeypatch):
    monkeypatch.setattr(made.SmoothAbs, "value", lambda self, w: np.abs(w).sum())
    with pytest.raises(pv.InputError, match=r"the value of SmoothAbs has shape \(\)"):
        pv.train(made.problem, pv.Batch(0.1), 1)


def test_a_part_cannot_pass_for_another():
    with pytest.raises(pv.InputError, match="extends another penalty"):
        type("Shifted", (pv.L2,), {})
    with pytest.raises(pv.InputError, match="named 'batch' already"):
        type("Mine", (pv.Method,), {"name": "batch"})


def test_two_parts_cannot_share_a_number(made):
    @dataclass(frozen=True)
    class Clashing(pv.Method):
        a: float = 1.0

    with pytest.raises(pv.InputError, match="both have a number a"):
        pv.train_many(made.problem, Clashing(0.1), 1, np.zeros((1, made.problem.size)), a=2)
