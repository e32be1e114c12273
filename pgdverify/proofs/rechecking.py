"""`verify`: the verifier in Arb first, then the compiled intervals for what it leaves out."""

import os
import pkgutil
import sys
from dataclasses import replace

from pgdverify.verifier.document import read
from pgdverify.verifier.problem import ProblemRecord
from pgdverify.verifier.statement import Statement
from pgdverify.verifier.verification import UNDECIDED, CheckedStatement, Verification, check_document

# One line a kind: "module:function". It takes (problem, statement, budget), redoes every part that Arb may
# leave out, and raises `Undecided` unless they all go through.
RECHECKS = {
    "batch-convergence": "pgdverify.proofs.recheck_path:recheck",
    "online-convergence": "pgdverify.proofs.legs:recheck",
    "stationary-points": "pgdverify.proofs.stationary:recheck",
    "descent-from-box": "pgdverify.proofs.descent:recheck",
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
    # Imported here so that a certificate that Arb confirms in full never loads the kernels.
    from pgdverify.proofs.budget import Budget, OutOfTime, Undecided
    from pgdverify.proofs.records import problem_of

    budget = Budget(min(time_limit, sys.float_info.max))
    try:
        pkgutil.resolve_name(RECHECKS[outcome.kind])(problem_of(record), statement, budget)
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
