"""`verify`: the independent verifier first, then the compiled intervals for what it leaves out."""

import os
import pkgutil
import sys
from dataclasses import replace

from pgdverify.verifier import verification
from pgdverify.verifier.document import read
from pgdverify.verifier.problem import ProblemRecord
from pgdverify.verifier.statement import Statement
from pgdverify.verifier.verification import CheckedStatement, Verification

# One line a kind: "module:function". It takes (problem, statement, budget), redoes every part that Arb may
# leave out, and raises `Undecided` unless they all go through.
RECHECKS = {
    "batch-convergence": "pgdverify.proofs.retracing:recheck",
    "online-convergence": "pgdverify.proofs.legs:recheck",
    "stationary-points": "pgdverify.proofs.stationary:recheck",
    "descent-from-box": "pgdverify.proofs.descent:recheck",
}


def verify(path: str | os.PathLike[str], *, time_limit: float = 60.0) -> Verification:
    """Re-check a certificate in Arb. A truncated or malformed file raises `InputError`.

    `time_limit`, in seconds for each statement, bounds the parts that can be too slow in Arb. What it leaves
    out is named in `unchecked`. An exhaustive search among those parts is run again in the compiled
    intervals, with the same time limit, and the statement is rejected unless it goes through.
    """
    result = verification.verify(path, time_limit=time_limit)
    if not any(map(_needs_recheck, result.statements)):
        return result
    document = read(path)
    checked = [
        _recheck(document.problem, statement, outcome, time_limit) if _needs_recheck(outcome) else outcome
        for (statement, _), outcome in zip(document.statements, result.statements, strict=True)
    ]
    return replace(result, statements=tuple(checked))


def _needs_recheck(outcome: CheckedStatement) -> bool:
    return outcome.ok and outcome.unchecked is not None and outcome.kind in RECHECKS


def _recheck(
    record: ProblemRecord, statement: Statement, outcome: CheckedStatement, time_limit: float
) -> CheckedStatement:
    # Imported here so that a certificate that Arb confirms in full never loads the kernels.
    from pgdverify.proofs.budget import Budget, Undecided
    from pgdverify.proofs.records import problem_of

    budget = Budget(min(time_limit, sys.float_info.max))
    try:
        pkgutil.resolve_name(RECHECKS[outcome.kind])(problem_of(record), statement, budget)
    except (Undecided, FloatingPointError) as reason:
        explanation = (
            f"Rejected: Arb did not re-check {outcome.unchecked}, and the compiled intervals do not confirm "
            f"the statement. {reason}"
        )
        return replace(outcome, ok=False, explanation=explanation)
    return replace(outcome, explanation=f"{outcome.explanation} They were run again, and confirm it.")
