"""The finding that `check_derivative` returns."""

from dataclasses import dataclass
from typing import Any

from pgdverify.findings import Finding, Verdict


@dataclass(frozen=True)
class DerivativeFinding(Finding):
    """A finding that, when violated, also says in which `variable`, by what `residual`, and where.

    `residual` is the claimed derivative less the true one, near the `witness`. `lhs` is the claimed value
    there, or None if it is not real, and `rhs` is the true value.
    """

    variable: str | None = None
    residual: str | None = None
    witness: dict[str, float] | None = None


def derivative_finding(verdict: Verdict, explanation: str, **details: Any) -> DerivativeFinding:
    return DerivativeFinding(
        "derivative",
        "your formula",
        verdict,
        explanation,
        statement="Each claimed formula is the derivative of the expression in its variable",
        formula=r"\partial f / \partial x = f_{\mathrm{claimed}}",
        **details,
    )
