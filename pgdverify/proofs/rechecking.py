"""`verify`: the verifier in Arb first, then the compiled intervals for what it leaves out."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace

from pgdverify.verifier.document import read
from pgdverify.verifier.problem import ProblemRecord
from pgdverify.verifier.statement import Statement
from pgdverify.verifier.verification import UNDECIDED, CheckedStatement, Verification, check_document
lazy from pgdverify.proofs import descent, legs, recheck_path, stationary
lazy from pgdverify.proofs.budget import Budget, OutOfTime, Undecided
lazy from pgdverify.proofs.records import problem_of

# Each takes (problem, statement, budget), redoes every part that Arb may leave out, and raises `Undecided`
# unless they all go through. They are lazy, so a certificate that Arb confirms in full never loads the kernels.
RECHECKS: dict[str, Callable[[], Callable[..., None]]] = {
    "batch-convergence": lambda: recheck_path.recheck,
    "online-convergence": lambda: legs.recheck,
    "stationary-points": lambda: stationary.recheck,
    "descent-from-box": lambda: descent.recheck,
}


def verify(path: str | os.PathLike[str], *, time_limit: float = 60.0) -> Verification:
    """Re-check a certificate in Arb. A truncated or malformed file raises `InputError`.

    `time_limit`, in seconds for each statement, bounds the parts that can be too slow in Arb. What it leaves
    out is named in `unchecked`. Those parts are run again in the compiled intervals, with the same time
    limit, and the statement is not `ok` unless they go through.
    """
    document = read(path)
    result = check_document(document, time_limit)
    checked = [
        _recheck(document.problem, statement, outcome, time_limit) if outcome.unchecked else outcome
        for (statement, _), outcome in zip(document.statements, result.statements, strict=True)
    ]
    return replace(result, statements=tuple(checked))


def _recheck(
    record: ProblemRecord, statement: Statement, outcome: CheckedStatement, time_limit: float
) -> CheckedStatement:
    budget = Budget(min(time_limit, sys.float_info.max))
    try:
        RECHECKS[outcome.kind]()(problem_of(record), statement, budget)
    except OutOfTime as reason:
        explanation = (
            f"{UNDECIDED}: there was no time to re-check {outcome.unchecked}, in Arb or in the compiled "
            f"intervals. {reason}"
        )
        return replace(outcome, explanation=explanation)
    except Undecided as reason:
        explanation = (
            f"Rejected: Arb did not re-check {outcome.unchecked}, and the compiled intervals do not confirm "
            f"the statement. {reason}"
        )
        return replace(outcome, undecided=False, explanation=explanation)
    explanation = (
        f"Re-checked in Arb, except for {outcome.unchecked}, which rests on the compiled intervals alone. "
        "They were run again, and confirm it."
    )
    return replace(outcome, ok=True, undecided=False, explanation=explanation)
