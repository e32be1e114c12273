"""The claims about this paper's printed formulas, as data."""

from pgdverify.papers.audit.claim import SymbolicClaim, activation_claim

CLAIMS = (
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
)
