"""What the measurements on a run need to know of its method. A theorem says it for the methods that it covers."""

import math

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.bounds.a_priori import Extent, curvature_bound
from pgdverify.evidence.allowance import weight_rounding
from pgdverify.evidence.described import model_and_data
from pgdverify.evidence.spectrum import Spectrum
from pgdverify.evidence.trace import Trace, norms
from pgdverify.training.run import Run


class Dynamics:
    """By itself it assumes nothing of the method, and measures C along whatever moves the weights make."""

    constant_name = "C"
    stability_limit = math.nan
    """A minimum repels where η times the Hessian's largest eigenvalue is above this, if it is known."""
    at_rest = "stand still"
    """What weights do that are the same after each step."""

    def step_constants(self, run: Run, first: int, block: Floats) -> Floats:
        """For the steps of a block of the path: one row of `Trace.constants`, or three with the next two fields."""
        moves = self.moves(run, first, block)
        # A run at its limit stands still, and those steps cost nothing.
        if not moves.any():
            return np.full((1, len(moves)), np.nan)
        return run.problem.batch_constants(block[:-1], moves)[None]

    def moves(self, run: Run, first: int, block: Floats) -> Floats:
        """Δw for each step of the block, and 0 where the weights do not show one."""
        moves = np.diff(block, axis=0)
        moves[norms(moves) <= weight_rounding(run, first + np.arange(len(moves)))] = 0
        return moves

    def constant_bound(self, run: Run, extent: Extent) -> float:
        problem = run.problem
        if problem.kernels is None:
            return problem.curvature_bound
        return float(curvature_bound(*model_and_data(problem), extent))

    def safe_step_size(self, run: Run) -> float:
        """Every smaller η is proved monotone from the run's start. 0 if none is found; NaN if none is sought."""
        return math.nan

    def remedy(self, run: Run) -> str:
        """What may decide where the run is heading."""
        return "More steps may decide."

    def instability(
        self, run: Run, trace: Trace, spectrum: Spectrum, balanced: Spectrum, tolerance: float
    ) -> str | None:
        """Why the method may not stay at the minimum where the run ends, in words that follow "but"."""
        return "it is not known whether this method stays there."
