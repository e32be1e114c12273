"""Ctrl-C stops compiled work. Left alone, each job here would outlast the timeout many times over."""

import subprocess
import sys

import pytest

SCRIPT = """
import os, signal, threading
import numpy as np
import pgdverify as pv

signal.signal(signal.SIGINT, signal.default_int_handler)
data = pv.Dataset(np.ones(({samples}, 1)), np.zeros({samples}))
problem = pv.Problem(pv.{model}, data, pv.L2(0.01))
starts = np.zeros(({runs}, problem.size))
train_many, method = pv.train_many, pv.{method}(1e-9)
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    train_many(problem, method, {steps}, starts, threads={threads})
except KeyboardInterrupt:
    print("stopped")
"""
JOBS = {
    "many brief steps": ("FeedForward(3)", "Online", 1000, 10**7, 1, 1),
    "one huge batch step": ("FeedForward(300_000)", "Batch", 10**6, 1, 1, 1),
    "one huge epoch": ("FeedForward(300_000)", "Online", 10**6, 1, 1, 1),
    "a long sequence": ("RecurrentNeuron()", "Batch", 10**6, 10**6, 1, 1),
    "packs on two threads": ("FeedForward(100)", "Online", 10**6, 10**4, 128, 2),
}


@pytest.mark.parametrize("job", JOBS)
def test_ctrl_c_stops(job):
    names = ("model", "method", "samples", "steps", "runs", "threads")
    script = SCRIPT.format(**dict(zip(names, JOBS[job], strict=True)))
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=20)
    assert result.stdout == "stopped\n", result.stderr
