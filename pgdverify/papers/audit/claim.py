"""A claim about a printed formula. Importing this does not import sympy."""

from dataclasses import dataclass

from pgdverify.findings import Finding, Verdict
from pgdverify.papers.authors import AUTHORS, Paper


@dataclass(frozen=True)
class SymbolicClaim:
    """`numbers` are the paper's own labels. A `lemma` is checked only when lemmas are asked for."""

    name: str
    paper: Paper
    numbers: str
    statement: str
    formula: str
    lemma: bool = False

    @property
    def source(self) -> str:
        return f"{AUTHORS[self.paper]} {self.numbers}"

    def finding(
        self, verdict: Verdict, explanation: str, lhs: float | None = None, rhs: float | None = None
    ) -> Finding:
        return Finding(
            self.name,
            self.source,
            verdict,
            explanation,
            lhs=lhs,
            rhs=rhs,
            statement=self.statement,
            formula=self.formula,
        )


def activation_claim(name: str, paper: Paper) -> SymbolicClaim:
    return SymbolicClaim(
        f"bounded-{name}",
        paper,
        "(A1)",
        f"|g|, |g′| and |g″| are bounded on the real line for the {name} activation",
        r"\sup_t |g^{(k)}(t)| < \infty, \quad k = 0, 1, 2",
    )
