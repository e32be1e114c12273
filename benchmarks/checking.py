"""Times `check` over `train` on long runs, in CPU time: python -m benchmarks.checking"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pgdverify as pv
from benchmarks.timing import milliseconds, one_core, print_table, race
from benchmarks.workloads import WORKLOADS

# The workloads with one run, each made long.
ENTRIES = {"W1": 1_000_000, "W3": 1_000_000, "W5": 100, "W6": 300}


def rows() -> Iterator[list[str]]:
    for name, entries in ENTRIES.items():
        workload = replace(WORKLOADS[name], entries=entries)
        train = workload.ours().train
        training, checking = race({"train": train, "check": partial(pv.check, train())}, seconds=0).values()
        yield [
            workload.describe(),
            milliseconds(training),
            milliseconds(checking),
            f"{checking / training:.1f}×",
        ]


with one_core():
    print_table(("run", "train", "check", "ratio"), rows())
