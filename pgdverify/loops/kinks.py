"""Steps that start within rounding of a kink, where the gradient of either side is right."""

from typing import NamedTuple

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.evidence.trace import norms
from pgdverify.loops.comparison import PathComparison

# A net input sums many rounded terms, so a kink is sought this many roundings of the weights away.
REACH = 32
PAIRS = 8
# A second difference of three rounded moves, and a fit to them, have a few times the rounding of one.
DIFFERENCE_ROUNDINGS = 4


class Kinks(NamedTuple):
    largest_jump: float
    """How far the declared move jumps within rounding of the step's start; 0 if it does not."""
    explain_miss: bool
    """Whether the observed step is the declared one with some of those jumps."""


def kinks_at(comparison: PathComparison, step: int, residual: Floats) -> Kinks:
    steps, start = np.array([step]), comparison.path[step]
    signs = np.random.default_rng(step).choice([-1.0, 1.0], (PAIRS, len(start)))
    # Decimals that were dropped on writing are a known distance, and a weight at 0 may sit on a kink itself.
    sizes = np.where(start == 0, np.abs(start).max() or 1.0, np.abs(start))
    shifts = (REACH * comparison.run.precision * sizes + 2 * comparison.run.resolution) * np.vstack(
        [signs, -signs]
    )
    moves = comparison.declared_moves(np.vstack([start, start + shifts, start + 2 * shifts]), step)
    near, far = np.split(moves[1:], 2)
    # The second difference leaves out what curvature changes.
    jumps = far - 2 * near + moves[0]
    allowance = float(comparison.rounding(steps)[0])
    jumps = jumps[norms(jumps) > comparison.move_rounding(steps)[0] / DIFFERENCE_ROUNDINGS]
    if not len(jumps) or not np.isfinite(jumps).all():
        return Kinks(0.0, False)
    largest = float(norms(jumps).max())
    if not np.linalg.norm(residual) <= largest + allowance:
        return Kinks(largest, False)
    shares, _, rank, _ = np.linalg.lstsq(jumps.T, residual, rcond=1e-6)
    # Jumps in every direction would explain any miss.
    return Kinks(largest, bool(rank < len(start) and np.linalg.norm(residual - shares @ jumps) <= allowance))
