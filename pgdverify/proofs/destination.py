"""Where a batch run is heading: train on in floating point until it is deep inside a trap."""

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.proofs.budget import Budget, OutOfTime, Undecided
from pgdverify.proofs.enclosed import Enclosed
from pgdverify.proofs.traps import NotNear, Unstable, stationary_point, trap_around
from pgdverify.training.methods import Batch
from pgdverify.training.stepping import replay
from pgdverify.verifier.trap import Trap

FIRST_STRETCH = 1024
# A run may oscillate for a while and then find a flatter valley, so one unstable stretch does not decide.
UNSTABLE_STRETCHES = 5
# A run this near a stationary point has settled there.
SETTLED = 1e-9


@np.errstate(all="ignore")
def destination(
    enclosed: Enclosed, method: Batch, final: Floats, extra_steps: int, budget: Budget
) -> tuple[Trap, int]:
    """The trap, and how many steps after `final` reach its inner half."""
    recent, taken, unstable = final[None], 0, 0
    trap: Trap | None = None
    while True:
        if not np.isfinite(recent[-1]).all():
            raise Undecided(
                f"The weights overflow: η = {method.eta:g} is above the stability limit. Lower it."
            )
        centre = None
        try:
            # The mean of two entries is near the minimiser even where the run oscillates around it.
            centre = stationary_point(enclosed, recent[-2:].mean(axis=0), budget)
            if trap is None or np.linalg.norm(centre - trap.centre) > trap.radius:
                trap = trap_around(enclosed, centre, budget, eta=method.eta)
            reason = Undecided(
                f"The run is still {np.linalg.norm(recent[-1] - centre):.3g} from a strict minimiser whose "
                f"trapping ball has radius {trap.radius:g}. A larger η or more steps would reach it."
            )
        except OutOfTime:
            raise
        except Undecided as failure:
            trap, reason = None, failure
            if isinstance(failure, NotNear) and _rises(enclosed, recent):
                reason = Unstable(
                    f"E keeps rising and falling: η = {method.eta:g} is above the stability "
                    "limit where the run is. Use a smaller η."
                )
            settled = centre is not None and np.linalg.norm(recent[-1] - centre) <= SETTLED
            unstable = unstable + 1 if isinstance(reason, Unstable) else 0
            if settled or unstable == UNSTABLE_STRETCHES:
                raise reason from None
        if _is_deep_inside(trap, recent[-1]):
            assert trap is not None
            return trap, taken
        if taken >= extra_steps:
            raise Undecided(f"{reason} The proof had trained {taken:,} more steps (extra_steps).")
        stretch = min(max(FIRST_STRETCH, taken), extra_steps - taken)
        for _, block in replay(enclosed.problem, method, recent[-1], stretch):
            recent, taken = block, taken + len(block) - 1
            if _is_deep_inside(trap, recent[-1]):
                assert trap is not None
                return trap, taken
            budget.check(f"training on towards a minimiser, {taken:,} steps past the run's end")


def _is_deep_inside(trap: Trap | None, w: Floats) -> bool:
    return trap is not None and bool(np.linalg.norm(w - trap.centre) <= trap.radius / 2)


def _rises(enclosed: Enclosed, path: Floats) -> bool:
    errors = enclosed.error(path[-32:])
    return bool(np.any(errors.lower[1:] > errors.upper[:-1]))
