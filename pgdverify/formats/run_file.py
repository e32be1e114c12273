"""Writing a run's .npz file, which `storage.load` reads. docs/formats.md defines the format."""

import io
import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.errors import InputError
from pgdverify.files import write_atomically
from pgdverify.kernels.jobs import History
from pgdverify.methods import Method
from pgdverify.problems.error_function import ErrorFunction
from pgdverify.problems.problem import Problem
from pgdverify.version import VERSION

FORMAT = 1
HEADER = "pgdverify_run"
# A run's attributes that go into the header, and those that are arrays of the file.
FACTS = ("observed", "precision", "resolution", "reduction", "seed", "notes")
ARRAYS = ("start", "final", *History._fields)
# 8 MB. A trained run's longer path is left to be trained again.
MOST_STORED_WEIGHTS = 1 << 20


def write(
    path: str | os.PathLike[str],
    problem: ErrorFunction,
    method: Method | None,
    facts: Mapping[str, object],
    arrays: Mapping[str, Floats],
) -> None:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path is a {type(path).__name__}; give a file's path, such as run.npz")
    header = {
        "format": FORMAT,
        "release": VERSION,
        "compiled": isinstance(problem, Problem),
        "description": problem.describe(),
        "problem": problem.settings(),
        "method": None if method is None else method.settings(),
        **facts,
    }
    members: dict[str, Any] = dict(arrays)
    if isinstance(problem, Problem):
        header["data_notes"] = problem.data.notes
        members |= {"inputs": problem.data.inputs, "targets": problem.data.targets}
    # A seed may be one of NumPy's integers.
    members[HEADER] = np.array(json.dumps(header, default=np.generic.item))
    content = io.BytesIO()
    np.savez(content, **members)
    write_atomically(path, content.getvalue())
