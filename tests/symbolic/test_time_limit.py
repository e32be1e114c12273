"""The time limit ends any work, from any caller. A limit that failed would hang these tests."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import sympy

import pgdverify as pv
from pgdverify.symbolic.time_limit import last_answer


def test_one_endless_integer_operation_is_stopped_off_the_main_thread():
    x = sympy.Symbol("x")
    endless = sympy.Pow(9, 9**10, evaluate=False)
    with ThreadPoolExecutor(2) as pool:
        slow = pool.submit(pv.check_derivative, endless, x, 0, time_limit=0.2)
        quick = pool.submit(pv.check_derivative, "x^2", "x", "2*x")
    assert slow.result().verdict == "inconclusive"
    assert "Undecided after 0.2 s" in slow.result().explanation
    assert quick.result().verdict == "proved"


def test_the_last_answer_survives_the_limit_and_the_worker_is_gone():
    def work():
        yield "early"
        yield os.getpid()
        while True:
            pass

    worker = last_answer(0.3, work)
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_a_failure_is_not_taken_for_a_verdict_or_a_timeout():
    with pytest.raises(ChildProcessError, match="ZeroDivisionError"):
        last_answer(60, lambda: iter([1 / 0]))
    with pytest.raises(ChildProcessError, match="status 3"):
        last_answer(60, lambda: os._exit(3))


def test_a_script_without_a_main_guard_runs_once_and_leaves_no_noise(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import pgdverify as pv\nprint('start')\nprint(pv.check_derivative('x^2', 'x', 'x').verdict)\n"
    )
    environment = os.environ | {"PYTHONPATH": os.path.dirname(pv.__path__[0])}
    done = subprocess.run(
        [sys.executable, "-X", "dev", script], capture_output=True, text=True, env=environment, check=True
    )
    assert (done.stdout, done.stderr) == ("start\nviolated\n", "")
