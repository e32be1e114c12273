"""A printed command gives the same words to a real shell, whatever the user's names hold."""

import csv
import html
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from pgdverify.reports.shell import pasteable

AWKWARD = [
    "mass\n(kg)",
    "-5%s\t\\n!x",
    "it's\r\n\"$HOME\" `id`'\"'\"'",
    "\x1b[2J\x017",
    "体重\N{NO-BREAK SPACE}é  \N{RIGHT-TO-LEFT OVERRIDE}",
    "caf\udce9",
    "",
]


def words_of(command, shell="sh"):
    printed = subprocess.run([shell, "-c", f"printf '%s\\0' {command}"], capture_output=True, check=True)
    return os.fsdecode(printed.stdout).split("\0")[:-1]


@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
@pytest.mark.parametrize(("shell", "words"), [("sh", AWKWARD), ("bash", [*AWKWARD, "last\n\n", "\n'"])])
def test_any_word_survives(shell, words, encoding):
    shown = pasteable(shlex.join(words), encoding)
    assert shown.encode(encoding).decode(encoding).isprintable()
    assert words_of(shown, shell) == words


def test_a_plain_command_stays_as_it_is():
    command = shlex.join(["pgdverify", "check", "my data.csv", "--target", "it's 体重"])
    assert pasteable(command) == command


@pytest.mark.parametrize("command", ["check --eta 1", "sweep --eta 1000 --seeds 2"])
@pytest.mark.parametrize("column", ["mass\n(kg)", '-体重\'s  "net" ' + "long " * 20 + "name"])
def test_the_terminals_command_runs(cli, command, column):
    with open("-a\tb.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["x", column], [0.5, 0], [0.25, 1], [2, 1]])
    first = cli(f"{command} --method batch --steps 5", f"--target={column}", "./-a\tb.csv")
    shown = re.search("pgdverify check .*", first.out)[0]
    again = cli("", *words_of(shown)[1:])
    assert again.status == first.status == command.startswith("sweep")
    assert shown in again.out or command.startswith("sweep")


def test_the_pages_commands_run(cli):
    Path("a.csv").write_text('x,"mass\n(kg)"\n0.5,0\n0.25,1\n2,1\n')
    cli("sweep a.csv --method batch --eta 1000 --seeds 2 --steps 5 --html a.html --target", "mass\n(kg)")
    blocks = re.findall("<pre>(.*?)</pre>", Path("a.html").read_text("utf-8"), flags=re.S)
    commands = [words_of(html.unescape(re.sub("</?span>", "", block))) for block in blocks]
    assert {words[1] for words in commands} == {"check", "sweep"}
    assert [cli("", *words[1:]).status for words in commands] == [1] * len(commands)
