"""Problems for sweeps, and the comparison of their rows with `check`."""

import numpy as np
import pytest

import pgdverify as pv
from pgdverify.sweeps.rows import CLAIM_NAMES, NO_STEP, VERDICTS, WITH_MARGIN

OR = pv.Problem(pv.RecurrentNeuron(pv.Logistic(0.8)), pv.datasets.logical_or(), pv.L2(0.01))
PARITY = pv.Problem(pv.FeedForward(3), pv.datasets.parity(3), pv.L2(0.001))


def assert_row_is_checks(row, run):
    report = pv.check(run)
    for claim in CLAIM_NAMES:
        finding = report[claim]
        step = None if row["step"][claim] == NO_STEP else row["step"][claim]
        assert (claim, VERDICTS[row["verdict"][claim]], step) == (claim, finding.verdict, finding.step)
        if claim in WITH_MARGIN:
            margin = np.nan if finding.margin is None else finding.margin
            # With free biases, check sums the penalised weights' squares in another order.
            reordered = claim == "weight-bound" and not run.problem.penalised.all()
            rounding = 1e-13 * run.weight_norm[np.isfinite(run.weight_norm)].max(initial=0) * reordered
            assert row["margin"][claim] == pytest.approx(margin, rel=0, abs=rounding, nan_ok=True), claim
    constant = report.evidence.constant
    np.testing.assert_array_equal(row["constant"], constant.observed)
    np.testing.assert_allclose(row["constant_bound"], constant.bound, rtol=1e-11)
    np.testing.assert_array_equal(row["final"], run.final)
    ends = [run.error[0], run.error[-1], run.gradient_norm[-1], run.weight_norm[-1]]
    names = ["start_error", "final_error", "final_gradient_norm", "final_weight_norm"]
    np.testing.assert_array_equal([row[name] for name in names], ends)


def assert_equals_check(result):
    for index, row in enumerate(result.rows):
        assert_row_is_checks(row, result.run(index))


def assert_same_rows(first, second):
    assert first.rows.tobytes() == second.rows.tobytes()
