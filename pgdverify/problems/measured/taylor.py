"""The Taylor test: does a function's value change as its supplied gradient says?

Each coordinate gets a move of its own length, long enough for its effect to stand above the value's noise, so
a small coordinate is tested as sharply as a large one. The change is compared with the integral of the
supplied gradient along the move, so curvature and kinks are not taken for faults.
"""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgdverify.arguments import Floats
from pgdverify.precision import FORMATS
from pgdverify.problems.measured.function import Function, scales
from pgdverify.problems.measured.noise import Noise, generic_direction, noise_at

Coordinates = NDArray[np.intp]

# Weights share a few moves, and a move that fails is halved down to one coordinate. A second look has more.
FEW_MOVES, MANY_MOVES = 8, 128
# In float16 and bfloat16 the value is a staircase, and a line this long crosses many of its steps.
HALF, STAIRS = FORMATS["float16"].roundoff, 2.0**-5
# A move aims to change the value by this many times its noise, within these lengths relative to the weight.
SIGNAL = 1e7
SHORTEST, LONGEST = 2.0**-40, 2.0**-4
ATTEMPTS = 4
# A mismatch is a fault only at this many times its own uncertainty, on both sides of the point.
CERTAIN = 4
# So near a point, the gradient all around it is the derivative there if it is the same on every side.
BESIDE, CLEARLY = 2.0**-30, 1e3
VALUE_ROUNDINGS = 16
PIECES = 8
ENOUGH_FAULTS = 4


class Fault(NamedTuple):
    coordinate: int
    supplied: float
    """The mean of the supplied gradient over the move."""
    measured: float
    """The value's change over the move's length."""


@dataclass(frozen=True, eq=False)
class TaylorTest:
    faults: tuple[Fault, ...]
    """In order of coordinate; the search stops after a few."""
    accuracy: Floats
    """The share of each coordinate to which it is confirmed; ∞ where it is 0 or could not be tested."""
    silent: NDArray[np.bool_]
    """Where the gradient is 0 and the value does not change beyond its noise."""


def taylor_test(function: Function, weights: Floats, among: Coordinates | None = None) -> TaylorTest:
    """Of every coordinate in a few moves, or more closely `among` some."""
    with np.errstate(all="ignore"):
        tester = _Tester(function, weights)
        return (
            tester.run(np.arange(function.size), FEW_MOVES)
            if among is None
            else tester.run(among, MANY_MOVES)
        )


