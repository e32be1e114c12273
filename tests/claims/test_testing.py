"""pgdverify.testing, as a user's own test file meets it."""

import subprocess
import sys
import textwrap
from unittest import SkipTest

import pytest
from support.cases import f1, f2, r1, r2

import pgdverify as pv
from pgdverify.checking.catalogue import every_claim


def test_every_claim_has_an_assertion():
    for claim in every_claim(lemmas=True).values():
        name = f"assert_{claim.name.replace('-', '_')}"
        assert getattr(pv.testing, name).__name__ == name
    assert not hasattr(pv.testing, "assert_nonsense")


def test_undecided_is_a_skip_with_its_reason():
    with pytest.raises(SkipTest, match=r"inconclusive: .*proof"):
        pv.testing.assert_gradient_vanishes(f1())
    with pytest.raises(SkipTest, match="not-applicable: λ is 0"):
        pv.testing.assert_weight_bound(r1(lam=0))


def test_assert_theorems_fails_on_a_violation_and_never_skips():
    pv.testing.assert_theorems(f1())
    with pytest.raises(AssertionError, match="monotone is violated at step 28"):
        pv.testing.assert_theorems(f2())


@pytest.mark.parametrize("case", [r2, f2])
def test_a_failure_shows_both_sides_and_code_that_replays_it(case):
    run = case()
    finding = pv.check(run)["monotone"]
    with pytest.raises(AssertionError) as failure:
        pv.testing.assert_monotone(run)
    message, code = str(failure.value).split("Replay:\n")
    assert repr(finding.lhs) in message
    assert repr(finding.rhs) in message
    namespace = {}
    exec(textwrap.dedent(code), namespace)
    assert namespace["run"].error.tolist() == run.error.tolist()


def test_a_users_file_gets_one_selectable_test_for_each_claim(tmp_path):
    source = """
        import pgdverify as pv

        problem = pv.Problem(pv.RecurrentNeuron(), pv.datasets.logical_or(), pv.L2(0.01))

        @pv.testing.parametrize_with_claims([pv.train(problem, pv.Batch(eta), 50) for eta in (0.5, 40)])
        def test_theorems(run, check):
            check(run)
    """
    (tmp_path / "test_mine.py").write_text(textwrap.dedent(source))
    command = [sys.executable, "-m", "pytest", "-rA", "-k", "monotone or weights-converge or step-size"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "PASSED test_mine.py::test_theorems[run0-monotone]" in output
    assert "FAILED test_mine.py::test_theorems[run1-monotone]" in output
    assert "1 failed, 2 passed, 3 skipped" in output
