"""The claims about this paper's printed formulas, as data."""

from pgdverify.papers.audit.claim import SymbolicClaim, activation_claim

CLAIMS = (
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
