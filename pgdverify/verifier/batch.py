"""Batch descent from one state follows the computed path into a trap, and converges there."""

from dataclasses import dataclass
from itertools import pairwise

from flint import arb

from pgdverify.verifier.balls import balls, norm_above
from pgdverify.verifier.network import Network
from pgdverify.verifier.precision import clock, working_precision
from pgdverify.verifier.records import Doubles
from pgdverify.verifier.rejection import require
from pgdverify.verifier.statement import Statement, caveat_from
from pgdverify.verifier.trap import Trap

# An enclosure this much narrower than the stated distance decides the comparison with it.
RESOLUTION = 2.0**-30
# Up to about this precision, a step's time is mostly Python's.
CHEAP_BITS = 1024
# Far more steps than anything can follow, yet within the range of a double.
LAST_ENTRY = 10**18


@dataclass(frozen=True, eq=False)
class BatchConvergence(Statement):
    """Row i of `path` is the computed entry number `entries[i]`. The iteration starts from row 0."""

    kind = "batch-convergence"
    eta: float
    entries: tuple[int, ...]
    path: Doubles
    distance: float
    last_distance: float
    rate: float
    trap: Trap

    def text(self) -> str:
        first, last = min(self.entries, default=0), max(self.entries, default=0)
        return (
            f"{self.caveat()}{self.trap.text()} In exact arithmetic, w ← w − η∇E(w) with η = {self.eta}, "
            f"started from the path's entry {first}, is within {self.distance} of each listed entry of the "
            f"path, and within {self.last_distance} of entry {last}. From there on it stays in the ball, and "
            f"each step multiplies ‖w − w*‖ by at most {self.rate}, so it converges to w*."
        )

    def caveat(self) -> str:
        return caveat_from(min(self.entries, default=0))

    def check(self, network: Network, deadline: float) -> str | None:
        require(self.path.shape == (len(self.entries), network.size), "the path has the wrong shape")
        require(all(a < b for a, b in pairwise((-1, *self.entries))), "the entries do not increase from 0")
        require(self.entries[-1] <= LAST_ENTRY, "the path is too long to follow")
        require(self.eta > 0, "η is not positive")
        require(0 <= self.last_distance <= self.distance, "the last distance is not between 0 and the other")
        self.trap.check(network, deadline)
        eta = arb(self.eta)
        require(
            self.rate < 1
            and 1 - eta * self.trap.least_curvature <= self.rate
            and eta * self.trap.greatest_curvature - 1 <= self.rate,
            "a step in the ball is not shown to contract at the stated rate",
        )
        require(
            self.trap.distance_above(balls(self.path[-1])) + self.last_distance <= self.trap.inner_radius(),
            "the path does not end inside the ball",
        )
        reached = self._follow_in_time(network, deadline)
        if reached == self.entries[-1]:
            return None
        return f"the distance from the path between entries {reached} and {self.entries[-1]}"

    def distance_at(self, entry: int) -> float:
        return self.last_distance if entry == self.entries[-1] else self.distance

    def _follow_in_time(self, network: Network, deadline: float) -> int:
        """Plain ball arithmetic loses some bits a step, so repeat with more bits while that can finish."""
        first, last = self.entries[0], self.entries[-1]
        bits, furthest = 256, first
        while True:
            began = clock()
            with working_precision(bits):
                reached = self._follow(network, deadline)
            furthest, now = max(furthest, reached), clock()
            shortfall = (last - first) / max(reached - first, 1)
            more = int(2 * shortfall * bits)
            slowdown = (more + CHEAP_BITS) / (bits + CHEAP_BITS)
            if reached == last or now + (now - began) * shortfall * slowdown > deadline:
                return furthest
            bits = min(more, 64 * bits)

    def _follow(self, network: Network, deadline: float) -> int:
        """The last entry up to which the stated distance is confirmed at the working precision."""
        w, eta, widest = balls(self.path[0]), arb(self.eta), arb(self.last_distance) * RESOLUTION
        for (begin, end), computed in zip(pairwise(self.entries), self.path[1:], strict=True):
            for _ in range(begin, end):
                w = w - network.gradient(w) * eta
                if clock() > deadline or not all(x.rad() <= widest for x in w):
                    require(self.last_distance > 0, "the stated distance from the path is 0")
                    return begin
            require(
                norm_above(w - balls(computed)) <= self.distance_at(end),
                f"the exact iteration is not within the stated distance of the path at entry {end}",
            )
        return self.entries[-1]
