"""The lemmas' verdicts on correct runs: no false alarm, and no false comfort."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from support.cases import f1, f3, r1, r2, r3
from support.random_runs import random_run

import pgdverify as pv
from pgdverify.checking.catalogue import evidence_for, finding_on, theorem_of
from pgdverify.claims.claim import Role
from pgdverify.claims.report import Report
from pgdverify.papers.audit.catalogue import SYMBOLIC_CLAIMS
from pgdverify.papers.ding_wang.lemmas import LEMMAS as DING_WANG_LEMMAS
from pgdverify.papers.lemmas.catalogue import lemma_constants
from pgdverify.papers.shao_wu_liu import measures
from pgdverify.papers.shao_wu_liu.lemmas import LEMMAS as SHAO_WU_LIU_LEMMAS

# These follow from a theorem, so they fail with it. The others are true of every correct run.
FOLLOWS_FROM = {
    "penalty-within-error": "monotone",
    "inner-weight-bound": "monotone",
    "steps-vanish": "weights-converge",
    "inner-gradient-vanishes": "gradient-vanishes",
}


def lemmas_of(run):
    evidence, theorem = evidence_for(run), theorem_of(run)
    names = [claim.name for claim in theorem.claims(run.problem, lemmas=True) if claim.role is Role.LEMMA]
    findings = theorem.findings(evidence, names)
    return Report("", findings, constants=lemma_constants(evidence, names), evidence=evidence)


def other_than(verdict, report):
    return {finding.claim: finding.verdict for finding in report if finding.verdict != verdict}


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_no_false_alarm_on_random_runs(first):
    for seed in range(first, first + 50):
        report = lemmas_of(random_run(seed))
        for finding in report.violations:
            assert finding.claim in FOLLOWS_FROM, (seed, finding)
            assert finding_on(report.evidence, FOLLOWS_FROM[finding.claim]).verdict == "violated", seed
        assert not any("nan" in finding.explanation for finding in report), seed


def test_every_lemma_holds_on_the_recurrent_experiment():
    report = pv.check(r1(), lemmas=True)
    assert all(report[claim.name].verdict == "holds" for claim in DING_WANG_LEMMAS)
    assert all(report[c.name].verdict == "proved" for c in SYMBOLIC_CLAIMS if c.paper == "recurrent")
    assert len({finding.claim for finding in report}) == len(report.findings)
    whole, output, feedback = (report.constants[name] for name in ("C", "C(21)", "C(22)"))
    np.testing.assert_allclose(output.per_step + feedback.per_step, whole.per_step, rtol=1e-9, atol=1e-15)
    assert output.bound + feedback.bound == pytest.approx(whole.bound, rel=1e-12)


def test_only_the_limits_and_the_sums_are_undecided_on_the_online_experiment():
    report = lemmas_of(f1())
    sums = ["descent-sum", "gradient-squares-sum", "sequence-premises"]
    undecided = ["inner-gradient-vanishes", "limit-point-premises", *sums]
    assert other_than("holds", report) == dict.fromkeys(undecided, "inconclusive")
    assert list(report.constants) == [f"C{number}" for number in range(1, 9)]
    assert all(0 < c.observed < c.bound < np.inf for c in report.constants.values())


def test_a_proved_limit_settles_the_lemmas_that_follow_from_it():
    run, names = r1(steps=100), ("steps-vanish", "limit-point-premises")
    assert {lemmas_of(run)[name].verdict for name in names} == {"inconclusive"}
    report = pv.check(run, lemmas=True, prove=True, time_limit=1e6)
    assert {report[name].verdict for name in names} == {"proved"}
    assert report.ok


def test_the_default_report_has_no_lemma():
    report = pv.check(r1(steps=5))
    assert not any(claim.name in report for claim in DING_WANG_LEMMAS)
    assert list(report.constants) == ["C"]


def test_a_lemma_that_fails_with_its_hypothesis_names_it():
    finding = lemmas_of(r2())["penalty-within-error"]
    assert (finding.verdict, finding.step, finding.unmet) == ("violated", 0, ("step-size",))
    assert finding.lhs == pytest.approx(0.8460850538641572)
    assert other_than("holds", lemmas_of(r3())) == {
        "descent-sum": "inconclusive",
        "feedback-remainder-bound": "inconclusive",
        "step-squares-sum": "unmet",
        "steps-vanish": "violated",
        "penalty-within-error": "violated",
        "limit-point-premises": "unmet",
    }


def test_lemma_5_4_is_unmet_where_beta_is_too_small():
    finding = lemmas_of(f3())["step-condition-persists"]
    assert (finding.verdict, finding.step) == ("unmet", 18)


def test_rounding_does_not_break_the_equality_in_5_6(monkeypatch):
    run, claim, below = f1(steps=2), "step-sizes-fall", 0
    monkeypatch.setattr(pv.Online, "step_sizes", lambda self, n: 1 / (1 / self.eta + n * self.beta))
    for eta, beta in np.random.default_rng(0).uniform(0.01, 1, (300, 2)):
        method = pv.Online(eta, beta)
        below += method.step_sizes(1) < eta / (1 + eta * beta)
        assert finding_on(evidence_for(replace(run, method=method)), claim).verdict == "holds"
    assert below


def test_nothing_falls_like_1_over_n_with_a_constant_step_size():
    report = lemmas_of(f1(beta=0, steps=20))
    falling = ["step-sizes-fall", "update-squares-sum", "gradient-squares-sum", "epoch-move-bound"]
    assert {report[name].verdict for name in [*falling, "sequence-premises"]} == {"unmet"}
    assert report.ok


@pytest.mark.parametrize("case", [r1, f1])
def test_no_steps_decide_nothing(case):
    report = lemmas_of(case(steps=0))
    assert not other_than("inconclusive", report)
    assert not report.constants


def test_no_lemma_about_every_step_holds_on_a_run_that_overflows():
    held = [f.claim for f in lemmas_of(r3(steps=2000)) if f.verdict == "holds"]
    assert held == ["sensitivity-sum"]


def test_a_move_whose_square_overflows_is_not_taken_for_a_long_one():
    assert lemmas_of(random_run(23371))["epoch-move-bound"].verdict == "inconclusive"


def test_a_frozen_run_has_not_converged():
    report = lemmas_of(r1(eta=1e-30, steps=10))
    assert {report[name].verdict for name in ("steps-vanish", "input-change-bound")} == {"inconclusive"}


def test_lemmas_without_a_meaning_are_not_applicable():
    def left_out(run):
        return {finding.claim for finding in lemmas_of(run) if finding.verdict == "not-applicable"}

    run, network = r1(steps=20), f1(steps=0).problem
    assert left_out(r1(lam=0, steps=20)) == {"penalty-within-error"}
    assert left_out(f1(lam=0, steps=20)) == {"inner-weight-bound"}
    assert not other_than("not-applicable", lemmas_of(pv.observe(run.problem, None, run.weights)))
    assert left_out(pv.train(network, pv.Batch(0.1), 20)) == {
        "sensitivity-sum",
        "input-change-bound",
        "error-change-terms",
        "output-remainder-bound",
        "feedback-remainder-bound",
    }
    bowl = pv.Objective(lambda w: w @ w, lambda w: 2 * w, size=2, penalty=pv.L2(0.1))
    assert not other_than("not-applicable", lemmas_of(pv.train(bowl, pv.Batch(0.1), 5)))


def test_an_exact_fit_raises_no_alarm():
    inputs = np.random.default_rng(0).uniform(-1, 1, (6, 2))
    problem = pv.Problem(
        pv.RecurrentNeuron(pv.Identity()), pv.Dataset(inputs, inputs @ [0.3, -0.7]), pv.L2(0)
    )
    run = pv.train(problem, pv.Batch(0.1), 6000)
    assert run.error[-1] < 1e-28
    report = lemmas_of(run)
    assert report.ok
    assert report["error-change-terms"].verdict == "holds"


def test_the_proofs_step_decides_where_the_bound_on_its_constant_overflows():
    rng = np.random.default_rng(0)
    data = pv.Dataset(rng.uniform(-1, 1, (3000, 1)), rng.uniform(0, 1, 3000))
    problem = pv.Problem(pv.RecurrentNeuron(), data, pv.L2(0.01))
    report = lemmas_of(pv.train(problem, pv.Batch(1e-4), 5, start=[6, 1, 1]))
    assert report.constants["C(13)"].bound == np.inf
    assert report["input-change-bound"].verdict == "holds"
    assert report["descent-sum"].verdict == "inconclusive"
    assert "first 16 samples" in report["sensitivity-sum"].explanation


def test_a_subset_of_an_epoch_is_stated(monkeypatch):
    names = ("hidden-output-change", "inner-gradient-change")
    assert not any("Checked" in lemmas_of(f1(steps=5))[name].explanation for name in names)
    monkeypatch.setattr(measures, "WITHIN_EPOCH_OPERATIONS", 0)
    assert all("after every 4 updates (1 of" in lemmas_of(f1(steps=5))[name].explanation for name in names)


def test_the_measurements_do_not_keep_a_run_alive():
    run = f1(steps=5)
    lemmas_of(run)
    reference = weakref.ref(run)
    del run
    gc.collect()
    assert reference() is None


def test_every_formula_can_be_set():
    mathtext = pytest.importorskip("matplotlib.mathtext")
    for statement in (claim.statement for claim in DING_WANG_LEMMAS + SHAO_WU_LIU_LEMMAS):
        assert mathtext.MathTextParser("path").parse(f"${statement.formula}$").width > 0
