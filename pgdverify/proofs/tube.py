"""A tube that holds the exact online iteration, grown one leg at a time."""

import math
from dataclasses import dataclass

import numpy as np
from flint import arb

from pgdverify.arguments import Floats
from pgdverify.proofs.certificate import record_of
from pgdverify.proofs.curves import DEGREE, Nodes, fit
from pgdverify.proofs.enclosed import Enclosed
from pgdverify.proofs.epochs import above, directions, from_balls, jacobians
from pgdverify.proofs.intervals import Intervals, round_down, round_up
from pgdverify.proofs.matrices import eigenvalue_range
from pgdverify.training.methods import Online
from pgdverify.verifier.balls import balls, norm_above
from pgdverify.verifier.leg import (
    DEFECT_NODES,
    JACOBIAN_NODES,
    LEBESGUE,
    WEIGHT_ROOM,
    Leg,
    Span,
    chebyshev_transform,
)
from pgdverify.verifier.network import FeedForward, network_of
from pgdverify.verifier.online import ends, span_of, step_size

# Over fewer epochs than this, a polynomial is no cheaper than the epochs one by one.
FEWEST_EPOCHS = 8
MOST_SINGLE_EPOCHS = 64
# Entries are kept to this many bits, so that they stay short however large they grow.
ENTRY_BITS = 52
# A leg's defect may be this many times what rounding alone would make it.
DEFECT_GOAL = 4
# What one leg's loose bound on the contraction may add to the logarithm of the tube's width.
GROWTH_GOAL = 0.03
# A leg that contracts by e to this power, with a negligible η, has come as near its limit as the tube can.
REST = 100
# Arb's enclosure of a Jacobian over a box may be wider than the kernels'.
VERIFIER_MARGIN = 2


class TooWide(Exception):
    """The tube cannot be continued."""


@dataclass(frozen=True)
class Attempt:
    """`strain` is about the factor by which the leg is too long. There is no `leg` where that is too much."""

    strain: float
    leg: Leg | None = None


