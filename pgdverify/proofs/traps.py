"""The search for a ball around a strict minimiser on which E is strongly convex."""

import math
from dataclasses import replace

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.proofs.budget import Budget, Undecided
from pgdverify.proofs.certificate import record_of
from pgdverify.proofs.enclosed import Enclosed
from pgdverify.proofs.intervals import ULP, Intervals, round_down, round_up
from pgdverify.proofs.matrices import positive_definite
from pgdverify.verifier.balls import balls, norm_above
from pgdverify.verifier.network import network_of
from pgdverify.verifier.precision import working_precision
from pgdverify.verifier.rejection import Rejected
from pgdverify.verifier.trap import Trap
from pgdverify.verifier.verification import BITS, MOST_FACTORS, MOST_WEIGHTS
from pgdverify.wording import rounded_down, rounded_up

NEWTON_STEPS = 40
ENCLOSURE_GOAL = 1e-10
# Arb's midpoints and radii overestimate products more than ends do, so it gets a smaller ball to confirm.
VERIFIER_MARGIN = 1.25
# Up to this many samples × weights, the verifier's check takes some tens of milliseconds.
CHEAP_TO_CONFIRM = 3000


class NotNear(Undecided):
    """Newton's method finds no stationary point from here; more steps of training may help."""


class Unstable(Undecided):
    """The step size is too large for the curvature."""


def find_trap(enclosed: Enclosed, near: Floats, budget: Budget, *, eta: float | None = None) -> Trap:
    """About the widest trap around the stationary point that Newton's method reaches from `near`.

    With `eta`, a batch step of that size contracts in it. Raises `Undecided` with the reason.
    """
    return trap_around(enclosed, stationary_point(enclosed, near, budget), budget, eta=eta)


def trap_around(enclosed: Enclosed, centre: Floats, budget: Budget, *, eta: float | None = None) -> Trap:
    """`find_trap` for a `centre` that is stationary to rounding."""
    require_small_enough(enclosed)
    hessian, spread = enclosed.hessian_ball(centre)
    values, basis = np.linalg.eigh(hessian)
    _require_stable_minimiser(enclosed, values, float(spread), eta)
    least, greatest = round_down(values[0] / 2), round_up(1.5 * values[-1])
    if eta is not None and greatest > (halfway := values[-1] / 2 + 1 / eta):
        greatest = round_down(halfway, digits=3 - int(math.log10(2 - eta * values[-1])))
    metric = Intervals.of(basis.T) @ basis

    def bounded(radius: float) -> bool:
        budget.check("bounding the Hessian around the minimiser")
        rotated = enclosed.hessian_in_basis(Intervals.around(centre, VERIFIER_MARGIN * radius), basis)
        return bool(
            positive_definite(rotated - metric * least) and positive_definite(metric * greatest - rotated)
        )

    within = _distance_to_minimiser(enclosed, centre, least)
    narrow, wide = 16 * max(within, ULP), 4 * (1 + float(np.abs(centre).max()))
    if not (narrow < wide and bounded(narrow := round_up(narrow))):
        raise Undecided(
            f"The Hessian at the minimiser, with eigenvalues from {rounded_down(values[0])} to "
            f"{rounded_up(values[-1])}, is too nearly singular, or too near the stability limit, to bound on "
            "a ball in double precision. A larger λ or scaled data would help."
        )
    while wide > 1.25 * narrow:
        middle = round_down(math.sqrt(narrow * wide))
        narrow, wide = (middle, wide) if middle > narrow and bounded(middle) else (narrow, middle)
    return _confirmed(enclosed, Trap(centre, narrow, least, greatest, within, basis), budget)


def _confirmed(enclosed: Enclosed, trap: Trap, budget: Budget) -> Trap:
    """Shrink the trap until the verifier accepts it, where the margin alone may not be enough."""
    if len(enclosed.problem.data) * enclosed.size > CHEAP_TO_CONFIRM:
        # Arb's excess is of second order, so it is small while the enclosures grow linearly with the radius.
        boxes = Intervals.around(trap.centre, [[trap.radius], [2 * trap.radius]])
        single, double = enclosed.hessian_ball(boxes)[1]
        if abs(double / single - 2) < 0.04:
            return trap
    network = network_of(record_of(enclosed.problem))
    while trap.radius > 8 * trap.minimiser_within:
        budget.check("confirming the trapping ball in Arb")
        try:
            with working_precision(BITS):
                trap.check(network, math.inf)
        except Rejected:
            trap = replace(trap, radius=round_down(0.7 * trap.radius))
        else:
            return trap
    raise Undecided("Arb does not confirm a trapping ball. A larger λ or scaled data would help.")


