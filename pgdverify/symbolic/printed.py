"""The papers' formulas as they print them, one function each. Nothing here is derived or trusted."""

import sympy

from pgdverify.symbolic.definition import Function
from pgdverify.symbolic.notation import (
    ETA,
    LAM,
    Expr,
    Network,
    Neuron,
    g,
    g_prime,
    loss_prime,
    product,
    total,
)

# Shao, Wu and Liu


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


def activation_bounds(name: str, slope: Expr) -> tuple[Expr, Expr, Expr]:
    """The least bounds on |g|, |g′| and |g″| for (A1). The papers only assume that there are some."""
    one, root = sympy.S.One, sympy.sqrt(3)
    return {"logistic": (one, slope / 4, slope**2 / (6 * root)), "tanh": (one, one, 4 / (3 * root))}[name]


# Ding and Wang. A vector stands for its inner product with the neuron's direction v.


def gradient(n: Neuron) -> Expr:
    """The bracket of (7)."""
    data = total(lambda j: loss_prime(j, n.s(j)) * (n.u(j) + n.w0 * n.p(j - 1)), "j", 1, n.samples)
    return data + 2 * LAM * n.w


def sensitivity(n: Neuron, j: Expr, previous: Expr) -> Expr:
    """(9): p^j from p^{j−1}."""
    return g_prime(n.s(j)) * (n.u(j) + n.w0 * previous)


def sensitivity_sum(n: Neuron, j: Expr) -> Expr:
    """(12)."""
    return total(lambda k: slopes(n, j - k, j) * n.w0**k * n.u(j - k), "k", 0, j - 1)


def slopes(n: Neuron, first: Expr, last: Expr) -> Expr:
    """The products of g′ in (12), (15) and (16)."""
    return product(lambda time: g_prime(n.s(time)), "l", first, last)


def input_change(n: Neuron, j: Expr, previous_p: Expr) -> Expr:
    """(14)."""
    return n.u(j) + n.w0 * previous_p + delta_1(n, j) + delta_2(n, j)


def delta_1(n: Neuron, j: Expr) -> Expr:
    """(15)."""

    def term(k: Expr) -> Expr:
        return slopes(n, j - k + 1, j - 1) * n.next_w0**k * n.g_second(j - k) * n.delta_s(j - k) ** 2

    return total(term, "k", 1, j - 1) / 2


def delta_2(n: Neuron, j: Expr) -> Expr:
    """(16)."""
    return total(lambda k: slopes(n, j - k, j - 1) * (n.next_w0**k - n.w0**k) * n.u(j - k), "k", 1, j - 1)


def input_change_exact(n: Neuron, j: Expr) -> Expr:
    """(17)."""
    return n.u(j) + n.next_w0 * (g(n.s(j - 1, 1)) - g(n.s(j - 1)))


def input_change_step(n: Neuron, j: Expr, previous: Expr) -> Expr:
    """(18). `previous` is ΔS^{j−1} in the linear term, which is the one that the proof of (14) unrolls."""
    curved = n.next_w0 * n.g_second(j - 1) * n.delta_s(j - 1) ** 2 / 2
    return n.u(j) + n.next_w0 * g_prime(n.s(j - 1)) * previous + curved


def error_change(n: Neuron, deltas: Function) -> Expr:
    """(19), where `deltas(j)` is δ₁^j + δ₂^j. Its first bracket is that of (7)."""

    def remainder(j: Expr) -> Expr:
        return loss_prime(j, n.s(j)) * deltas(j) + n.loss_second(j) * n.delta_s(j) ** 2 / 2

    return gradient(n) + LAM * n.v_squared + total(remainder, "j", 1, n.samples)
