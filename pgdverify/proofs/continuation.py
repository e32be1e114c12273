"""Training a batch run on in floating point, while watching where it heads."""

from collections.abc import Iterator

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.engines import engine_for
from pgdverify.methods import Batch
from pgdverify.proofs.budget import Budget, OutOfTime, Undecided
from pgdverify.proofs.enclosed import Enclosed
from pgdverify.proofs.tracking import joined
from pgdverify.proofs.traps import Unstable, penalises_every_weight, stationary_point, trap_around
from pgdverify.verifier.trap import Trap
from pgdverify.wording import rounded_down

FIRST_STRETCH = 1024
# A run may oscillate for a while and then find a flatter valley, so one unstable stretch does not decide.
UNSTABLE_STRETCHES = 5
SAMPLED = 32
# A run this near a stationary point has settled there.
SETTLED = 1e-9
# A run that would move less than this in all the steps allowed is going nowhere.
FROZEN = 1e-4
# Unpenalised weights can grow for ever, so stop looking for a minimiser after this many steps.
UNPENALISED_PATIENCE = 100_000


class Continuation:
    """The steps after a run's end. It starts by training until there is a `trap` that the run may enter."""

    def __init__(
        self, enclosed: Enclosed, method: Batch, final: Floats, most_steps: int, budget: Budget
    ) -> None:
        self._enclosed, self._method, self._final = enclosed, method, final
        self._most_steps, self._budget = most_steps, budget
        self._recent, self._taken, self._unstable = final[None], 0, 0
        self.trap: Trap | None = None
        self._update_trap()
        self._new_blocks = self._train_on()
        while self.trap is None:
            next(self._new_blocks)

    def blocks(self) -> Iterator[tuple[int, Floats]]:
        """The path from the run's end on, as `Run.blocks` gives it. It ends only by raising `Undecided`."""
        yield from self._train(self._final, self._taken)
        while True:
            yield next(self._new_blocks)

    def _train(self, start: Floats, steps: int) -> Iterator[tuple[int, Floats]]:
        sought = "a strict minimiser" if self.trap is None else "the trapping ball"
        doing = f"training on towards {sought}, {self._taken:,} steps past the run's end"
        return joined(
            engine_for(self._enclosed.problem, self._method).replay(start, steps), self._budget, doing
        )

    def _train_on(self) -> Iterator[tuple[int, Floats]]:
        while self._taken < self._most_steps:
            stretch = min(max(FIRST_STRETCH, self._taken // 2), self._most_steps - self._taken)
            end = self._taken + stretch
            for _, block in self._train(self._recent[-1], stretch):
                first, self._recent, self._taken = self._taken, block, self._taken + len(block) - 1
                if self._taken == end:
                    self._update_trap()
                yield first, block
        raise Undecided(f"{self._obstacle} The proof had trained {self._taken:,} more steps (extra_steps).")

    @np.errstate(all="ignore")
    def _update_trap(self) -> None:
        """Update `trap`, or give up if more steps will not help."""
        eta, last, centre = self._method.eta, self._recent[-1], None
        if not np.isfinite(last).all():
            raise Undecided(
                f"The weights overflow: η = {eta:g} is above the stability limit. Use a smaller η."
            )
        try:
            # The mean of two entries is near the minimiser even where the run oscillates around it.
            centre = stationary_point(self._enclosed, self._recent[-2:].mean(axis=0), self._budget)
            if self.trap is None or np.linalg.norm(centre - self.trap.centre) > self.trap.radius:
                self.trap = trap_around(self._enclosed, centre, self._budget, eta=eta)
        except OutOfTime:
            raise
        except Undecided as failure:
            self.trap, self._obstacle = None, failure
        else:
            self._obstacle = Undecided(
                f"The run is {np.linalg.norm(last - centre):.3g} from a strict minimiser, and not shown to "
                f"enter its trapping ball of radius {rounded_down(self.trap.radius)}. More steps may reach it."
            )
        if not isinstance(self._obstacle, Unstable) and self._rises():
            self._obstacle = Unstable(
                f"E keeps rising: η = {eta:g} is above the stability limit where the run is. Use a smaller η."
            )
        self._unstable = self._unstable + 1 if isinstance(self._obstacle, Unstable) else 0
        settled = centre is not None and np.linalg.norm(last - centre) <= SETTLED
        escaping = self._taken >= UNPENALISED_PATIENCE and not penalises_every_weight(self._enclosed)
        if self._unstable == UNSTABLE_STRETCHES or (self.trap is None and (settled or escaping)):
            raise self._obstacle
        if self.trap is not None:
            self._require_within_reach(self.trap, last)
        elif centre is None and self._is_frozen():
            raise Undecided(
                "The run barely moves, yet no stationary point is near: the network is saturated, or η is "
                "tiny. Use a larger η, smaller starting weights or scaled data."
            )

    def _require_within_reach(self, trap: Trap, w: Floats) -> None:
        """Estimate the steps to the trap along the softest direction, and at the stiffest one's rate."""
        offset = (w - trap.centre) / trap.radius
        folds = np.log(np.maximum(np.array([abs(trap.basis[:, 0] @ offset), np.linalg.norm(offset)]), 1.0))
        steps = np.max(folds / [2 * trap.least_curvature, trap.greatest_curvature]) / self._method.eta
        if steps > 10 * (self._most_steps - self._taken) + FIRST_STRETCH:
            raise Undecided(
                f"The run would need about {steps:.1g} more steps to enter the trapping ball of the nearest "
                "minimiser. Use a larger η or λ, or raise extra_steps."
            )

    def _is_frozen(self) -> bool:
        if len(self._recent) == 1 or self._taken < FIRST_STRETCH:
            return False
        # Step by step, since a cycle returns to where it was.
        speed = np.linalg.norm(np.diff(self._recent, axis=0), axis=1).max()
        return bool(speed * self._most_steps < FROZEN)

    def _rises(self) -> bool:
        """Over the last few steps, or between samples of the last block: instability may come in bursts."""
        earlier, last = self._recent[:-SAMPLED], self._recent[-SAMPLED:]
        errors = self._enclosed.error(np.vstack([earlier[:: 1 + len(earlier) // SAMPLED], last]))
        return bool(np.any(errors.lower[1:] > errors.upper[:-1]))
