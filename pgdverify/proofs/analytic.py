"""How far into the complex weights E stays analytic, and how large it is there."""

import numpy as np

from pgdverify.problems.activations import Activation, Identity, Tanh
from pgdverify.problems.models import FeedForward
from pgdverify.problems.problem import Problem
from pgdverify.proofs.intervals import Intervals

# Pairs y, G: where |Im z| ≤ y, |σ(z)| ≤ 1 and |σ′(z)| ≤ 1 / (4 cos²(y/2)) ≤ G.
STRIPS = ((1.5, 0.467), (0.5, 0.267))


class AnalyticBound:
    """docs/proofs.md derives the bounds."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._input = Intervals.of(Intervals.of(problem.network.inputs).norm().upper.max())
        self._targets = Intervals.of(problem.data.targets).norm()

    def around(self, box: Intervals) -> tuple[float, float]:
        """ρ and B: within the complex distance ρ of any real point of the box, E is analytic and |E| ≤ B.

        ρ is 0 where nothing is known.
        """
        problem, model, sizes = self._problem, self._problem.model, Intervals.of(box.magnitude())
        if isinstance(model.activation, Identity):
            return 0.0, np.inf
        output = Intervals.of(1.0)
        if isinstance(model, FeedForward):
            width, steepest = _strip(model.activation, *STRIPS[0])
            reach = (width / self._input).lower
            if isinstance(model.output_activation, Identity):
                output = (sizes[: model.hidden + model.bias].norm() + reach) * (model.hidden + 1)
            else:
                gain = (steepest * self._input * sizes[: model.hidden].norm()).square() + (model.hidden + 1)
                reach = min(reach, (_strip(model.output_activation, *STRIPS[0])[0] / gain.sqrt()).lower)
        else:
            strips = (_strip(model.activation, *strip) for strip in STRIPS)
            gain = (self._input.square() + 1).sqrt()
            reach = max((width * (1 - sizes[0] * steepest) / gain).lower for width, steepest in strips)
        radius = float(np.clip(reach, 0.0, 1.0))
        residuals = output * Intervals.of(len(problem.data)).sqrt() + self._targets
        bound = residuals.square() * 0.5 + (sizes.norm() + radius).square() * problem.lam
        return radius, float(bound.upper)


def _strip(activation: Activation, width: float, steepest: float) -> tuple[Intervals, Intervals]:
    """One of STRIPS for a sigmoid g: |g| ≤ 1 and |g′| ≤ the second where |Im z| ≤ the first."""
    slope, height = (2.0, 2.0) if isinstance(activation, Tanh) else (activation.slope, 1.0)
    return Intervals.of(width) / slope, Intervals.of(steepest) * slope * height
