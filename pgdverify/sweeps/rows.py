"""What is kept about each run of a sweep: one row of a structured array."""

import numpy as np
from numpy.typing import NDArray

from pgdverify.claims.boundedness import WEIGHT_BOUND
from pgdverify.claims.descent import DESCENT
from pgdverify.claims.monotone import FINITE, MONOTONE
from pgdverify.claims.step_size import STEP_SIZE
from pgdverify.errors import InputError
from pgdverify.findings import Verdict

type Rows = NDArray[np.void]
type Flags = NDArray[np.bool_]
type Integers = NDArray[np.int64]

CLAIM_NAMES = (STEP_SIZE, FINITE.name, MONOTONE.name, DESCENT, WEIGHT_BOUND.name)
VERDICTS = tuple(Verdict)
"""A row holds a verdict's place in this tuple, so stored sweeps depend on the order."""
NO_STEP = -1

MEASURES = (
    "constant",
    "constant_bound",
    "safe_eta",
    "start_error",
    "final_error",
    "final_gradient_norm",
    "final_weight_norm",
)
WITH_MARGIN = (STEP_SIZE, MONOTONE.name, WEIGHT_BOUND.name)
"""The margin of `descent` depends on a bound that is known only after the run, and `finite` has none."""


def row_type(size: int) -> np.dtype[np.void]:
    """`row["verdict"]["monotone"]`, and likewise "step" and "margin"; then MEASURES, and the final weights."""
    return np.dtype(
        [
            ("verdict", [(name, "u1") for name in CLAIM_NAMES]),
            ("replayed", "?"),
            ("step", [(name, "<i8") for name in CLAIM_NAMES]),
            ("margin", [(name, "<f8") for name in WITH_MARGIN]),
            *((name, "<f8") for name in MEASURES),
            ("final", "<f8", (size,)),
        ]
    )


def code(verdict: str) -> int:
    if not isinstance(verdict, str) or verdict not in VERDICTS:
        raise InputError(f"verdict is {verdict!r}; use one of {', '.join(VERDICTS)}")
    return VERDICTS.index(Verdict(verdict))


def require_claim(claim: str) -> str:
    if not isinstance(claim, str) or claim not in CLAIM_NAMES:
        raise InputError(
            f"claim is {claim!r}; use one of {', '.join(CLAIM_NAMES)}. The others need check on a whole run"
        )
    return claim


def failure(claim: str) -> Verdict:
    """The verdict of a run on which the claim is false."""
    return Verdict.UNMET if require_claim(claim) == STEP_SIZE else Verdict.VIOLATED


def failing(rows: Rows, claim: str) -> Flags:
    verdict = code(failure(claim))
    flags: Flags = rows["verdict"][claim] == verdict
    return flags
