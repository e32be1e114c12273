"""A ball on which E is strongly convex, and which holds a minimiser."""

from dataclasses import dataclass

from flint import arb

from pgdverify.verifier.balls import Balls, balls, norm_above, positive_definite, product
from pgdverify.verifier.network import Network
from pgdverify.verifier.records import Doubles
from pgdverify.verifier.rejection import require
from pgdverify.verifier.statement import Statement


@dataclass(frozen=True, eq=False)
class Trap(Statement):
    """`basis` is only a hint, near the Hessian's eigenvectors: the check is valid for any matrix."""

    kind = "strict-minimiser"
    centre: Doubles
    radius: float
    least_curvature: float
    greatest_curvature: float
    minimiser_within: float
    basis: Doubles

    def text(self) -> str:
        return (
            f"Within {self.radius} of the centre, every eigenvalue of ∇²E lies in "
            f"[{self.least_curvature}, {self.greatest_curvature}]. That ball holds exactly one stationary "
            f"point w*, a strict local minimiser, within {self.minimiser_within} of the centre."
        )

    def check(self, network: Network, deadline: float) -> None:
        require(self.least_curvature > 0, "the least curvature is not positive")
        require(0 <= self.minimiser_within < self.radius, "the minimiser is not placed inside the ball")
        gradient = network.gradient(network.weights("the centre", self.centre))
        require(
            norm_above(gradient) <= arb(self.least_curvature) * self.minimiser_within,
            "the gradient at the centre is too large for the stated distance to the minimiser",
        )
        require(self.basis.shape == (network.size, network.size), "the basis has the wrong shape")
        basis = balls(self.basis)
        hessian = network.hessian(balls(self.centre, self.radius), basis=basis)
        metric = product(basis.T, basis)
        require(
            positive_definite(hessian - metric * arb(self.least_curvature)),
            "the Hessian is not shown to stay above the least curvature on the ball",
        )
        require(
            positive_definite(metric * arb(self.greatest_curvature) - hessian),
            "the Hessian is not shown to stay below the greatest curvature on the ball",
        )

    def distance_above(self, w: Balls) -> arb:
        """At least ‖w − w*‖, for every w in the box."""
        return (norm_above(w - balls(self.centre)) + self.minimiser_within).upper()

    def inner_radius(self) -> arb:
        """The ball of this radius around w* lies in the trap."""
        return arb(self.radius) - self.minimiser_within
