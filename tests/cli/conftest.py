import json
import math
from typing import NamedTuple

import pytest

from pgdverify.cli import progress_bars
from pgdverify.cli.main import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)

    def verdicts(self, report=0):
        return {finding["claim"]: finding["verdict"] for finding in self.json["reports"][report]["findings"]}


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs a command line in an empty folder, at 80 columns."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    # A slow machine would write progress to standard error.
    monkeypatch.setattr(progress_bars, "LOG_SECONDS", math.inf)

    def run(line, *more):
        status = main([*line.split(), *more])
        return Result(status, *capsys.readouterr())

    return run