class _Tester:
    def __init__(self, function: Function, weights: Floats) -> None:
        self.function, self.weights = function, weights
        self.gradient = function.probe(weights[None])[0, 1:]
        self.noise = self._noise_at(weights)
        units = scales(weights)
        wanted = np.nan_to_num(SIGNAL * self.noise.value / np.abs(self.gradient), nan=np.inf)
        self.moves = np.clip(wanted, SHORTEST * units, LONGEST * units) * generic_direction(
            len(units), seed=1
        )

    def run(self, coordinates: Coordinates, moves: int) -> TaylorTest:
        size = self.function.size
        accuracy, agreed = np.full(size, np.inf), np.zeros(size, dtype=bool)
        faults = self._wrong_at_the_point_alone() if moves == FEW_MOVES else []
        held = list(self.function.held)
        coordinates, agreed[held] = np.setdiff1d(coordinates, held), True
        flat = np.abs(self.gradient) <= (self.noise.gradient if self.function.roundoff < HALF else 0)
        groups: deque[tuple[Coordinates, bool]] = deque()
        if np.isfinite(self.gradient).all() and np.isfinite(self.noise.value):
            # Where the gradient is 0 there is no effect to size a move by, so others' would drown a fault.
            for kind in (coordinates[~flat[coordinates]], coordinates[flat[coordinates]]):
                groups += ((group, moves < MANY_MOVES) for group in _shared(kind, moves))
        while groups and len(faults) < ENOUGH_FAULTS:
            group, divisible = groups.popleft()
            move, mismatch, tolerance = self._first_look(group)
            if mismatch > tolerance and (fault := self._locate(group, move)):
                faults.append(fault)
            elif divisible and len(group) > 1 and not mismatch <= tolerance:
                # A kink or the domain's edge in one coordinate may hide a fault in another.
                groups += ((part, False) for part in _shared(group, MANY_MOVES // moves))
            elif np.isfinite(mismatch + tolerance):
                accuracy[group] = max(mismatch, tolerance) / np.abs(self.gradient * move)[group]
                agreed[group] = mismatch <= CERTAIN * tolerance
        return TaylorTest(
            tuple(sorted(faults)), np.where(np.isnan(accuracy), np.inf, accuracy), agreed & flat
        )

    def _wrong_at_the_point_alone(self) -> list[Fault]:
        """Kinks can cancel, as in max(z, 0) + log(1 + e^−|z|), while the slopes chosen for them at 0 do not."""
        units, size = scales(self.weights), self.function.size
        moves = np.array([BESIDE * units * generic_direction(size, seed) for seed in (3, 4)])
        moves = np.vstack([np.zeros(size), moves, -moves])
        samples = self.function.probe(self.weights + moves)
        common = samples[1:, 1:].mean(axis=0)
        gaps = np.abs(self.gradient - common)
        worst = int(np.argmax(gaps))
        doubt = CLEARLY * np.abs(samples[1:, 1:] - common).max()
        # A feature that is narrower than the moves would show in the value.
        unexplained = np.abs(samples[:, 0] - samples[0, 0] - moves @ common).max()
        rounding = VALUE_ROUNDINGS * self.function.roundoff * np.abs(samples[:, 0]).max()
        smooth = unexplained <= rounding + doubt * np.abs(moves[1]).sum()
        clear = gaps[worst] > doubt + CLEARLY * self.noise.gradient.max()
        alone = clear and smooth and self.function.roundoff < HALF
        return [Fault(worst, float(self.gradient[worst]), float(common[worst]))] if alone else []

    def _noise_at(self, weights: Floats) -> Noise:
        noise = noise_at(self.function, weights)
        if self.function.roundoff < HALF:
            return noise
        # On a short line the stairs look smooth. This takes in kinks too, so it can only leave more undecided.
        places = np.linspace(-STAIRS, STAIRS, 2 * PIECES + 1)[:, None]
        samples = self.function.probe(weights + places * scales(weights) * generic_direction(len(weights)))
        stairs = np.abs(np.diff(samples, 4, axis=0)).max(axis=0)
        stairs += 2 * self.function.roundoff * np.abs(samples).max(axis=0)
        stairs = np.where(np.isnan(stairs), np.inf, stairs)
        return Noise(max(noise.value, stairs[0]), np.maximum(noise.gradient, stairs[1:]))

    def _first_look(self, group: Coordinates) -> tuple[Floats, float, float]:
        """A move over which the gradient is nearly linear, the mismatch on it, and its tolerance."""
        move, shrink = _only(group, self.moves), 1.0
        for _ in range(ATTEMPTS):
            move = move * shrink
            ends = self.function.probe(np.stack([self.weights + move, self.weights - move]))
            slope = self.gradient @ move
            bend = (ends[:, 1:] @ move).mean() - slope
            mismatch = abs((ends[0, 0] - ends[1, 0]) / 2 - (slope + bend / 3))
            noise = self.noise.value + self.noise.gradient @ np.abs(move)
            tolerance = noise + abs(bend)
            if abs(bend) <= CERTAIN * noise or tolerance * SIGNAL <= 10 * abs(slope):
                break
            # The bend goes with the cube of the move's length.
            shrink = max(np.cbrt(noise / abs(bend)), 2.0**-10) if np.isfinite(bend) else 2.0**-10
        return move, mismatch, tolerance

    def _locate(self, group: Coordinates, move: Floats) -> Fault | None:
        """A coordinate of the group that is certainly wrong."""
        move = _only(group, move)
        totals = self._certain_mismatch(self.weights, move)
        if totals is None:
            return None
        if len(group) == 1:
            supplied, measured = totals / (2 * move[group[0]])
            fault = Fault(int(group[0]), float(supplied), float(measured))
            return None if self._is_a_stair(fault, move) else fault
        first, second = np.array_split(group, 2)
        return self._locate(first, move) or self._locate(second, move)

    def _is_a_stair(self, fault: Fault, move: Floats) -> bool:
        """Whether the mismatch recurs farther on, yet does not add up on the way there.

        The value then catches up in jumps, as where code that cannot be looked into rounds a weight coarsely.
        """
        far = _only(np.array([fault.coordinate]), LONGEST * scales(self.weights))
        predicted, real, uncertainty = self._changes(self.weights, far)
        added_up = 2 * abs(fault.measured - fault.supplied) * far[fault.coordinate]
        return bool(abs((real - predicted).sum()) + uncertainty < added_up / 2) and any(
            self._certain_mismatch(self.weights + side * far, move) is not None for side in (-1, 1)
        )

    def _changes(self, middle: Floats, move: Floats) -> tuple[Floats, Floats, float]:
        """On each half from −move to +move, the predicted and the real change; and the quadrature's error."""
        places = np.linspace(-1, 1, 2 * PIECES + 1)
        samples = self.function.probe(middle + places[:, None] * move)
        values, slopes = samples[:, 0], samples[:, 1:] @ move
        halves = (slice(PIECES + 1), slice(PIECES, None))
        predicted = np.array([np.trapezoid(slopes[half], places[half]) for half in halves])
        # The trapezoid rule is off by no more than this, even at a kink.
        return predicted, np.diff(values[::PIECES]), np.abs(np.diff(slopes, 2)).sum() / PIECES

    def _certain_mismatch(self, middle: Floats, move: Floats) -> Floats | None:
        """The predicted and the real change from −move to +move, if they differ alike on both halves.

        A jump in the value, or a feature between two samples, would show on one half only.
        """
        predicted, real, uncertainty = self._changes(middle, move)
        mismatch = (real - predicted) * np.sign(real[0] - predicted[0])
        if not mismatch.min() > CERTAIN * uncertainty:
            return None
        noises = [self.noise, *(self._noise_at(middle + side * move) for side in (-1, 1))]
        uncertainty += max(2 * noise.value + noise.gradient @ np.abs(move) for noise in noises)
        return np.array([predicted.sum(), real.sum()]) if mismatch.min() > CERTAIN * uncertainty else None


def _only(group: Coordinates, move: Floats) -> Floats:
    part = np.zeros_like(move)
    part[group] = move[group]
    return part


def _shared(coordinates: Coordinates, moves: int) -> list[Coordinates]:
    return np.array_split(coordinates, min(len(coordinates), moves)) if len(coordinates) else []
