"""The proof that the exact online iteration converges from a run's last state."""

from dataclasses import dataclass

import numpy as np
from flint import arb

from pgdverify import progress
from pgdverify.arguments import Floats
from pgdverify.methods import Online
from pgdverify.problems.problem import Problem
from pgdverify.proofs.budget import Budget, OutOfTime, Undecided
from pgdverify.proofs.certificate import Proof, settled_by_limit
from pgdverify.proofs.enclosed import Enclosed
from pgdverify.proofs.intervals import round_down
from pgdverify.proofs.traps import NotNear, find_trap, require_small_enough
from pgdverify.proofs.tube import TooWide, Tube
from pgdverify.training.run import Run
from pgdverify.verifier.leg import WEIGHT_ROOM
from pgdverify.verifier.online import OnlineConvergence, holding_step
from pgdverify.verifier.precision import working_precision
from pgdverify.verifier.trap import Trap
from pgdverify.verifier.verification import BITS
from pgdverify.wording import rounded_down, rounded_up

# A Newton step this short, relative to the weights, means that a stationary point is near.
NEAR = 1e-3
# Entries up to here are printed in full, and are within reach of training.
TRAINABLE = 10**8
# log η falls at the rate β, and must keep its leading digits in the verifier's precision.
GREATEST_BETA = 1e15
# At these sizes a leg takes a second or two, and a proof some hundreds of legs.
MOST_SAMPLES, MOST_WORK = 10_000, 20_000_000


@dataclass(frozen=True)
class Harbour:
    """Once η is below `holding_step`, an iterate within `reach` of the trap's minimiser converges to it."""

    trap: Trap
    reach: float
    step_room: float
    holding_step: arb

    def holds(self, tube: Tube) -> bool:
        # The margins leave the verifier's own roundings room.
        distance = self.trap.distance_above(tube.end) + tube.distance
        return bool(1.01 * tube.eta < self.holding_step and 1.01 * distance < self.reach)


@np.errstate(all="ignore")
def prove_convergence(run: Run, budget: Budget) -> Proof:
    method = run.method
    if not isinstance(method, Online) or not isinstance(run.problem, Problem):
        raise Undecided("The run's method is not the online method, so nothing says how it would go on.")
    if method.beta == 0:
        raise Undecided(
            "With β = 0 the step size never falls, and epochs then settle beside a minimiser of E rather "
            "than at it, unless the samples' gradients all vanish there. Use a β above 0."
        )
    if method.beta > GREATEST_BETA:
        raise Undecided(f"β is {method.beta:g}, and proofs take at most {GREATEST_BETA:g}. Use a smaller β.")
    if not np.isfinite(run.final).all():
        raise Undecided(f"The weights overflow: η₀ = {method.eta:g} is too large. Lower it.")
    enclosed = Enclosed(run.problem)
    require_small_enough(enclosed)
    samples = len(run.problem.data)
    if samples > MOST_SAMPLES or samples * enclosed.size**2 > MOST_WORK:
        raise Undecided(
            f"The problem has {enclosed.size} weights and {samples} samples; proofs of online runs take at "
            f"most {MOST_SAMPLES:,} samples, and {MOST_WORK:,} for samples × weights²."
        )
    with working_precision(BITS):
        tube = Tube(enclosed, method, run.steps, run.final)
        try:
            harbour = _follow(tube, budget)
        except TooWide:
            raise _why_lost(tube, budget) from None
        except OutOfTime as reason:
            if not tube.crawls:
                raise
            raise OutOfTime(
                f"{reason} Or train for more epochs, which is far faster: while η is as large as "
                f"{float(tube.eta):.2g}, the proof follows each epoch by itself."
            ) from None
        statement = OnlineConvergence(
            method.eta,
            method.beta,
            run.steps,
            run.final,
            tuple(tube.legs),
            harbour.reach,
            harbour.step_room,
            harbour.trap,
        )
        return _proof(statement, tube, run)


