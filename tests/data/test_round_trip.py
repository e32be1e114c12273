"""Random tables come back as written, and a long file is read as a short one would be."""

import csv
import io
import subprocess
import sys

import numpy as np
import pytest

import pgdverify as pv
from pgdverify.data import delimited


@pytest.mark.parametrize("seed", range(60))
def test_round_trip(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(delimited, "LONG_FILE", 0)
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    values = rng.normal(size=(pick(3, 20, 230), pick(2, 3, 7, 7, 300))) * 10.0 ** pick(-7, 0, 4)
    values = pick(values, values.round(2), np.c_[values[:, 1:], values[:, 0] > 0])
    separator = pick(",", ";", "\t", "|", " ")
    mark = pick(".", ",") if separator in ";\t" else "."
    rows = [[repr(value).replace(".", mark) for value in row] for row in values.tolist()]
    if pick(True, True, False):
        rows = [[f"größe{i}" for i in range(values.shape[1])], *rows]
        if pick(True, False):
            rows = [
                [pick("Zoë", "Lee, Ann", 'a "b"', "O'Neil") if i else "who", *r] for i, r in enumerate(rows)
            ]
        rows = pick([], [["Results"], []]) + rows
    text = io.StringIO()
    quoting = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    csv.writer(text, delimiter=separator, lineterminator=pick("\n", "\r\n", "\r"), quoting=quoting).writerows(
        rows
    )
    (tmp_path / "a.csv").write_bytes(text.getvalue().encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252")))
    data = pv.read_table(tmp_path / "a.csv", -1)
    assert np.array_equal(np.c_[data.inputs, data.targets], values)


ROWS = {
    "points": ("a,b,y", "{n}.5,2,{n}"),
    "text first": ("who,b,y", "Al,{n}.5,1"),
    "text last": ("b,y,who", "{n}.5,1,Al"),
    "commas": ("a;b;y", "{n},5;2;1"),
    "quoted commas": ("a,b,y", '"{n},5",2,1'),
    "whole numbers": ("a;b;y", "{n};2;1"),
    "booleans": ("a,b,y", "True,{n}.5,1"),
    "spaces": ("a b y", "{n}.5 2 1"),
}
# Rows to put far down in each table, with | for its separator.
ODD_ROWS = [
    *["", "  ", "||", " | | ", "1|2", "1||2", "1|2|", "1|2|3|", "1|2|3|4", "NA|NA|NA", "1|2|3\r4|5|6"],
    *[
        "# 1|2|3",
        "Total|2|3",
        "A remark",
        "A remark||",
        '"1|2|3',
        '1|2|"3',
        '5" nail|2|3\n6" nail|2|3',
        '"1"2|2|3',
    ],
    *[
        f"{cell}|2|3"
        for cell in ["1.250", "1,250", '"1,5"', "1.234,5", "1 2", " 1 ", "1_0", "0x10", "1e", "1d3"]
    ],
    *[f"{cell}|2|3" for cell in ["1.5x", "+1", "-", "inf", "nan", "?", "true", "T", "0", "9007199254740993"]],
]


def outcome(path):
    try:
        data = pv.read_table(path, "y", drop_missing=True)
    except pv.InputError as error:
        return str(error)
    return data.inputs.tolist(), data.targets.tolist(), data.notes


@pytest.mark.parametrize("form", ROWS)
def test_a_long_file_is_read_as_a_short_one(tmp_path, monkeypatch, form):
    names, row = ROWS[form]
    separator = next(mark for mark in ",; " if mark in names)
    monkeypatch.setattr(delimited, "TOP_ROWS", 4)
    monkeypatch.setattr(delimited, "_sniff", lambda lines: separator)
    rows = [row.format(n=n) for n in range(8)]
    for odd in ODD_ROWS:
        for place in (6, 8):
            lines = [names, *rows[:place], odd.replace("|", separator), *rows[place:], ""]
            (path := tmp_path / "a.csv").write_bytes("\n".join(lines).encode())
            monkeypatch.setattr(delimited, "LONG_FILE", 10**9)
            expected = outcome(path)
            monkeypatch.setattr(delimited, "LONG_FILE", 0)
            assert outcome(path) == expected, lines


@pytest.mark.parametrize("form", ROWS)
def test_regular_rows_are_left_to_polars(tmp_path, monkeypatch, form):
    names, row = ROWS[form]
    (path := tmp_path / "a.csv").write_text("\n".join([names, *(row.format(n=n) for n in range(300)), "\n"]))
    expected = outcome(path)
    complete, tables = delimited._completed, []
    monkeypatch.setattr(delimited, "LONG_FILE", 0)
    monkeypatch.setattr(delimited, "_completed", lambda *given: tables.append(complete(*given)) or tables[0])
    assert outcome(path) == expected
    assert len(tables[0].rows) == 300


def test_libraries_are_imported_only_for_their_files(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n0.5,1\n")
    code = """
import sys, pgdverify.cli.main
try:
    pgdverify.cli.main.main(["check", "--data", "or", "--steps", "2"])
except SystemExit:
    pass
assert not {"chardet", "clevercsv", "polars", "python_calamine"} & sys.modules.keys()
pgdverify.read_table(sys.argv[1], "y")
assert not {"polars", "python_calamine"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.csv"], check=True, capture_output=True)
