"""How fast batch descent shrinks the gradient: as observed, and as the Hessian at the limit predicts."""

import math

import numpy as np

from pgdverify.evidence.minimum import Minimum
from pgdverify.training.run import Run


def observed_batch_rate(run: Run) -> float | None:
    """The mean factor by which a step shrinks the gradient, over the second half of the run before its floor."""
    gradient = run.gradient_norm
    above = np.flatnonzero(gradient > math.sqrt(run.precision) * gradient[0])
    last = int(above[-1]) if above.size else 0
    with np.errstate(all="ignore"):
        factor = (gradient[last] / gradient[last // 2]) ** (1 / (last - last // 2)) if last else math.nan
    return float(factor) if math.isfinite(factor) else None


def predicted_batch_rate(minimum: Minimum, eta: float) -> float:
    """The factor by which each step shrinks the gradient in the limit."""
    return max(abs(1 - eta * minimum.smallest), abs(1 - eta * minimum.largest))
