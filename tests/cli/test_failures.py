"""Status 1 means a violation, so no failure may have it."""

import os
import subprocess
import sys

import pytest

from pgdverify.cli.main import COMMANDS


class Panic(BaseException):
    """As a library in Rust raises it."""


@pytest.mark.parametrize("error", [ValueError("unforeseen"), Panic("unforeseen"), SystemExit("unforeseen")])
@pytest.mark.parametrize("command", COMMANDS)
def test_an_unforeseen_exception_exits_2_with_its_traceback(cli, monkeypatch, command, error):
    def fail(arguments):
        raise error

    monkeypatch.setattr(f"pgdverify.cli.{command}_command.run", fail)
    result = cli(command, *["proof.json"] * (command == "verify"))
    assert (result.status, result.out) == (2, "")
    assert f"{type(error).__name__}: unforeseen" in result.err


def test_a_failure_at_import_exits_2():
    environment = os.environ | {"PGDVERIFY_INSTRUCTIONS": "abacus"}
    command = [sys.executable, "-m", "pgdverify", "check"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, "abacus" in done.stderr) == (2, True)


def test_a_complaint_that_cannot_be_written_exits_2(cli, monkeypatch):
    with open(os.devnull) as unwritable, monkeypatch.context() as patched:
        patched.setattr(sys, "stderr", unwritable)
        assert cli("check missing.csv").status == 2