class Tube:
    """The exact iterate at `entry` is within `distance` of the last leg's end, which `point` rounds."""

    def __init__(self, enclosed: Enclosed, method: Online, entry: int, start: Floats) -> None:
        network = network_of(record_of(enclosed.problem))
        assert isinstance(network, FeedForward)
        self.enclosed, self.network, self.method = enclosed, network, method
        self.legs: list[Leg] = []
        self.entry, self.end, self.distance = arb(entry), balls(start), arb(0)
        self.point, self.at_rest = start, False
        self._velocity = np.zeros_like(start)
        # The next leg's length in the time Σ η_n.
        self._duration = 0.1
        self._singles_due, self._singles_next = 0, 2
        self._transform = from_balls(chebyshev_transform(JACOBIAN_NODES))

    @property
    def eta(self) -> arb:
        return step_size(self.method.eta, self.method.beta, self.entry)

    def extend(self) -> bool:
        """Try to add one leg. A try that fails makes the next one shorter."""
        beta = self.method.beta
        count = (arb(self._duration) * beta).expm1() / (self.eta * beta)
        if count < FEWEST_EPOCHS and not self._singles_due:
            self._singles_due = self._singles_next
            self._singles_next = min(2 * self._singles_next, MOST_SINGLE_EPOCHS)
        if self._singles_due:
            self._singles_due -= 1
            self._duration = 1.1 * math.log1p(FEWEST_EPOCHS * beta * float(self.eta)) / beta
            if self._attempt(_whole(self.entry, 0) + 1, 0).leg is None:
                raise TooWide
            return True
        mantissa, exponent = map(int, (self.entry + count).mid().man_exp())
        doublings = max(mantissa.bit_length() + exponent - ENTRY_BITS, 0)
        end = _whole(self.entry + count, doublings)
        if not end * arb(2) ** doublings > self.entry:
            raise TooWide
        attempt = self._attempt(end, doublings)
        self._duration *= float(np.clip(0.85 / max(attempt.strain, 0.1), 0.3, 1.6))
        if attempt.leg is not None:
            self._singles_next = 2
        return attempt.leg is not None

    def _attempt(self, end: int, doublings: int) -> Attempt:
        span = span_of(self.method.eta, self.method.beta, self.entry, end * arb(2) ** doublings)
        nodes = Nodes.of(span, DEFECT_NODES)
        path = fit(self.enclosed, span, nodes, self.point, self._velocity)
        if not np.isfinite(path).all():
            return Attempt(math.inf)
        defects = self._defects(nodes, path)
        defect = Intervals.of(defects.norm().upper.max()) * (1 if span.single else LEBESGUE)
        noise = float(np.linalg.norm(defects.radius(), axis=1).max())
        strain = _root(np.linalg.norm(defects.midpoint(), axis=1).max() / (DEFECT_GOAL * noise), DEGREE)
        if not strain < 1.1 and not span.single:
            return Attempt(strain)
        remainder, jacobian_remainder = map(above, span.remainders(self.network, balls(path)))
        strain = max(strain, _root(remainder / (DEFECT_GOAL * noise), 4))
        if not strain < 1.1 and not span.single:
            return Attempt(strain)
        stated = round_up(1.01 * (defect + remainder).upper)

        first, last = ends(path)
        distance = self.distance + norm_above(first - self.end)
        recent = self.legs[-1].contraction if self.legs else 0.0
        radius = round_up(min(1.5 * above(span.carry(distance, stated, max(recent, 0.0))[0]), 1.0))
        for _ in range(3):
            if not radius <= WEIGHT_ROOM:
                raise TooWide
            contraction, looseness = self._contraction(span, path, radius, jacobian_remainder)
            if not math.isfinite(contraction):
                return Attempt(math.inf)
            duration = 2 * float(span.half)
            strain = max(
                strain,
                _root(looseness / max(GROWTH_GOAL / duration, contraction / 4), 2),
                -contraction * duration,
            )
            if not strain < 1.3 and not span.single:
                return Attempt(strain)
            widest, final = span.carry(distance, stated, contraction)
            if widest * 1.001 <= radius:
                break
            radius = round_up(min(1.2 * above(widest), 1.0))
        else:
            raise TooWide
        leg = Leg(end, doublings, path, radius, stated, contraction)
        self.legs.append(leg)
        self.entry, self.end, self.distance = leg.last_entry(), last, final
        self.point, self.at_rest = last.astype(float), span.negligible and contraction * duration > REST
        self._velocity = nodes.velocities[0] @ path
        return Attempt(strain, leg)

    def _defects(self, nodes: Nodes, path: Floats) -> Intervals:
        """At each node, how far an epoch from the curve misses it, divided by η."""
        u, following = nodes.u[:, None], (nodes.u + nodes.etas * nodes.paces)[:, None]
        points, chords = Intervals.of(path[-1]), Intervals.of(np.zeros(path.shape[1]))
        for coefficient in path[-2::-1]:
            points, chords = points * u + coefficient, chords * following + points
        return directions(self.enclosed, points, nodes.etas) + chords * nodes.paces[:, None]

    def _contraction(self, span: Span, path: Floats, radius: float, remainder: float) -> tuple[float, float]:
        """A leg's `contraction`, and how much a very short leg would add to it."""
        nodes, n = Nodes.of(span, JACOBIAN_NODES), path.shape[1]
        points = Intervals.of(path[-1:])
        for coefficient in path[-2::-1]:
            points = points * nodes.u[:, None] + coefficient
        boxes = points + Intervals.around(0.0, radius)
        if span.negligible:
            middles, spreads = self.enclosed.hessian_ball(boxes)
        else:
            enclosures = jacobians(self.enclosed, boxes, nodes.etas)
            middles = enclosures.midpoint()
            spreads = Intervals.of(enclosures.radius().reshape(-1, n * n)).norm().upper
        slack = Intervals.of(spreads.max()) * VERIFIER_MARGIN
        if not slack.upper < 1e100 or not np.abs(middles).max() < 1e100:
            return -math.inf, math.inf
        if span.single:
            corners, rest = Intervals.of(middles), Intervals.of(0.0)
        else:
            terms = self._transform @ middles.reshape(-1, n * n)
            corners = (np.array([[1, 1, 1], [1, -1, 1], [1, 0, -3]]) @ terms[:3]).reshape((3, n, n))
            slack, rest = slack * LEBESGUE, (terms[3:].norm().sum() + remainder) * 1.01
        eta = above(span.eta)
        forms = (corners + corners.transposed() - corners.transposed() @ corners * eta) * 0.5
        least = eigenvalue_range(forms).lower
        centre = middles[len(middles) // 2]
        typical = np.linalg.eigvalsh(centre + centre.T - eta * centre.T @ centre)[0] / 2
        bound = (Intervals.of(least.min()) - slack - rest).lower
        return round_down(bound, digits=4), max(typical - least.min(), 0.0) + float(rest.upper)


def _whole(value: arb, doublings: int) -> int:
    """value / 2^doublings, rounded down."""
    return int((value / arb(2) ** doublings).mid().floor().fmpz())


def _root(ratio: float, order: int) -> float:
    return float(ratio) ** (1 / order) if ratio >= 0 else math.inf
