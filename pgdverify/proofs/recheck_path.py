"""Following a saved batch path again in the compiled intervals, where it is too long for Arb."""

import math
from bisect import bisect_right

from pgdverify.engines import engine_for
from pgdverify.methods import Batch
from pgdverify.problems.problem import Problem
from pgdverify.proofs.budget import Budget, Undecided
from pgdverify.proofs.enclosed import Enclosed
from pgdverify.proofs.intervals import Intervals
from pgdverify.proofs.tracking import Tracker, joined
from pgdverify.proofs.traps import require_small_enough
from pgdverify.verifier.batch import BatchConvergence


def recheck(problem: Problem, statement: BatchConvergence, budget: Budget) -> None:
    """Train from the path's first entry, and compare each listed entry with the exact iterate near that."""
    enclosed = Enclosed(problem)
    require_small_enough(enclosed)
    tracker, doing = Tracker(enclosed, statement.eta), "following the path again"
    entries = [entry - statement.entries[0] for entry in statement.entries]
    blocks = engine_for(problem, Batch(statement.eta)).replay(statement.path[0], entries[-1])
    for entry, block in joined(blocks, budget, doing):
        while len(block) > 1:
            budget.check(doing)
            steps, reach = tracker.advance(block)
            listed = slice(bisect_right(entries, entry), bisect_right(entries, entry + steps))
            rows = block[[n - entry for n in entries[listed]]]
            bounds = ((Intervals.of(statement.path[listed]) - rows).norm() + reach).upper
            entry, block = entry + steps, block[steps:]
            stated = [statement.distance_at(n) for n in statement.entries[listed]]
            if math.isinf(reach) or not (bounds <= stated).all():
                raise Undecided(
                    "The exact iteration is not shown to stay within the stated distance of the path up to "
                    f"entry {statement.entries[0] + entry}."
                )
