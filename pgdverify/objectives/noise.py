"""The rounding noise of a black-box function, measured in the manner of Moré and Wild's ECnoise.

The function is sampled along a short line, and what a polynomial does not fit is noise, curvature or a kink.
Only noise keeps its size when the line is shortened, so lines are shortened until two of them agree.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from pgdverify.arguments import Floats
from pgdverify.objectives.function import Function, scales
from pgdverify.training.precision import SINGLE
from pgdverify.training.run import DOUBLE_ROUNDOFF

type Probe = Callable[[Floats], Floats]

# Uneven places keep the samples from falling into step with the grid of floating-point numbers.
PLACES = np.sin(np.arange(1.0, 13.0) ** 2)
DEGREE = 4
# Half-lengths of the lines, relative to the weights. The first is used only if the second shows no change.
SPANS = [2.0**-exponent for exponent in range(7, 50, 5)]
# From one span to the next, a kink's share falls 32-fold.
PLATEAU = 6
# A misfit above this share of the values is a feature of the function that the line is too long to follow.
LOUDEST = 0.01
# The bound, in standard deviations: the larger of two estimates with 7 degrees of freedom each.
DEVIATIONS = 8
# A measurement serves again within this distance, relative to the weights, if the value is much the same.
REACH = 2.0**-4


@dataclass(frozen=True, eq=False)
class Noise:
    """Bounds on the rounding in the value, and in each coordinate of the gradient."""

    value: float
    gradient: Floats


class NoiseMeter:
    """Noise at many states, measured again only where the weights or the value have changed in size."""

    def __init__(self, function: Function, reach: float = REACH) -> None:
        self._function, self._reach = function, reach
        self._known: dict[tuple[int, int], tuple[Floats, Noise]] = {}

    def at(self, weights: Floats, value: float) -> Noise:
        units = scales(weights)
        # Values below u² are one class: from there a run may fall through hundreds of sizes.
        sizes = (math.frexp(max(abs(value), DOUBLE_ROUNDOFF**2))[1] // 2, math.frexp(units.max())[1])
        known = self._known.get(sizes)
        if known is None or not (np.abs(weights - known[0]) / units).max() <= self._reach:
            known = self._known[sizes] = (weights.copy(), noise_at(self._function, weights))
        return known[1]


def noise_at(function: Function, weights: Floats) -> Noise:
    samples = cache(lambda level: function.probe(line(weights, SPANS[level])))

    def foreseen(level: int) -> float:
        """The roughness that the gradient shows too, as with ripples or many kinks, is the function's own."""
        slopes = samples(level)[:, 1:] @ (scales(weights) * generic_direction(len(weights)))
        return float(SPANS[level] * _deviation(slopes))

    with np.errstate(all="ignore"):
        value = _bound(lambda level: samples(level)[:, :1], foreseen)
        return Noise(value.item(), _bound(lambda level: samples(level)[:, 1:]))


def measure_noise(probe: Probe, weights: Floats) -> Floats:
    """A bound on the noise in each column that `probe` returns."""
    with np.errstate(all="ignore"):
        return _bound(cache(lambda level: probe(line(weights, SPANS[level]))))


def gradient_roundoff(function: Function, weights: Floats) -> float:
    gradients = function.probe(line(weights, SPANS[0]))[:, 1:]
    with np.errstate(all="ignore"):
        return _roundoff(gradients) if _varying(gradients).any() else DOUBLE_ROUNDOFF


def line(weights: Floats, span: float) -> Floats:
    points: Floats = weights + span * PLACES[:, None] * (scales(weights) * generic_direction(len(weights)))
    return points


@lru_cache(maxsize=4)
def generic_direction(size: int, seed: int = 0) -> Floats:
    """Every coordinate is between ½ and 1 in size."""
    generator = np.random.default_rng(seed)
    direction: Floats = generator.uniform(0.5, 1, size) * generator.choice([-1.0, 1.0], size)
    direction.flags.writeable = False
    return direction


def _bound(samples: Callable[[int], Floats], foreseen: Callable[[int], float] = lambda level: 0.0) -> Floats:
    """From the samples on the line of each level; ∞ if no line is within the function's domain."""
    first = 1 if _varying(samples(1)).any() else 0
    levels = (level for level in range(first, len(SPANS)) if np.isfinite(samples(level)).all())
    if (top := next(levels, None)) is None:
        return np.full(samples(1).shape[1], np.inf)
    longer = samples(top)
    roundoff, deviation = _roundoff(longer), _deviation(longer)
    for level in levels:
        shorter = samples(level)
        # Where values repeat, the line is too short to cross the steps that rounding makes.
        if not _varying(shorter).any():
            break
        finer = _deviation(shorter)
        steady = deviation.max() <= min(PLATEAU * finer.max(), LOUDEST * np.abs(longer).max())
        if steady and PLATEAU * foreseen(level) <= finer.max():
            deviation = np.maximum(deviation, finer)
            break
        longer, deviation = shorter, finer
    bound: Floats = DEVIATIONS * deviation + 2 * roundoff * np.abs(longer).max(axis=0)
    return bound


@cache
def _misfits() -> Floats:
    """Orthonormal rows that take every polynomial of the degree to 0."""
    basis = np.linalg.qr(np.vander(PLACES, DEGREE + 1), mode="complete").Q
    return basis[:, DEGREE + 1 :].T


def _deviation(values: Floats) -> Floats:
    misfits = _misfits() @ (values - values[0])
    deviation: Floats = np.hypot.reduce(misfits, axis=0) / math.sqrt(len(misfits))
    return deviation


def _varying(values: Floats) -> NDArray[np.bool_]:
    """The columns in which most values differ."""
    changes: NDArray[np.intp] = np.count_nonzero(np.diff(np.sort(values, axis=0), axis=0), axis=0)
    return changes >= len(values) // 2


def _roundoff(values: Floats) -> float:
    """That of float32 if every value fits it, unless all are as short as constants such as 0 and 1.5."""
    fractions = np.frexp(values)[0]
    single = not (fractions * 2**24 % 1).any() and (fractions * 2**12 % 1).any()
    return SINGLE.roundoff if single else DOUBLE_ROUNDOFF
