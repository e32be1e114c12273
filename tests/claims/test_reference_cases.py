"""The reference cases against their values in 100-digit arithmetic."""

import numpy as np
import pytest
from support import cases

import pgdverify as pv


def test_r1():
    run = cases.r1()
    report = pv.check(run).with_advice()
    constant = report.constants["C"]
    assert run.error[0] == pytest.approx(0.5591984103497208, rel=1e-14)
    assert run.error[-1] == pytest.approx(0.1794007133, abs=1e-10)
    assert run.weight_norm[-1] ** 2 == pytest.approx(6.857689297069354, rel=1e-12)
    assert (constant.observed, constant.step) == (pytest.approx(0.1592396459042615, rel=1e-13), 3)
    assert constant.per_step[2000] == pytest.approx(0.00031593923379, abs=1e-8 * constant.observed)
    assert constant.bound == pytest.approx(0.70, abs=0.005)
    assert report.advice["stable_eta"].value == pytest.approx(10.0536879025, rel=1e-9)
    assert report.advice["proved_safe_eta"].value == pytest.approx(1 / (7.52 + 0.01), rel=1e-3)
    assert {finding.verdict for finding in report} == {"proved", "holds"}
    assert np.diff(run.data_error).max() > 2 * run.problem.rounding_errors(run.weights)[0].max()


def test_r2():
    report = pv.check(cases.r2())
    monotone, step_size = report["monotone"], report["step-size"]
    assert (monotone.verdict, monotone.step, report.ok) == ("violated", 0, False)
    assert (monotone.lhs, monotone.rhs) == (
        pytest.approx(0.8460850538641572, rel=1e-14),
        pytest.approx(0.5591984103497208),
    )
    assert step_size.verdict == "unmet"
    assert step_size.rhs == 1 / (report.constants["C"].observed + 0.01)
    for part in ("η is 15", "(24) needs less than 10.", "η < 0.132 is proved safe"):
        assert part in monotone.explanation


def test_r3():
    run = cases.r3()
    report = pv.check(run)
    assert run.error[:3] == pytest.approx([0.125, 0.1532727493964889, 0.29067489454208817], rel=1e-14)
    assert run.final[1] == pytest.approx(-179906278.30, abs=0.005)
    assert report["monotone"].step == 0
    assert (report["weight-bound"].step, report["weight-bound"].rhs) == (3, pytest.approx(0.5))
    assert [report["bounded-activation"].verdict, report["bounded-weights"].verdict] == ["proved", "holds"]


def test_f1():
    run = cases.f1()
    report = pv.check(run)
    assert run.error[[0, -1]] == pytest.approx([1.0548272896942401, 1.0027031119869898], rel=1e-14)
    assert report.constants["gamma"].observed == pytest.approx(0.10063578041824546, rel=1e-13)
    assert report.constants["gamma"].bound == pytest.approx(140, rel=0.01)
    assert (report["step-size"].verdict, report.ok) == ("holds", True)
    assert "lets E rise" in report["descent"].explanation


def test_f2():
    report = pv.check(cases.f2())
    monotone = report["monotone"]
    assert (monotone.verdict, monotone.step, report["step-size"].verdict) == ("violated", 28, "unmet")
    assert (monotone.rhs, monotone.lhs) == pytest.approx((1.0012261617649483, 1.001226213056651), rel=1e-14)


def test_f3():
    report = pv.check(cases.f3())
    assert report.constants["gamma"].observed == pytest.approx(0.2003254089780471, rel=1e-13)
    assert (report["step-size"].verdict, report["step-size"].step) == ("unmet", 18)
    assert (report["monotone"].verdict, report["monotone"].step) == ("violated", 40)


@pytest.mark.parametrize("case", [cases.r1, cases.f1])
def test_a_margin_is_the_least_right_side_minus_left_side(case):
    run = case()
    assert pv.check(run)["monotone"].margin == -np.diff(run.error).max()
