"""`check_derivative`: the verdict on a derivative that was worked out by hand."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from pgdverify.arguments import positive
from pgdverify.errors import InputError
from pgdverify.findings import Verdict
from pgdverify.formulas.finding import DerivativeFinding, derivative_finding
lazy from pgdverify.formulas.comparison import findings
lazy from pgdverify.formulas.question import read_question
lazy from pgdverify.formulas.time_limit import last_answer

LONGEST_TIME_LIMIT = 86_400.0


def check_derivative(
    expression: Any,
    variables: Any,
    claimed: Any,
    *,
    where: Any = (),
    functions: str | Iterable[str] = (),
    time_limit: float = 10.0,
) -> DerivativeFinding:
    """Check that `claimed` is the derivative of `expression`: proved, violated or inconclusive.

    Formulas are sympy expressions or text, which is never run as code. `variables` is one symbol or name,
    or a list of them with as many `claimed` partial derivatives. Every symbol is real, and the claim
    is about all points where the expression is real, but for the kinks and joints that the variable
    passes through.

    `where` narrows those points by inequalities, such as "a > 0". `functions` names the unspecified functions
    in text, whose derivatives are written g'(x). After `time_limit` seconds the verdict is inconclusive.
    """
    if positive("time_limit", time_limit) > LONGEST_TIME_LIMIT:
        raise InputError(f"time_limit is {time_limit:g}; use at most {LONGEST_TIME_LIMIT:g} seconds")
    work = partial(_findings, expression, *map(_as_list, (variables, claimed, where, functions)))
    try:
        finding = last_answer(float(time_limit), work)
    except ChildProcessError as error:
        explanation = f"sympy could not finish ({error}). Check the formula in smaller parts."
        return derivative_finding(Verdict.INCONCLUSIVE, explanation)
    explanation = (
        f"Undecided after {time_limit:g} s. Raise time_limit, or check the formula in smaller parts."
    )
    return finding or derivative_finding(Verdict.INCONCLUSIVE, explanation)


def _findings(*arguments: Any) -> Any:
    """Runs in the worker, so that a caller who passes only text does not import sympy as well."""
    return findings(read_question(*arguments))


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, set | frozenset | dict):
        raise InputError(f"a {type(value).__name__} does not pair variables with derivatives; use lists")
    if isinstance(value, str | bytes):
        return [value]
    try:
        return list(value)
    except TypeError:
        return [value]
