"""`holds` needs a check that could have failed."""

import dataclasses

import pytest
from support.cases import f1, f3, r1
from support.problems import corrupted, verdicts

import pgdverify as pv
from pgdverify.checking.catalogue import evidence_for, finding_on
from pgdverify.claims.selection import select_step_size


def verdict(run, claim):
    return finding_on(evidence_for(run), claim).verdict


@pytest.mark.parametrize("case", [lambda: r1(eta=5, steps=50), f1])
def test_descent_is_inconclusive_where_its_bound_lets_the_error_rise(case):
    run = case()
    assert verdicts(run, "monotone", "descent") == ["holds", "inconclusive"]
    assert verdict(run, "descent-sum") == "inconclusive"


def test_descent_holds_just_where_its_bound_promises_a_fall():
    for eta, expected in (1.2, "holds"), (1.6, "inconclusive"):
        report = pv.check(r1(eta, steps=100))
        assert (eta * (report.constants["C"].bound + 0.01) < 1) == (expected == "holds")
        assert report["descent"].verdict == expected
    assert verdicts(f3(steps=3), "descent") == ["holds"]


def test_a_loose_bound_can_still_be_violated():
    assert verdicts(corrupted(r1(eta=5, steps=20), "error", 20, 100.0), "descent") == ["violated"]


def test_a_frozen_run_tests_no_inequality_about_steps():
    run = r1(eta=1e-30, steps=10)
    claims = ("descent", "descent-sum", "step-squares-sum", "step-length", "error-change-terms")
    assert {verdict(run, claim) for claim in claims} == {"inconclusive"}


@pytest.mark.parametrize("run", [r1(steps=0), f1(steps=0), r1(lam=1e-30, steps=20)])
def test_the_weights_are_not_called_bounded_without_steps_or_a_felt_penalty(run):
    assert verdicts(run, "weight-bound", "bounded-weights") == ["inconclusive"] * 2


def test_digits_as_coarse_as_the_bound_do_not_test_it():
    assert verdicts(dataclasses.replace(r1(lam=1, steps=5), resolution=0.5), "weight-bound") == [
        "inconclusive"
    ]


def test_a_lemma_with_only_a_loose_bound_is_inconclusive():
    run = f1(steps=5)
    saturated = pv.train(run.problem, run.method, 5, 100 * run.start)
    assert verdict(run, "hidden-gradient-bound") == "holds"
    finding = finding_on(evidence_for(saturated), "hidden-gradient-bound")
    assert finding.rhs > 1000 * finding.lhs
    assert finding.verdict == "inconclusive"


def test_what_the_selection_of_eta_makes_true_says_so_also_once_saved(tmp_path):
    given = r1(steps=50)
    select_step_size(given.problem, 50, given.start, pv.Batch).run.save(tmp_path / "run.npz")
    report = pv.check(pv.load(tmp_path / "run.npz"))
    marked = {finding.claim for finding in report if "η was selected" in finding.explanation}
    assert marked == {"finite", "monotone", "weight-bound", "bounded-weights"}
    assert not any("selected" in finding.explanation for finding in pv.check(given))
