"""Objectives, their runs and their reports come back from a pickle, as a process pool needs."""

import copy
import pickle
import threading

import numpy as np
import pytest

import pgdverify as pv


def callables(penalty):
    return pv.Objective(lambda w: (w - 1) @ (w - 1), lambda w: 2 * (w - 1), 2, penalty)


def from_torch():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    module = torch.nn.Linear(1, 1)
    return pv.Objective.from_torch(
        module, torch.nn.MSELoss(), [[0.3]], [[1.0]], lambda m: m.weight.sum() ** 2
    )


def from_jax():
    pytest.importorskip("jax")
    return pv.Objective.from_jax(
        lambda p, y: (p["a"] - y) ** 2, {"a": 1.0}, pv.L2(0.1), args=(np.array(0.1),)
    )


KINDS = {
    "no penalty": lambda: callables(None),
    "L2": lambda: callables(pv.L2(0.01)),
    "summed formula": lambda: callables("0.1 * w^4"),
    "joint formula": lambda: callables("0.1 * (w[0]^2 + 2 * w[1]^2)"),
    "pair": lambda: callables((lambda w: w @ w, lambda w: 2 * w)),
    "sympy": lambda: pv.Objective.from_sympy("(a - 1)^2 + cosh(b)", "a, b"),
    "torch": from_torch,
    "jax": from_jax,
}


@pytest.mark.parametrize("kind", KINDS)
def test_results_come_back_and_give_the_same_findings(kind):
    objective = KINDS[kind]()
    run = pv.train(objective, pv.Batch(0.1), 3)
    report = pv.check(run)
    objective_back, run_back, report_back = pickle.loads(pickle.dumps((objective, run, report)))
    assert run_back.problem is objective_back
    assert pv.check(run_back).findings == report_back.findings == report.findings
    assert objective_back.hessian(run.final).tolist() == objective.hessian(run.final).tolist()


def test_a_copy_needs_no_pickle():
    lock = threading.Lock()
    objective = pv.Objective(lambda w: lock.locked() + w @ w, lambda w: 2 * w, 1)
    assert copy.deepcopy(objective).error([3]) == 9
