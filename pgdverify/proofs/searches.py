"""The statements that `prove` can seek. Each search is imported when it is asked for."""

from collections.abc import Callable
from typing import Any

lazy from pgdverify.proofs import batch, descent, online, stationary

# A search takes (run, budget) and its own keyword-only options, and returns a `Proof` or raises `Undecided`.
SEARCHES: dict[str, Callable[[], Callable[..., Any]]] = {
    "batch-convergence": lambda: batch.prove_convergence,
    "online-convergence": lambda: online.prove_convergence,
    "stationary-points": lambda: stationary.prove_stationary_points,
    "descent-from-box": lambda: descent.prove_descent,
}
