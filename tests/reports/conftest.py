import contextlib
import io
import shlex
from typing import NamedTuple

import pytest

from pgdverify.cli.main import main

NAME = "<img src=x onerror=alert(1)> $a^$ &amp; {{ 7 }} [red] " + "long" * 20 + ".csv"
COLUMN = "=1+1</td><script>alert(1)</script>"
FILE = shlex.join([NAME, "--target", COLUMN, "--model", "recurrent", "--steps", "30"])
COMMANDS = {
    "passing": "check --data or --slope 0.8 --eta 0.5",
    "failing": "check --data parity --no-bias --eta 0.8 --beta 0.001 --lambda 0.001 --all",
    "own file": f"check {FILE} --eta 1 --scale",
    "sweep": f"sweep {FILE} --eta 0.1,100 --lambda 0.01,0.1 --seeds 3 --csv runs.csv",
    "prove": "prove --data or --slope 0.8 --eta 0.5",
    "reproduce": "reproduce",
}


class Output(NamedTuple):
    status: int
    terminal: str
    page: str


class Outputs(dict):
    """What each of COMMANDS prints at 80 columns and writes to --html, run when first asked for."""

    name, column = NAME, COLUMN

    def __init__(self, folder):
        self.folder = folder
        (folder / NAME).write_text(f"a,b,{COLUMN}\n0,0,0\n0,1,1\n1,0,1\n1,1,1\n")

    def run(self, line):
        printed, page = io.StringIO(), self.folder / "page.html"
        page.unlink(missing_ok=True)
        with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(printed):
            patch.chdir(self.folder)
            patch.setenv("COLUMNS", "80")
            status = main(shlex.split(line))
        return Output(status, printed.getvalue(), page.read_text("utf-8") if page.exists() else "")

    def __missing__(self, kind):
        self[kind] = self.run(f"{COMMANDS[kind]} --html page.html")
        return self[kind]


@pytest.fixture(scope="session")
def outputs(tmp_path_factory):
    return Outputs(tmp_path_factory.mktemp("outputs"))


@pytest.fixture(scope="session")
def kinds():
    return list(COMMANDS)
