"""The symbolic claims, as data. Importing this does not import sympy."""

from dataclasses import dataclass
from typing import Literal

from pgdverify.findings import Finding, Verdict

type Paper = Literal["online", "recurrent"]
AUTHORS: dict[Paper, str] = {"online": "Shao, Wu and Liu", "recurrent": "Ding and Wang"}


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


SYMBOLIC_CLAIMS = (
    SymbolicClaim(
        "gradient-formula",
        "online",
        "(2.3)",
        "The printed E_w₀ and E_wᵢ are the derivatives of E",
        r"E_{w_0} = \sum_j g_j' G(V\xi^j) + 2\lambda w_0, \quad "
        r"E_{w_i} = \sum_j g_j' w_{0i}\, g'(w_i \cdot \xi^j)\, \xi^j + 2\lambda w_i",
    ),
    SymbolicClaim(
        "penalty-split",
        "online",
        "(2.4)",
        "With 2λ/J in each, the J updates taken at the same weights add up to −η times the gradient of E",
        r"\sum_{j=1}^{J} \Delta_j^n w_i = -\eta_n E_{w_i}",
    ),
    activation_claim("logistic", "online"),
    activation_claim("tanh", "online"),
    SymbolicClaim(
        "schedule-closed-form",
        "online",
        "(2.5)",
        "The recursion 1/ηₙ = 1/ηₙ₋₁ + β gives ηₙ = 1/(1/η₀ + nβ)",
        r"\eta_n = \frac{1}{1/\eta_0 + n\beta}",
        lemma=True,
    ),
    SymbolicClaim(
        "schedule-decreasing",
        "online",
        "Lemma 5.1, (5.4)",
        "0 < ηₙ < ηₙ₋₁ ≤ 1",
        r"0 < \eta_n < \eta_{n-1} \leq 1",
        lemma=True,
    ),
    SymbolicClaim(
        "schedule-upper-bound",
        "online",
        "Lemma 5.1, (5.5)",
        "ηₙ < 1/(βn)",
        r"\eta_n < \frac{1}{\beta n}",
        lemma=True,
    ),
    SymbolicClaim(
        "schedule-lower-bound",
        "online",
        "Lemma 5.1, (5.6)",
        "ηₙ ≥ τ/n, with τ = η₀/(1 + η₀β)",
        r"\eta_n \geq \frac{\tau}{n}, \quad \tau = \frac{\eta_0}{1 + \eta_0 \beta}",
        lemma=True,
    ),
    SymbolicClaim(
        "gradient-formula",
        "recurrent",
        "(7)",
        "The printed bracket is the gradient of E",
        r"E_w = \sum_{j=1}^{J} g_j'(S^j)\,(u^j + w_0 p^{j-1}) + 2\lambda w",
    ),
    SymbolicClaim(
        "sensitivity-recursion",
        "recurrent",
        "(9)",
        "The printed recursion gives p, the derivative of the output with respect to the weights",
        r"p^j = \frac{d\zeta^j}{dw} = g'(S^j)\,[u^j + w_0 p^{j-1}]",
    ),
    activation_claim("logistic", "recurrent"),
    activation_claim("tanh", "recurrent"),
    SymbolicClaim(
        "sensitivity-closed-form",
        "recurrent",
        "Lemma 1, (12)",
        "p is the printed sum over all earlier times",
        r"p^j = \sum_{k=0}^{j-1} \left[\prod_{l=j-k}^{j} g'(S^l)\right] w_0^k\, u^{j-k}",
        lemma=True,
    ),
    SymbolicClaim(
        "input-change-recursion",
        "recurrent",
        "(17), (18)",
        "The change ΔS of the neuron's input over one step obeys the printed recursions in j",
        r"\Delta S^j = \Delta w \cdot u^j + w_0^{m+1} [g'(S^{j-1}) \Delta S^{j-1} "
        r"+ \frac{1}{2} g''(\theta^{j-1}) (\Delta S^{j-1})^2]",
        lemma=True,
    ),
    SymbolicClaim(
        "input-change-expansion",
        "recurrent",
        "Lemma 2, (14)–(16)",
        "ΔS is its linear part plus the printed remainders δ₁ and δ₂",
        r"\Delta S^j = \Delta w \cdot [u^j + w_0 p^{j-1}] + \delta_1^j + \delta_2^j",
        lemma=True,
    ),
    SymbolicClaim(
        "error-change-expansion",
        "recurrent",
        "(19)",
        "The change of E over one step is Δw·E_w + λ‖Δw‖² plus the printed remainders",
        r"\Delta E = \Delta w \cdot E_w + \lambda \|\Delta w\|^2 "
        r"+ \sum_j [g_j'(S^j)(\delta_1^j + \delta_2^j) + \delta_3^j]",
        lemma=True,
    ),
)