def _follow(tube: Tube, budget: Budget) -> Harbour:
    """Extend the tube until a trap holds its end."""
    harbour: Harbour | None = None
    failure, near = None, NEAR * (1 + np.linalg.norm(tube.point))
    with progress.task("proving") as report:
        while True:
            if not tube.legs or tube.legs[-1].contraction > 0:
                step = _newton_step(tube.enclosed, tube.point)
                known = np.linalg.norm(tube.point - step - harbour.trap.centre) if harbour else np.inf
                if np.linalg.norm(step) < near and known > 4 * near:
                    try:
                        harbour, failure = _harbour(tube, find_trap(tube.enclosed, tube.point, budget)), None
                    except OutOfTime:
                        raise
                    except Undecided as reason:
                        failure, near = reason, np.linalg.norm(step) / 10
            if harbour and harbour.holds(tube):
                return harbour
            if tube.at_rest:
                raise failure or Undecided(
                    "The iteration comes to rest, but the ball on which E is shown to be convex there is "
                    "narrower than the rounding errors. A larger λ or scaled data would help."
                )
            while True:
                budget.check(f"following the exact iteration, at entry {_entry_text(tube.entry)}")
                if tube.extend():
                    break
            report(1)


def _newton_step(enclosed: Enclosed, w: Floats) -> Floats:
    return np.asarray(np.linalg.lstsq(enclosed.hessian_ball(w)[0], enclosed.gradient(w).midpoint())[0])


def _harbour(tube: Tube, trap: Trap) -> Harbour:
    """Any positive holding step will do, since each leg divides η by a good factor."""
    for fraction in (0.9, 2.0**-4, 2.0**-10):
        reach = round_down(fraction * (trap.radius - trap.minimiser_within))
        rooms = (2.0**-bits for bits in (4, 10, 16, 28))
        step, room = max((holding_step(tube.network, trap, reach, room).lower(), room) for room in rooms)
        if step > 0:
            break
    return Harbour(trap, reach, room, step)


def _why_lost(tube: Tube, budget: Budget) -> Undecided:
    enclosed, w = tube.enclosed, tube.point
    if np.linalg.norm(_newton_step(enclosed, w)) < NEAR * (1 + np.linalg.norm(w)):
        try:
            find_trap(enclosed, w, budget)
        except NotNear:
            pass
        except Undecided as reason:
            return reason
    least = np.linalg.eigvalsh(enclosed.hessian_ball(w)[0])[0]
    if enclosed.lam == 0:
        remedy = "With λ = 0, E may have no minimiser, or none that is isolated: use a λ above 0."
    elif tube.entry < TRAINABLE:
        remedy = "Train well past that entry, so that the proof can start later, or lower η₀."
    elif not enclosed.problem.penalised.all():
        remedy = "An unpenalised bias may drift without limit: penalise the biases."
    else:
        remedy = "A larger λ, scaled data, or a smaller β that lets training get further may help."
    return Undecided(
        f"Beyond entry {_entry_text(tube.entry)}, rounding errors can no longer be bounded by "
        f"{rounded_down(WEIGHT_ROOM, 2)}; there E = {enclosed.problem.error(w):.4g} and the Hessian's least "
        f"eigenvalue is {least:.3g}. {remedy}"
    )


def _entry_text(entry: arb) -> str:
    if entry < TRAINABLE:
        return f"{int(float(entry)):,}"
    return f"≈10^{float(entry.log_base(10)):.5g}"


def _proof(statement: OnlineConvergence, tube: Tube, run: Run) -> Proof:
    trap = statement.trap
    origin = f"the run's last state (entry {run.steps})" if run.steps else "this start"
    iteration = f"{statement.caveat()}In exact arithmetic, the iteration from {origin}"
    approach = "is"
    if tube.legs:
        approach = (
            f"stays within {rounded_up(max(leg.radius for leg in tube.legs))} of a computed curve up to entry "
            f"{_entry_text(tube.entry)}. There it is"
        )
    explanation = (
        f"{iteration} {approach} in a trapping ball of radius {rounded_down(statement.reach)}, and converges "
        f"to one strict local minimiser, enclosed to {rounded_up(trap.minimiser_within)}, where "
        f"E = {run.problem.error(trap.centre):.10g} and ‖W‖ = {round(np.linalg.norm(trap.centre), 9):.4g}."
    )
    if run.observed:
        explanation += (
            " That is the stated method's iteration: nothing is proved of the program that was observed."
        )
        return Proof(statement, explanation)
    return Proof(
        statement, explanation, settled_by_limit(f"{iteration} converges to a strict local minimiser")
    )
