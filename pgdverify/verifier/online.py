"""The online iteration from one state stays in a tube that ends in a trap, and converges there."""

from dataclasses import dataclass

import numpy as np
from flint import arb

from pgdverify.verifier.balls import Balls, balls, norm_above
from pgdverify.verifier.epoch import variation
from pgdverify.verifier.leg import WEIGHT_ROOM, Leg, Span, curve
from pgdverify.verifier.network import FeedForward, Network
from pgdverify.verifier.records import Doubles
from pgdverify.verifier.rejection import require
from pgdverify.verifier.statement import Statement, caveat_from
from pgdverify.verifier.trap import Trap


@dataclass(frozen=True, eq=False)
class OnlineConvergence(Statement):
    """`start` is entry number `entry`. `step_room` is only a hint: the disc of η for Schwarz's lemma."""

    kind = "online-convergence"
    eta: float
    beta: float
    entry: int
    start: Doubles
    legs: tuple[Leg, ...]
    reach: float
    step_room: float
    trap: Trap

    def text(self) -> str:
        last = str(self.entry)
        for leg in self.legs[-1:]:
            last = f"{leg.end}·2^{leg.doublings}" if leg.doublings else str(leg.end)
        return (
            f"{self.caveat()}{self.trap.text()} "
            "Take the online iteration in exact arithmetic, with the samples in their "
            f"listed order and η_n = 1/(1/{self.eta} + {self.beta}·n) in epoch n, from the listed start as "
            f"entry {self.entry}. From entry {last} on it stays within {self.reach} of w*, and it converges "
            f"to w*, as O(n^−p) for every p below both 1 and {self.trap.least_curvature}/{self.beta}."
        )

    def caveat(self) -> str:
        return caveat_from(self.entry)

    def check(self, network: Network, deadline: float) -> str | None:
        require(isinstance(network, FeedForward), "the online method needs a feed-forward network")
        assert isinstance(network, FeedForward)
        require(self.eta > 0 and self.beta > 0, "η or β is not positive")
        require(self.entry >= 0, "the starting entry is negative")
        self.trap.check(network, deadline)
        entry, point, distance = arb(self.entry), network.weights("the start", self.start), arb(0)
        spans = []
        for number, leg in enumerate(self.legs):
            require(
                leg.path.shape[1:] == (network.size,) and len(leg.path) > 1,
                f"leg {number} has the wrong shape",
            )
            require(
                leg.doublings >= 0 and leg.last_entry() > entry, f"leg {number} does not end after it begins"
            )
            require(leg.defect >= 0, f"leg {number} has a negative defect")
            span = span_of(self.eta, self.beta, entry, leg.last_entry())
            first, last = ends(leg.path)
            widest, distance = span.carry(distance + norm_above(first - point), leg.defect, leg.contraction)
            require(widest <= leg.radius <= WEIGHT_ROOM, f"the iteration may leave the tube in leg {number}")
            entry, point = leg.last_entry(), last
            spans.append(span)
        require(
            self.trap.distance_above(point) + distance <= self.reach <= self.trap.inner_radius(),
            "the tube does not end inside the ball",
        )
        require(
            step_size(self.eta, self.beta, entry)
            <= holding_step(network, self.trap, self.reach, self.step_room),
            "where the tube ends, η is too large for the ball to hold the iteration",
        )
        for number, (leg, span) in enumerate(zip(self.legs, spans, strict=True)):
            try:
                leg.check(network, span, deadline)
            except TimeoutError:
                return f"the bound on each epoch in the last {len(spans) - number} of {len(spans)} legs"
        return None


def step_size(eta: float, beta: float, entry: arb) -> arb:
    return 1 / (1 / arb(eta) + entry * beta)


def span_of(eta: float, beta: float, first: arb, last: arb) -> Span:
    return Span(step_size(eta, beta, first), arb(beta), last - first)


def ends(path: Doubles) -> tuple[Balls, Balls]:
    first, last = (curve(balls(path), arb(u), arb(u))[0] for u in (-1, 1))
    return first, last


def holding_step(network: FeedForward, trap: Trap, reach: float, step_room: float) -> arb:
    """Epochs with η up to this keep the ball of radius `reach` around w*, if that lies in the trap."""
    radii = np.full(network.size, arb(reach) + trap.minimiser_within)
    size = variation(network, balls(trap.centre), radii, arb(0), arb(step_room))
    if not (step_room > 0 and size.is_finite()):
        return arb(0)
    share = arb(trap.least_curvature) * reach / (2 * size)
    return (step_room * share.min(arb(1))).min(1 / arb(trap.greatest_curvature))
