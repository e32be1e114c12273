"""Basins: parts of a level set that batch descent never leaves, with one stationary point."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from pgdverify import kernels
from pgdverify.proofs.budget import OutOfTime, Undecided
from pgdverify.proofs.intervals import Intervals, round_up
from pgdverify.proofs.stationary import Census
from pgdverify.proofs.subdivision import Neuron, Subdivision, centres, describe, is_exhausted, narrowest
from pgdverify.verifier.trap import Trap
from pgdverify.wording import in_full

# Each round, this many of the unsettled boxes' centres are tried as counterexamples.
PROBES = 64

# Levels are heights above the minimum, as fractions of the starts' height. A basin is sought at the first,
# then ever lower; once there is one, it is raised by a ratio that shrinks with each failure.
FIRST_FRACTION = 0.25
LAST_FRACTION = 1.5
LOWERINGS = 14
RAISING = 1.25
LEAST_RAISING = 1.02
# Evaluations allowed for the first level tried, and twice as many for each one lower.
FIRST_ALLOWANCE = 100_000
# A region starts as the box around the level set of E's quadratic model, widened by this factor. Each side
# that a step leaves through is widened by it again, up to this many times a level.
WIDENING = 1.25
WIDENINGS = 16


class NoBasin(Undecided):
    """`exits` marks the region's lower and upper sides that a step leaves through, if that is the reason."""

    def __init__(self, reason: str, exits: NDArray[np.bool_] | None = None) -> None:
        super().__init__(reason)
        self.exits = exits


class Basin:
    """The part of `region` where E ≤ `level`, and the search that shows it to be a basin."""

    def __init__(self, neuron: Neuron, eta: float, trap: Trap, level: float, region: Intervals) -> None:
        self.level, self.region = level, region
        self.stability = Subdivision(neuron, region, f"bounding the Hessian where E ≤ {in_full(level)}")
        self.census = Census(neuron, region, level, [trap])
        self._neuron, self._eta = neuron, eta

    @property
    def proved(self) -> bool:
        return self.stability.finished and self.census.search.finished

    @property
    def evaluations(self) -> int:
        return self.stability.evaluations + self.census.search.evaluations

    def advance(self) -> None:
        """Do one round, or raise `NoBasin`."""
        if not self.stability.finished:
            self._bound_steps()
            return
        try:
            other = self.census.advance()
        except OutOfTime:
            raise
        except Undecided as reason:
            raise NoBasin(str(reason)) from None
        if other is not None:
            raise NoBasin(
                f"There is another stationary point with E ≤ {in_full(self.level)}, at {describe(other)}."
            )

    @np.errstate(all="ignore")
    def _bound_steps(self) -> None:
        neuron, eta, region = self._neuron, self._eta, self.region
        halves = self.stability.advance(
            partial(kernels.boxes.confirm_stable, *neuron.leading, neuron.lam, self.level, eta, region)
        )
        if not len(halves):
            return
        probes = centres(halves, PROBES)
        errors, gradients = neuron.error_and_gradient(probes)
        landings = probes - eta * gradients.midpoint()
        within = errors.upper <= self.level
        steep = within & (eta * np.linalg.eigvalsh(neuron.hessian_ball(probes)[0])[:, -1] >= 2)
        centre, width = narrowest(halves)
        if steep.any() or is_exhausted(width):
            raise NoBasin(
                f"At {describe(probes[steep][0] if steep.any() else centre)}, where E ≤ {in_full(self.level)}, "
                f"η = {eta:g} is not shown to be below the stability limit."
            )
        exits = np.array([landings < region.lower, landings > region.upper])[:, within].any(axis=1)
        if np.any(exits):
            raise NoBasin(
                f"A step from where E ≤ {in_full(self.level)} leaves the basin's region.", np.asarray(exits)
            )


class Ladder:
    """Proves ever higher basins around a trap's minimiser. Each `best` contains the one before."""

    def __init__(self, neuron: Neuron, eta: float, trap: Trap, highest_error: float) -> None:
        self._neuron, self._eta, self._trap = neuron, eta, trap
        self._floor = float(neuron.error(trap.centre).upper)
        self._height = max(
            highest_error - self._floor, trap.least_curvature * trap.radius**2, 1e-9 * self._floor
        )
        self._softness = np.diag(np.linalg.inv(neuron.hessian_ball(trap.centre)[0]))
        self._widening = np.full((2, neuron.size), WIDENING)
        self.evaluations = 0
        self.best, fraction = self._first()
        self._rounds = self._climb(fraction)

    def advance(self) -> bool:
        """Do one round, unless no higher basin is to be had."""
        return next(self._rounds, None) is not None

    def _first(self) -> tuple[Basin, float]:
        obstacle = ""
        for lowering in range(LOWERINGS):
            fraction, limit = FIRST_FRACTION / 4**lowering, self.evaluations + FIRST_ALLOWANCE * 2**lowering
            try:
                for basin in self._attempt(fraction):
                    if basin.proved:
                        return basin, fraction
                    if self.evaluations > limit:
                        break
            except NoBasin as reason:
                obstacle = f"{reason} "
        raise Undecided(f"No basin is found around the minimiser. {obstacle}A smaller η may give one.")

    def _climb(self, fraction: float) -> Iterator[Basin]:
        ratio = RAISING
        while ratio > LEAST_RAISING and fraction < LAST_FRACTION:
            try:
                for basin in self._attempt(fraction * ratio):
                    if basin.proved:
                        self.best, fraction = basin, fraction * ratio
                    yield basin
            except NoBasin:
                ratio **= 0.5

    def _attempt(self, fraction: float) -> Iterator[Basin]:
        """The candidate after each round, until it is proved."""
        gap, widening, widened = fraction * self._height, self._widening, 0
        level = round_up(self._floor + gap, digits=3 + int(np.log10(1 + self._floor / gap)))
        while True:
            below, above = widening * np.sqrt(2 * gap * self._softness)
            region = Intervals(self._trap.centre - below, self._trap.centre + above)
            basin = Basin(self._neuron, self._eta, self._trap, level, region)
            try:
                while not basin.proved:
                    before = basin.evaluations
                    try:
                        basin.advance()
                    finally:
                        self.evaluations += basin.evaluations - before
                    if basin.proved:
                        self._widening = widening
                    yield basin
                return
            except NoBasin as reason:
                if reason.exits is None or widened == WIDENINGS:
                    raise
                widening, widened = np.where(reason.exits, widening * WIDENING, widening), widened + 1
