"""A tube that holds the exact online iteration, grown one leg at a time."""

import math
from dataclasses import dataclass

import numpy as np
from flint import arb

from pgdverify.arguments import Floats
from pgdverify.methods import Online
from pgdverify.proofs.curves import DEGREE, Nodes, fit
from pgdverify.proofs.enclosed import Enclosed
from pgdverify.proofs.epochs import above, arb_network
from pgdverify.proofs.intervals import round_down, round_up
from pgdverify.proofs.legs import contraction_below, defect_above, defects_at
from pgdverify.verifier.balls import balls, norm_above
from pgdverify.verifier.leg import DISC, NODES, WEIGHT_ROOM, Leg
from pgdverify.verifier.online import ends, span_of, step_size

# Over fewer epochs than this, a polynomial is no cheaper than the epochs one by one.
FEWEST_EPOCHS = 8
MOST_SINGLE_EPOCHS = 64
# A leg is at most this many times as long as the one before.
MOST_GROWTH = 1.6
# Entries are kept to this many bits, so that they stay short however large they grow.
ENTRY_BITS = 52
# A leg's defect may be this many times what rounding alone would make it.
DEFECT_GOAL = 4
# However short a leg is, the remainder of its defect has this share of the curve's speed.
SPEED_SHARE = 2 / (2 * (DISC - 1)) ** NODES
# What one leg's loose bound on the contraction may add to the logarithm of the tube's width.
GROWTH_GOAL = 0.03
# From this radius on the tube's own width starts to cost contraction, so legs must waste less.
WIDE, WIDE_GROWTH_GOAL = 1e-9, 0.005
# A leg that contracts by e to this power, with a negligible η, has come as near its limit as the tube can.
REST = 100
# Arb's enclosures over a box may be wider than the kernels'. `hessian_ball` already bounds the same terms.
JACOBIAN_MARGIN, HESSIAN_MARGIN = 2, 1.1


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
        self.enclosed, self.network, self.method = enclosed, arb_network(enclosed.problem), method
        self.legs: list[Leg] = []
        self.entry, self.end, self.distance = arb(entry), balls(start), arb(0)
        self.point, self.at_rest = start, False
        self._velocity = np.zeros_like(start)
        # The next leg's length in the time Σ η_n.
        self._duration, self._growth, self._failures = 0.1, MOST_GROWTH, 0
        self._singles_due, self._singles_next = 0, 2

    @property
    def eta(self) -> arb:
        return step_size(self.method.eta, self.method.beta, self.entry)

    @property
    def crawls(self) -> bool:
        """Whether the legs have long been single epochs."""
        return self._singles_next == MOST_SINGLE_EPOCHS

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
        self._adapt(attempt)
        return attempt.leg is not None

    def _adapt(self, attempt: Attempt) -> None:
        """The complex bound soars when a leg is a little too long, so stay just short of such a length."""
        least = 0.3
        if attempt.leg is None:
            self._failures, self._growth = self._failures + 1, 1.0
            least = max(0.75**self._failures, least)
        else:
            self._failures, self._growth, self._singles_next = 0, min(1.04 * self._growth, MOST_GROWTH), 2
        self._duration *= float(np.clip(0.85 / max(attempt.strain, 0.1), least, self._growth))

    def _attempt(self, end: int, doublings: int) -> Attempt:
        span = span_of(self.method.eta, self.method.beta, self.entry, end * arb(2) ** doublings)
        nodes = Nodes.of(span, NODES)
        path = fit(self.enclosed, span, nodes, self.point, self._velocity)
        if not np.isfinite(path).all():
            return Attempt(math.inf)
        defects = defects_at(self.enclosed, nodes, path)
        noise = float(np.linalg.norm(defects.radius(), axis=1).max())
        strain = _root(np.linalg.norm(defects.midpoint(), axis=1).max() / (DEFECT_GOAL * noise), DEGREE)
        if not strain < 1.1 and not span.single:
            return Attempt(strain)
        remainder, jacobian_remainder = map(above, span.remainders(self.network, balls(path)))
        velocity = nodes.velocities[0] @ path
        unavoidable = SPEED_SHARE * float(np.linalg.norm(velocity))
        strain = max(strain, _root(remainder / (DEFECT_GOAL * (noise + unavoidable)), 4))
        if not strain < 1.1 and not span.single:
            return Attempt(strain)
        stated = round_up(1.01 * defect_above(span, defects, remainder))

        first, last = ends(path)
        distance = self.distance + norm_above(first - self.end)
        recent = self.legs[-1].contraction if self.legs else 0.0
        radius = round_up(min(1.5 * above(span.carry(distance, stated, max(recent, 0.0))[0]), 1.0))
        margin = HESSIAN_MARGIN if span.negligible else JACOBIAN_MARGIN
        for _ in range(3):
            if not radius <= WEIGHT_ROOM:
                raise TooWide
            contraction, looseness = contraction_below(
                self.enclosed, span, path, radius, jacobian_remainder, margin
            )
            contraction = round_down(contraction, digits=4)
            if not math.isfinite(contraction):
                return Attempt(math.inf)
            duration = 2 * float(span.half)
            goal = GROWTH_GOAL if radius < WIDE else WIDE_GROWTH_GOAL
            strain = max(
                strain,
                _root(looseness / max(goal / duration, contraction / 4), 2),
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
        self._velocity = velocity
        return Attempt(strain, leg)


def _whole(value: arb, doublings: int) -> int:
    """value / 2^doublings, rounded down."""
    return int((value / arb(2) ** doublings).mid().floor().fmpz())


def _root(ratio: float, order: int) -> float:
    return float(ratio) ** (1 / order) if ratio >= 0 else math.inf
