"""Proofs from several threads, which share python-flint's one precision."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Barrier
from types import SimpleNamespace

import pytest
from flint import ctx
from support.proofs import case_r1

import pgdverify as pv
from pgdverify.proofs.budget import Budget
from pgdverify.verifier import precision


@pytest.mark.parametrize("callers_bits", [10, 53])
def test_threads_get_the_serial_results_and_leave_the_precision_as_it_was(callers_bits, tmp_path):
    problem = pv.Problem(pv.FeedForward(1, bias=False), pv.Dataset([[1], [-1]], [1, 0]), pv.L2(0.1))
    runs = [case_r1(steps=50), pv.train(problem, pv.Online(0.8, 0.2), 20, seed=0)] * 2

    def work(number, start=lambda: None):
        start()
        pv.prove(runs[number]).save(path := tmp_path / f"{number}.json")
        verdict = pv.check(runs[number], prove=True)["weights-converge"].verdict
        return path.read_bytes(), pv.verify(path).complete, verdict

    serial = [work(0), work(1)]
    assert [result[1:] for result in serial] == [(True, "proved")] * 2
    with ctx.workprec(callers_bits), ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4), [Barrier(4).wait] * 4)) == serial * 2
        assert ctx.prec == callers_bits


def test_waiting_for_arb_spends_none_of_a_time_limit(monkeypatch):
    now = [0.0]

    @contextmanager
    def busy_for_an_hour():
        now[0] += 3600
        yield

    monkeypatch.setattr(precision, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(precision, "_turn", busy_for_an_hour())
    budget = Budget(60)
    with precision.working_precision(128):
        now[0] += 1
    assert budget.remaining == pytest.approx(59)


def test_no_proof_sets_the_precision_without_taking_its_turn():
    root = Path(pv.__file__).parent
    sources = [*root.glob("proofs/*.py"), *root.glob("verifier/*.py")]
    assert [p.name for p in sources if "ctx." in p.read_text(encoding="utf-8")] == ["precision.py"]
