"""The time limit ends any work, from any caller. A limit that failed would hang these tests."""

import faulthandler
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import flint
import pytest
import sympy

import pgdverify as pv
from pgdverify.formulas.enclosure import enclose
from pgdverify.formulas.time_limit import last_answer


def test_one_endless_integer_operation_is_stopped_off_the_main_thread():
    x = sympy.Symbol("x")
    endless = sympy.Pow(9, 9**10, evaluate=False)
    with ThreadPoolExecutor(2) as pool:
        slow = pool.submit(pv.check_derivative, endless, x, 0, time_limit=0.2)
        quick = pool.submit(pv.check_derivative, "x^2", "x", "2*x", time_limit=3600)
    assert slow.result().verdict == "inconclusive"
    assert "Undecided after 0.2 s" in slow.result().explanation
    assert quick.result().verdict == "proved"


def test_threads_each_get_their_own_answer_and_leave_the_precision_alone():
    before, point = flint.ctx.prec, {sympy.Symbol("x"): sympy.Rational(1, 3)}

    def work(n):
        balls = [enclose(sympy.exp(sympy.Symbol("x") + k), point) for k in range(20)]
        finding = pv.check_derivative(f"{n}*x", "x", "-1", time_limit=3600)
        return finding.rhs, min(ball.rel_accuracy_bits() for ball in balls) > 300

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(work, range(8))) == [(n, True) for n in range(8)]
    assert flint.ctx.prec == before


def test_the_last_answer_survives_the_limit_and_the_worker_is_gone():
    def work():
        yield "early"
        yield os.getpid()
        # Brings the worker's limit forward to now, however long it took to get here.
        faulthandler.dump_traceback_later(0.001, exit=True)
        while True:
            pass

    worker = last_answer(3600, work)
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_a_failure_is_not_taken_for_a_verdict_or_a_timeout():
    with pytest.raises(ChildProcessError, match="ZeroDivisionError"):
        last_answer(3600, lambda: iter([1 / 0]))
    with pytest.raises(ChildProcessError, match="status 3"):
        last_answer(3600, lambda: os._exit(3))


def test_a_script_without_a_main_guard_runs_once_and_leaves_no_noise(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import pgdverify as pv\nprint('start')\n"
        "print(pv.check_derivative('x^2', 'x', 'x', time_limit=3600).verdict)\n"
    )
    environment = os.environ | {"PYTHONPATH": os.path.dirname(pv.__path__[0])}
    done = subprocess.run(
        [sys.executable, "-X", "dev", script], capture_output=True, text=True, env=environment, check=True
    )
    assert (done.stdout, done.stderr) == ("start\nviolated\n", "")