def penalises_every_weight(enclosed: Enclosed) -> bool:
    """If so, E has a minimiser."""
    return enclosed.lam > 0 and bool(enclosed.problem.penalised.all())


def require_small_enough(enclosed: Enclosed) -> None:
    samples = len(enclosed.problem.data)
    if enclosed.size > MOST_WEIGHTS or samples * enclosed.size > MOST_FACTORS:
        raise Undecided(
            f"The problem has {enclosed.size} weights and {samples} samples; proofs take at most "
            f"{MOST_WEIGHTS} weights, and {MOST_FACTORS:,} for the product of the two."
        )


@np.errstate(all="ignore")
def stationary_point(enclosed: Enclosed, near: Floats, budget: Budget) -> Floats:
    """Newton's method, until the gradient is lost in rounding. The result is only a guess."""
    require_small_enough(enclosed)
    w, reach = near, 1 + np.linalg.norm(near) / 2
    best, least = None, np.inf
    for _ in range(NEWTON_STEPS):
        budget.check("locating the minimiser")
        gradient, (hessian, spread) = enclosed.gradient(w), enclosed.hessian_ball(w)
        slope, noise = np.linalg.norm(gradient.midpoint()), np.linalg.norm(gradient.radius())
        if not np.isfinite(spread + noise + slope) or np.linalg.norm(w - near) > reach or slope > least / 2:
            break
        if slope <= noise + ULP * np.linalg.norm(np.abs(hessian) @ np.abs(w)):
            best, least = w, float(slope)
        step = np.linalg.lstsq(hessian, gradient.midpoint())[0]
        if best is not None and np.linalg.norm(step) <= ULP * (1 + np.linalg.norm(w)):
            break
        w = w - step
    if best is None:
        penalised = penalises_every_weight(enclosed)
        raise NotNear(
            "Newton's method finds no stationary point near the last weights. "
            + (
                "More steps may reach one."
                if penalised
                else "With λ = 0 or free biases, E may have no minimiser."
            )
        )
    return best


def _require_stable_minimiser(enclosed: Enclosed, values: Floats, spread: float, eta: float | None) -> None:
    noise = 4 * (spread + len(values) * ULP * np.abs(values).max()) + 1e-100
    if values[0] < -noise:
        raise Undecided(
            f"The nearest stationary point is a saddle or a maximum: the Hessian has the eigenvalue "
            f"{values[0]:.3g}. Another start may reach a minimiser."
        )
    if values[0] <= noise:
        remedy = "A larger λ or scaled data would help."
        if enclosed.lam > 0 and not penalises_every_weight(enclosed):
            remedy = "No λ holds an unpenalised bias that has no effect on E: penalise the biases."
        raise Undecided(
            f"The Hessian is singular to rounding where the gradient vanishes (least eigenvalue "
            f"{values[0]:.3g}), so no isolated minimiser can be shown. {remedy}"
        )
    if eta is not None and eta * values[-1] >= 2:
        raise Unstable(
            f"η = {eta} is above the stability limit 2/λ_max = {rounded_down(2 / values[-1], 6)} of the "
            "nearest minimiser, which therefore repels the iteration. Use a smaller η."
        )


def _distance_to_minimiser(enclosed: Enclosed, centre: Floats, least: float) -> float:
    """At least ‖∇E(centre)‖ / least."""
    distance = round_up((enclosed.gradient(centre).norm() / least).upper)
    if distance <= ENCLOSURE_GOAL:
        return distance
    # Over many samples, the intervals' own width is most of that bound.
    with working_precision(BITS):
        slope = norm_above(network_of(record_of(enclosed.problem)).gradient(balls(centre)))
    return min(
        distance, round_up((Intervals.around(float(slope), float(slope) * ULP + 1e-150) / least).upper)
    )
