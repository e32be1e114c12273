"""The paper's formulas as it prints them, one function each. Nothing here is derived or trusted."""

from pgdverify.formulas import Expr
from pgdverify.papers.audit.notation import ETA, LAM, g, g_prime, loss_prime, total
from pgdverify.papers.shao_wu_liu.notation import Network


def output_gradient(n: Network, i: Expr) -> Expr:
    """(2.3): entry i of E_w₀."""
    data = total(lambda j: loss_prime(j, n.output_input(j)) * g(n.hidden_input(j, i)), "j", 1, n.samples)
    return data + 2 * LAM * n.w(0, i)


def hidden_gradient(n: Network, i: Expr, k: Expr) -> Expr:
    """(2.3): entry k of E_wᵢ."""

    def term(j: Expr) -> Expr:
        return loss_prime(j, n.output_input(j)) * n.w(0, i) * g_prime(n.hidden_input(j, i)) * n.xi(j, k)

    return total(term, "j", 1, n.samples) + 2 * LAM * n.w(i, k)


def output_update(n: Network, j: Expr, i: Expr) -> Expr:
    """(2.4): entry i of Δ_j w₀."""
    data = loss_prime(j, n.output_input(j)) * g(n.hidden_input(j, i))
    return -ETA * (data + 2 * LAM / n.samples * n.w(0, i))


def hidden_update(n: Network, j: Expr, i: Expr, k: Expr) -> Expr:
    """(2.4): entry k of Δ_j wᵢ."""
    data = loss_prime(j, n.output_input(j)) * n.w(0, i) * g_prime(n.hidden_input(j, i)) * n.xi(j, k)
    return -ETA * (data + 2 * LAM / n.samples * n.w(i, k))


def next_step_size(previous: Expr, beta: Expr) -> Expr:
    """(2.5)."""
    return 1 / (1 / previous + beta)


def step_size(first: Expr, beta: Expr, n: Expr) -> Expr:
    """The closed form of (2.5), which the paper uses and does not print."""
    return 1 / (1 / first + n * beta)


def step_size_above(beta: Expr, n: Expr) -> Expr:
    """(5.5)."""
    return 1 / (beta * n)


def step_size_below(first: Expr, beta: Expr, n: Expr) -> Expr:
    """(5.6)."""
    return first / (1 + first * beta) / n
