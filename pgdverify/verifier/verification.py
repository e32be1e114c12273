"""Re-checking a certificate file."""

import numbers
import os
from dataclasses import dataclass

from pgdverify.errors import InputError
from pgdverify.verifier.document import Document, read
from pgdverify.verifier.doubles import arithmetic_fault
from pgdverify.verifier.network import network_of
from pgdverify.verifier.precision import clock, working_precision
from pgdverify.verifier.rejection import Rejected, require
from pgdverify.verifier.statement import Statement

BITS = 128
# A Hessian takes samples × weights factors and weights³ operations, which a short file could make any number.
MOST_WEIGHTS = 400
MOST_FACTORS = 4_000_000
UNDECIDED = "Undecided, not shown to be false"


@dataclass(frozen=True)
class CheckedStatement:
    """`text` is derived from the numbers. `unchecked` is the part that Arb did not re-check, or None.

    `ok` says that every part was re-checked. Otherwise the statement is `undecided`, or else rejected.
    """

    kind: str
    text: str
    ok: bool
    explanation: str
    unchecked: str | None = None
    undecided: bool = False


@dataclass(frozen=True)
class Verification:
    problem: str
    statements: tuple[CheckedStatement, ...]

    @property
    def ok(self) -> bool:
        """There is a statement, and each is confirmed."""
        return bool(self.statements) and all(statement.ok for statement in self.statements)

    @property
    def complete(self) -> bool:
        """`ok`, and nothing rests on the compiled intervals alone."""
        return self.ok and all(statement.unchecked is None for statement in self.statements)

    @property
    def undecided(self) -> bool:
        """Not `ok`, but only because some re-check could not be made: no step of an argument failed."""
        failed = [statement for statement in self.statements if not statement.ok]
        return bool(failed) and all(statement.undecided for statement in failed)

    @property
    def explanation(self) -> str:
        lines = [f"{statement.kind}: {statement.explanation}" for statement in self.statements]
        return "\n".join(lines) or "The certificate holds no statement, so it proves nothing."

    def __bool__(self) -> bool:
        return self.ok


def verify(path: str | os.PathLike[str], *, time_limit: float = 60.0) -> Verification:
    """Re-check a certificate in Arb alone. A truncated or malformed file raises `InputError`.

    `time_limit`, in seconds for each statement, bounds the parts that can be too slow in Arb, such as a long
    path. What it leaves out is named in `unchecked`, and makes the statement `undecided`.
    """
    return check_document(read(path), time_limit)


def check_document(document: Document, time_limit: float) -> Verification:
    if isinstance(time_limit, bool) or not isinstance(time_limit, numbers.Real) or not time_limit > 0:
        raise InputError(f"time_limit is {time_limit!r}; use a number of seconds above 0")
    with working_precision(BITS):
        checked = [_check(document, statement, text, time_limit) for statement, text in document.statements]
    return Verification(document.problem.text(), tuple(checked))


def _check(document: Document, statement: Statement, stored_text: str, time_limit: float) -> CheckedStatement:
    kind, text = statement.kind, statement.text()
    if fault := arithmetic_fault():
        return CheckedStatement(kind, text, False, f"{UNDECIDED}. {fault}", undecided=True)
    try:
        require(document.problem_text == document.problem.text(), "the problem's text and numbers differ")
        # The caveat adds nothing to the theorem, and files of the same format exist without it.
        require(
            stored_text in (text, text.removeprefix(statement.caveat())),
            "the statement's text and numbers differ",
        )
        require(
            document.problem.size <= min(MOST_WEIGHTS, MOST_FACTORS // len(document.problem.targets)),
            f"the problem has over {MOST_WEIGHTS} weights, or over {MOST_FACTORS:,} samples × weights",
        )
        unchecked = statement.check(network_of(document.problem), clock() + time_limit)
        require(
            unchecked is None or document.intact,
            f"the file was changed after it was written, and Arb did not re-check {unchecked}",
        )
    except Rejected as failure:
        return CheckedStatement(kind, text, False, f"Rejected: {failure}.")
    if unchecked is None:
        return CheckedStatement(kind, text, True, "Re-checked in full in Arb.")
    explanation = f"{UNDECIDED}: Arb had no time to re-check {unchecked}. Raise time_limit."
    return CheckedStatement(kind, text, False, explanation, unchecked, undecided=True)
