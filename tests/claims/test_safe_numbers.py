"""A printed bound is on its safe side, and a printed step size does what is said of it."""

import dataclasses
import re
from fractions import Fraction

import numpy as np
import pytest
from support.cases import f1, r1

import pgdverify as pv
from pgdverify.claims.monotone import is_monotone
from pgdverify.kernels.enclosures import error_ceilings
from pgdverify.papers.shao_wu_liu.step_size import online_method
from pgdverify.reports.html import notebook_html
from pgdverify.reports.terminal import print_reports
from pgdverify.reports.text import number, sides

# From 0, E rises at every η above ⅔, which is also the limit that is proved.
TIGHT = pv.Problem(pv.RecurrentNeuron(pv.Identity()), pv.Dataset([[1.0]], [1.0]), pv.L2(0.5))


def numbers_after(pattern, text):
    found = [float(digits) for digits in re.findall(pattern + r"(\d[\d.e+-]*\d)", text)]
    assert found, pattern
    return found


@pytest.mark.parametrize("eta", [0.1, 0.66668, 0.6669])
def test_the_safe_step_size_is_rounded_down_everywhere(eta, capsys):
    report = pv.check(pv.train(TIGHT, pv.Batch(eta), 20, [0, 0, 0])).with_advice()
    print_reports([report])
    finding = report["step-size"]
    printed = [
        *numbers_after("η < ", finding.explanation),
        *numbers_after("right side ", " ".join(sides(finding))),
        *numbers_after("η proved safe: +", capsys.readouterr().out),
        *numbers_after("η proved safe</td><td>", notebook_html(dataclasses.replace(report, evidence=None))),
    ]
    assert 0.66 < min(printed) <= max(printed) < 2 / 3
    assert (finding.verdict == "proved") == (report["monotone"].verdict == "holds") == (eta < 2 / 3)


@pytest.mark.parametrize("lam", [0.01, 0.02, 0.03, 0.05])
def test_upper_bounds_are_rounded_up(lam, capsys):
    report = pv.check(r1(lam=lam, steps=30))
    print_reports([report])
    bound = report.constants["C"].bound
    assert numbers_after("C ≤ ", report["descent"].explanation)[0] >= bound
    assert numbers_after("observed, at most ", capsys.readouterr().out)[0] >= bound
    assert numbers_after("the bound is ", report["weight-bound"].explanation)[0] >= report["weight-bound"].rhs
    assert (
        numbers_after("at most ", report["bounded-weights"].explanation)[0] >= report["bounded-weights"].lhs
    )


def test_the_error_behind_the_proof_is_enclosed():
    starts = np.random.default_rng(0).normal(size=(50, 3))
    for start, ceiling in zip(starts.tolist(), error_ceilings(TIGHT.network, starts, 0.5), strict=True):
        feedback, weight, bias = map(Fraction, start)
        exact = ((1 - weight - bias) ** 2 + feedback**2 + weight**2 + bias**2) / 2
        assert exact <= Fraction(ceiling) <= exact * (1 + Fraction(1, 10**13))


def test_the_proof_rests_on_that_enclosure_in_checks_and_sweeps(monkeypatch):
    monkeypatch.setattr("pgdverify.evidence.constant.error_ceilings", lambda *arguments: np.inf)
    run = r1(eta=0.01, steps=5)
    assert pv.check(run)["step-size"].verdict == "holds"
    assert pv.sweep(run.problem, run.method, 5, seeds=3).count("step-size", "holds") == 3


def test_a_loop_whose_error_rises_is_not_told_that_its_step_size_is_safe():
    wrong = r1(eta=15, steps=10)
    report = pv.check(pv.observe(wrong.problem, pv.Batch(0.1), wrong.weights)).with_advice()
    assert (report["monotone"].verdict, report["step-size"].verdict) == ("violated", "inconclusive")
    assert "proved safe" not in repr(report)
    assert report.advice["proved_safe_eta"].value is None


def test_the_limit_of_the_observed_constant_is_not_advice():
    report = pv.check(r1(steps=50)).with_advice()
    assert numbers_after("η < ", report["step-size"].explanation) == [0.132]
    assert all("not a safe η" in report.advice[name].label for name in ("allowed_eta", "stable_eta"))


@pytest.mark.parametrize("seed", range(4))
def test_a_step_size_found_monotone_is_so_as_typed(seed):
    problem = f1(steps=0).problem

    def descends(method):
        return is_monotone(pv.train(problem, method, 30, seed=seed))

    for method in pv.Batch(0.5), online_method(0.05, None), pv.Online(0.5, 0.01):
        figure = pv.check(pv.train(problem, method, 30, seed=seed)).with_advice().advice["monotone_eta"]
        eta = float(number(figure.shown))
        assert eta == figure.value
        assert descends(dataclasses.replace(method, eta=eta))
        if method == online_method(method.eta, None):
            assert descends(online_method(eta, None))
