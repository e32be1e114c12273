"""Time `read_table` beside `pandas.read_csv`, and check that both give the same numbers."""

import argparse
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import pgdverify as pv
from benchmarks.timing import milliseconds, print_table, race


def compare(label: str, path: Path, seconds: float, **dialect: str) -> list[str]:
    """pandas is told the dialect, and `read_table` finds it. Imports are not timed."""
    calls = {
        "ours": lambda: pv.read_table(path, -1, drop_missing=True),
        "pandas": lambda: pd.read_csv(path, **dialect),
    }
    data, frame = calls["ours"](), calls["pandas"]()
    np.testing.assert_allclose(np.c_[data.inputs, data.targets], frame.dropna(), rtol=1e-12)
    row = [label]
    for clock in (time.process_time, time.perf_counter):
        best = race(calls, seconds, clock)
        row += [*map(milliseconds, best.values()), f"{best['ours'] / best['pandas']:.2f}"]
    return row


def first_call(path: Path) -> float:
    """The CPU time of a new process's first call, with all its imports."""
    code = (
        "import sys, time; start = time.process_time(); import pgdverify; "
        "pgdverify.read_table(sys.argv[1], -1); print(time.process_time() - start)"
    )
    return min(float(subprocess.check_output([sys.executable, "-c", code, path])) for _ in range(3))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reading", description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="default: a million")
    parser.add_argument("--seconds", type=float, default=3, help="time spent on each figure (default: 3)")
    parser.add_argument("--clean-only", action="store_true", help="leave out the other spellings")
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(arguments.rows, 5)).round(5), list("abcdy"))
    holed = table.with_columns(y=pl.when(pl.col("y") < 2).then("y"))
    wide = pl.DataFrame(rng.normal(size=(500, 2000)), orient="row")
    cases = [
        ("clean", table, {}, {}),
        (
            "Windows line ends and byte-order mark",
            table,
            {"line_terminator": "\r\n", "include_bom": True},
            {},
        ),
        ("decimal commas", table, {"separator": ";", "decimal_comma": True}, {"sep": ";", "decimal": ","}),
        ("empty cells in the last column", holed, {}, {}),
        ("an empty line in the middle", table, {}, {}),
        ("500 rows of 2,000 columns", wide, {}, {}),
    ][: 1 if arguments.clean_only else None]
    print(", ".join(f"{name} {version(name)}" for name in ("pandas", "Polars")))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        rows = []
        for label, frame, written, dialect in cases:
            frame.write_csv(path, **written)
            if "empty line" in label:
                lines = path.read_bytes().splitlines(keepends=True)
                path.write_bytes(b"".join([*lines[: len(lines) // 2], b"\n", *lines[len(lines) // 2 :]]))
            rows.append(compare(label, path, arguments.seconds, **dialect))
        print_table(["CSV", "CPU", "pandas", "ratio", "elapsed", "pandas", "ratio"], rows)
        table.head(5).write_csv(path)
        print(f"\nFive rows in a new process: {milliseconds(first_call(path))} of CPU.")


if __name__ == "__main__":
    main()
