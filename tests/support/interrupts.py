"""Ctrl-C during endless work. Everything is counted in CPU time, which other programs do not stretch."""

import subprocess
import sys

SCRIPT = """
import os, resource, signal, threading, time
import numpy as np
import pgdverify as pv

def interrupt():
    working.wait()
    began = time.process_time()
    while time.process_time() < began + 0.3:
        time.sleep(0.01)
    # The system ends a process that goes on regardless.
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 20,) * 2)
    os.kill(os.getpid(), signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
{setup}
working = threading.Event()
threading.Thread(target=interrupt, daemon=True).start()
try:
    working.set()
    {work}
except KeyboardInterrupt:
    print("stopped")
"""
# Only a deadlock, which uses no CPU time, gets this far.
DEADLOCKED = 900


def assert_ctrl_c_stops(setup, work):
    """`setup` should do a little of the same work, so that the interrupt does not land in an import."""
    command = [sys.executable, "-c", SCRIPT.format(setup=setup, work=work)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=DEADLOCKED)
    assert result.stdout == "stopped\n", (result.returncode, result.stderr)
