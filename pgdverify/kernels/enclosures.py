"""E in interval arithmetic, for the packages below `proofs`."""

from dataclasses import dataclass

import numpy as np

from pgdverify import kernels
from pgdverify.arguments import Floats
from pgdverify.kernels.network import Network


@dataclass(frozen=True, eq=False)
class _Ends:
    lower: Floats
    upper: Floats

    def __len__(self) -> int:
        return len(self.lower)


def error_ceilings(network: Network, states: Floats, lam: float) -> Floats:
    """A number that the exact E is not above, at each state; ∞ if there is none."""
    states = np.ascontiguousarray(states)
    errors = _Ends(np.empty(len(states)), np.empty(len(states)))
    try:
        kernels.intervals.evaluate(network, np.zeros(1), lam, _Ends(states, states), errors, None)
    except FloatingPointError:
        # Another library has changed how this thread rounds, so nothing is enclosed.
        return np.full(len(states), np.inf)
    return errors.upper
